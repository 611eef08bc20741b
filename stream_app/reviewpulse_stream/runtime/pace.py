"""Fits a task's batches to the time that they take to compute, and to commit, as under a quota."""

from reviewpulse_stream.kafka.connection import REQUEST_SECONDS

_QUICK_SECONDS, _SLOW_SECONDS = 1, 5
_SMALLEST_SHARE = 1 / 64
_FIRST_RECORDS, _FEWEST_RECORDS, _MOST_RECORDS = 200, 16, 2000
_LONGEST_PATIENCE = 8 * REQUEST_SECONDS


class Pace:
    """Batches shrink while commits are slow, and grow again when they are quick."""

    def __init__(self, batch_seconds: float | None) -> None:
        """`batch_seconds` is the CPU time that a full batch should take, if that is a limit."""
        self._batch_seconds = batch_seconds
        self._records: float = _FIRST_RECORDS if batch_seconds else _MOST_RECORDS
        self.share = 1.0
        """Of the stage's full batch."""
        self.patience = REQUEST_SECONDS
        """The seconds that a commit may take. Some writes are large whatever the batch."""

    @property
    def most_records(self) -> float:
        return min(self._records, self.share * _MOST_RECORDS)

    def computed(self, records: int, cpu_seconds: float) -> None:
        if self._batch_seconds and records and cpu_seconds:
            self._records = max(_FEWEST_RECORDS, records * self._batch_seconds / cpu_seconds)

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
