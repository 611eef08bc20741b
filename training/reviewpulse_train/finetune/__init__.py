"""Adapting a bundle to a user's own reviews."""
