"""Sends alerts to people through Apprise: what is sent, to whom, and how often."""
