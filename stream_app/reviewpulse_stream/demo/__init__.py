"""The demo: an embedded broker, a worker and the page in one process."""
