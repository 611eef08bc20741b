"""The base of every error that is the user's to fix."""


class ReviewPulseError(Exception):
    """Bad input, settings or surroundings. The message is one line that names the cause."""
