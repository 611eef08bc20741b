"""How the page's routes say no."""


class Refusal(Exception):
    """A refused request: its HTTP status, a stable code, and the cause in English."""

    def __init__(self, status: int, code: str, message: str, retry_seconds: int = 0) -> None:
        super().__init__(message)
        self.status, self.code, self.retry_seconds = status, code, retry_seconds
