"""The one transactional batch loop that every stage runs on, and its state."""
