"""Learning topics from the stream, and assigning them to new reviews."""
