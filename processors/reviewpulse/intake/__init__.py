"""Turns Kafka records and files, as users really have them, into reviews."""
