"""Talking to Kafka: connections, topics, readers, writers and wire formats."""
