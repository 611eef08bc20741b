"""The alerts that the stream would have published, had it been sent each review at its time."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import msgspec

from reviewpulse.monitor.ballots import MINUTE, Calendar, Sighting, milliseconds
from reviewpulse.monitor.ledger import Ledger
from reviewpulse.monitor.tables import encode
from reviewpulse.monitor.watch import Watch
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION, Alert
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review

_BATCH = 20_000

_decode = msgspec.msgpack.Decoder(Sighting).decode


class Rehearsal:
    def __init__(
        self,
        false_alerts_per_million: float = FALSE_ALERTS_PER_MILLION,
        now: datetime | None = None,
    ) -> None:
        """Reviews without a timestamp come at `now`, in the order in which they are added."""
        self._false_alerts = false_alerts_per_million
        self._calendar = Calendar(milliseconds(now or datetime.now(UTC)), MINUTE)
        self._ledger = Ledger({})
        self._sightings: list[tuple[int, bytes]] = []
        self._last_change: dict[str, int] = {}
        self._latest: int | None = None

    def add(
        self,
        reviews: Sequence[Review],
        results: Sequence[Result],
        words: Sequence[Sequence[str]] | None = None,
    ) -> None:
        """`words` come from `complaint_words`. Without them, nothing can emerge."""
        calendar = self._calendar
        ballots = [
            (review.id, calendar.cast(review, result, 0, calendar.now, its_words))
            for review, result, its_words in zip(
                reviews, results, words or [()] * len(reviews), strict=True
            )
        ]
        self._ledger.record(ballots)
        for sighting in self._ledger.take_sightings():
            sighting.arrived = self._arrival(sighting)
            self._sightings.append((sighting.arrived, encode(sighting)))

    def alerts(self) -> Iterator[Alert]:
        """In order of time. The clock stops at the last review, so the last alerts stay open."""
        self._sightings.sort(key=lambda entry: entry[0])
        watch, now = Watch({}, (), self._false_alerts), None
        for number, (arrived, packed) in enumerate(self._sightings, 1):
            if arrived != now:
                watch.advance(now := arrived)
            watch.see([_decode(packed)])
            if number % _BATCH == 0:
                yield from watch.flush()
        yield from watch.flush()

    def _arrival(self, sighting: Sighting) -> int:
        """A change that does not say when it was made came after all that is above it."""
        if sighting.withdrawn and sighting.changed is None:
            sighting.changed = self._latest
        arrived = sighting.changed or (sighting.added and sighting.added.time) or 0
        if sighting.id is not None:
            arrived = max(arrived, self._last_change.get(sighting.id, arrived))
            self._last_change[sighting.id] = arrived
        self._latest = arrived if self._latest is None else max(self._latest, arrived)
        return arrived
