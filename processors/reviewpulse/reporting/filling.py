"""Fills a store from files, through the same ledger that the stream uses."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from reviewpulse.counting.ledger import Ledger
from reviewpulse.counting.versions import ReviewVersion, TimePolicy
from reviewpulse.epoch import DAY, milliseconds
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse.reporting.store import ReviewStore
from reviewpulse.reporting.stored import attach_stored

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer

BATCH_CHANGES = 20_000
BATCH_BYTES = 16 << 20


class StoreFiller:
    """Puts analysed reviews into a store, where edits and deletions hold. End with `flush`."""

    def __init__(self, store: ReviewStore, now: datetime | None = None) -> None:
        """Reviews without a timestamp count at `now`, as they would if they were sent then."""
        self._store = store
        self._policy = TimePolicy(milliseconds(now or datetime.now(UTC)), DAY, excerpts=False)
        self._ledger = Ledger({})
        self._waiting: list[tuple[bytes, bytes | None]] = []
        self._bytes = 0

    def versions(
        self, reviews: Sequence[Review], results: Sequence[Result], analyzer: "Analyzer"
    ) -> list[tuple[str | None, ReviewVersion]]:
        """The slow part, which any thread may do. Every result needs an id."""
        analysed = [
            (review, result, self._policy.version_of(review, result, 0, self._policy.now))
            for review, result in zip(reviews, results, strict=True)
        ]
        attach_stored(analysed, analyzer)
        return [(result.id, version) for _, result, version in analysed]

    def add(self, versions: list[tuple[str | None, ReviewVersion]]) -> None:
        """In the order of the input."""
        self._ledger.record(versions)
        changes = self._ledger.take_stored()
        self._waiting += changes
        self._bytes += sum(len(value or b"") for _, value in changes)
        if len(self._waiting) >= BATCH_CHANGES or self._bytes >= BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        self._store.apply(self._waiting, self._policy.now)
        self._waiting, self._bytes = [], 0
