"""The stream's counting, in memory and for any range of dates."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from reviewpulse.counting.ledger import Ledger
from reviewpulse.counting.versions import TimePolicy
from reviewpulse.counting.windows import Windows
from reviewpulse.epoch import MINUTE, milliseconds
from reviewpulse.records.aggregate import Aggregate, Counts
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review


class Aggregator:
    """Runs the ledger and the windows in memory, to give the aggregates of reviews from files."""

    def __init__(self, window_minutes: int = 60, now: datetime | None = None) -> None:
        """Reviews without a timestamp count at `now`, as they would if they were sent then."""
        time = milliseconds(now or datetime.now(UTC))
        self._time_policy = TimePolicy(time, window_minutes * MINUTE, excerpts=False)
        self._totals: dict[bytes, bytes] = {}
        self._ledger = Ledger({})
        self._windows = Windows(self._totals, self._time_policy.window)

    def add(self, reviews: Sequence[Review], results: Sequence[Result]) -> None:
        """Count a batch. A result that is dated in the future gets a flag instead."""
        time_policy = self._time_policy
        versions = [
            (review.id, time_policy.version_of(review, result, 0, time_policy.now))
            for review, result in zip(reviews, results, strict=True)
        ]
        self._windows.apply(self._ledger.record(versions))

    def aggregates(self) -> Iterator[Aggregate]:
        """Categories and then products, each in order of time. Emptied ones are left out."""
        for aggregate in self._windows.aggregates_in(sorted(self._totals.items())):
            if aggregate.positive or aggregate.neutral or aggregate.negative:
                yield aggregate

    def counts(self) -> Iterator[Counts]:
        """In the same order, and also without emptied ones."""
        return (one for one in self._windows.counts_in(sorted(self._totals.items())) if one.reviews)
