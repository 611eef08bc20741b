"""The alerts that the stream would have published, had it been sent each review at its time."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from operator import itemgetter
from typing import TYPE_CHECKING

import msgspec

from reviewpulse.alerts.engine import AlertEngine, rank_of
from reviewpulse.alerts.publisher import AlertPublisher
from reviewpulse.counting.ledger import Ledger
from reviewpulse.counting.versions import ReviewChange, TimePolicy
from reviewpulse.epoch import DAY, MINUTE, milliseconds
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION, Alert
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse.state.tables import encode

if TYPE_CHECKING:
    from reviewpulse.aspects.taxonomy import Taxonomy

_BATCH = 20_000
_LAST = b"\xff"

_decode = msgspec.msgpack.Decoder(ReviewChange).decode


class AlertReplay:
    """Runs the ledger and the alert engine over reviews from files, in order of time."""

    def __init__(
        self,
        false_alerts_per_million: float = FALSE_ALERTS_PER_MILLION,
        now: datetime | None = None,
        taxonomy: "Taxonomy | None" = None,
    ) -> None:
        """Reviews without a timestamp come at `now`, in the order in which they are added."""
        self._false_alerts = false_alerts_per_million
        self._taxonomy = taxonomy
        self._time_policy = TimePolicy(milliseconds(now or datetime.now(UTC)), MINUTE)
        self._ledger = Ledger({})
        self._review_changes: list[tuple[int, bytes, bytes]] = []
        self._last_change: dict[str, int] = {}
        self._latest: int | None = None

    def add(
        self,
        reviews: Sequence[Review],
        results: Sequence[Result],
        words: Sequence[Sequence[str]] | None = None,
    ) -> None:
        """`words` come from `complaint_words`. Without them, nothing can emerge."""
        time_policy = self._time_policy
        versions = [
            (review.id, time_policy.version_of(review, result, 0, time_policy.now, its_words))
            for review, result, its_words in zip(
                reviews, results, words or [()] * len(reviews), strict=True
            )
        ]
        self._ledger.record(versions)
        for review_change in self._ledger.take_review_changes():
            is_new = review_change.id not in self._last_change
            rank = rank_of(review_change) if is_new else _LAST
            review_change.arrived = self._arrival(review_change)
            self._review_changes.append((review_change.arrived, rank, encode(review_change)))

    def alerts(self) -> Iterator[Alert]:
        """In order of time. The clock stops at the last review, so the last alerts stay open.

        New counts are published once a day, where a worker would publish them every minute.
        """
        self._review_changes.sort(key=itemgetter(0, 1))
        engine, now = AlertEngine({}, (), self._false_alerts, lambda: self._taxonomy, DAY), 0
        publisher, open_alerts = AlertPublisher({}), engine.open_alerts
        for number, (arrived, _, packed) in enumerate(self._review_changes, 1):
            if arrived != now:
                engine.advance(now := arrived)
            engine.see([_decode(packed)])
            if open_alerts.updates:
                yield from publisher.take(open_alerts.take_updates(), (), now)[0]
            if number % _BATCH == 0:
                yield from publisher.take(engine.flush().updates, (), now)[0]
        open_alerts.revise(all_stale=True)
        yield from publisher.take(engine.flush().updates, (), now)[0]

    def _arrival(self, review_change: ReviewChange) -> int:
        """A change that does not say when it was made came after all that is above it."""
        if review_change.withdrawn and review_change.changed is None:
            review_change.changed = self._latest
        arrived = review_change.changed or (review_change.added and review_change.added.time) or 0
        if review_change.id is not None:
            arrived = max(arrived, self._last_change.get(review_change.id, arrived))
            self._last_change[review_change.id] = arrived
        self._latest = arrived if self._latest is None else max(self._latest, arrived)
        return arrived
