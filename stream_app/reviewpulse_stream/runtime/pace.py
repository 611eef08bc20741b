"""Fits a task's batches to what the brokers will take in time, as under a quota."""

from reviewpulse_stream.kafka.connection import REQUEST_SECONDS

_QUICK_SECONDS, _SLOW_SECONDS = 1, 5
_SMALLEST_SHARE = 1 / 64
_LONGEST_PATIENCE = 8 * REQUEST_SECONDS


class Pace:
    """Batches shrink while commits are slow, and grow again when they are quick."""

    def __init__(self) -> None:
        self.share = 1.0
        """Of the stage's full batch."""
        self.patience = REQUEST_SECONDS
        """The seconds that a commit may take. Some writes are large whatever the batch."""

    def committed(self, seconds: float) -> None:
        if seconds > _SLOW_SECONDS:
            self.share = max(_SMALLEST_SHARE, self.share / 2)
        elif seconds < _QUICK_SECONDS:
            self.share = min(1, self.share * 1.5)
            if self.share == 1:
                self.patience = REQUEST_SECONDS

    def timed_out(self) -> None:
        self.share = max(_SMALLEST_SHARE, self.share / 4)
        self.patience = min(_LONGEST_PATIENCE, 2 * self.patience)
