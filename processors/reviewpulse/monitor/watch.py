"""From sightings to alerts. One watch sees every product, so it can compare them."""

from collections.abc import Iterable

from reviewpulse.monitor import complaints
from reviewpulse.monitor.ballots import DAY, MINUTE, Ballot, Sighting, milliseconds
from reviewpulse.monitor.book import Entries, State
from reviewpulse.monitor.cases import Case, Cases
from reviewpulse.monitor.complaints import Complaint
from reviewpulse.monitor.dangers import Dangers
from reviewpulse.monitor.emerging import Emerging
from reviewpulse.monitor.marks import mark_of, time_of
from reviewpulse.monitor.shifts import Shifts
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION, Alert, Reason

LATEST_FEED = 3 * DAY
"""A review that took longer to reach Kafka is a backfill."""
LONGEST_OUTAGE = 7 * DAY
"""A review that is older when a worker reads it is history."""
QUIET = 7 * DAY
_QUIET_GAPS = 5
"""A slow product's shift is quiet only after so many times its usual gap between votes."""
LASTING = {"shift": 30 * DAY, "safety": 30 * DAY, "emerging": 7 * DAY}
MOST_OPEN = 20_000
_LEAST_MEMORY = 60 * DAY
"""Longer than any alert stays open, so what an open alert rests on never expires."""


class Watch:
    def __init__(
        self,
        state: State,
        open_cases: Entries = (),
        false_alerts_per_million: float = FALSE_ALERTS_PER_MILLION,
    ) -> None:
        self.cases = cases = Cases(state, open_cases)
        self.shifts = shifts = Shifts(state, cases, false_alerts_per_million)
        self.late = 0
        """How many reviews came too late to raise an alert."""
        self._state = state
        self._dangers = Dangers(cases)
        self._emerging = emerging = Emerging(state, cases)
        self._tables = (
            *(shifts.products, shifts.categories, shifts.pools, shifts.incidents.bursts),
            *(emerging.scopes, emerging.pages),
        )
        self._next_round: int | None = None

    def take(self, sightings: Iterable[Sighting], now: int) -> list[Alert]:
        """A worker's batch. Its news comes before the clock, which runs on through an outage."""
        self.cases.now = now
        self.see(_in_order(sightings))
        self.advance(now)
        return self.flush()

    def advance(self, now: int) -> None:
        """Move the clock on, and resolve the alerts whose time is up."""
        cases = self.cases
        cases.revise()
        cases.now = now
        if self._next_round is not None and now < self._next_round and len(cases.open) <= MOST_OPEN:
            return
        # An incident ends with the last of its shifts.
        timed = [case for case in cases.open.values() if case.tested or case.alert.kind != "shift"]
        deadlines = sorted((*_deadline(case), case.alert.id, case) for case in timed)
        end = {"shift": self.shifts.end, "emerging": self._emerging.end, "safety": cases.resolve}
        self._next_round = now + QUIET
        for time, reason, _, case in deadlines:
            if time > now and len(cases.open) <= MOST_OPEN * 0.9:
                self._next_round = max(now + 10 * MINUTE, min(self._next_round, time))
                break
            # One whose time is not up ends only to make room.
            end[case.alert.kind](case, reason if time <= now else "lasted", min(time, now))

    def see(self, sightings: Iterable[Sighting]) -> None:
        for number, sighting in enumerate(sightings, 1):
            if number % 100 == 0:
                for table in self._tables:
                    table.flush_if_full()
            for ballot in sighting.withdrawn:
                self._withdraw(sighting.id, ballot)
            if sighting.added:
                self._add(sighting, sighting.added)
            if sighting.withdrawn:
                for test in (self.shifts, self._dangers, self._emerging):
                    test.weigh_withdrawals()

    def flush(self) -> list[Alert]:
        """Write the state, and hand over the events since the last call."""
        for table in self._tables:
            table.flush()
        return self.cases.flush()

    def expire(self, entries: Entries, cutoff: int, now: int) -> None:
        """Forget those of these entries that nothing has touched since the cutoff."""
        stale = min(cutoff, now - _LEAST_MEMORY)
        self.cases.now = now
        tables = {table.prefix: table for table in self._tables}
        for key, value in entries:
            if key.startswith(complaints.PREFIX):
                if time_of(key[1:]) < cutoff:
                    self.cases.unquote(key[1:])
                    del self._state[key]
            elif table := tables.get(key[:1]):
                entry = table.decode(value)
                if entry.seen < stale and self.shifts.forget(entry):
                    table.delete(key)

    def _is_live(self, time: int, arrived: int) -> bool:
        return arrived - time <= LATEST_FEED and self.cases.now - time <= LONGEST_OUTAGE

    def _add(self, sighting: Sighting, ballot: Ballot) -> None:
        review_id, excerpt, time = sighting.id, ballot.excerpt, ballot.time
        if excerpt is None or time is None:
            return
        live = self._is_live(time, sighting.arrived)
        self.late += not live
        mark = mark_of(review_id, ballot, live)
        subject = self.shifts.subject(ballot.product_id, ballot.category)
        subject.admit(ballot.category)
        complaint = Complaint(review_id, ballot.product_id, subject.category, excerpt)
        if excerpt.words or excerpt.danger or min(ballot.votes.values(), default=0) < 0:
            self.cases.complaints.put(mark, complaint)
        self.shifts.add(subject, ballot, mark)
        self._emerging.add(complaint, mark)
        if excerpt.danger:
            # An old review that is edited to report a fire is news.
            rewritten = any(old.digest != ballot.digest for old in sighting.withdrawn)
            if rewritten and sighting.changed is not None:
                live = live or self._is_live(sighting.changed, sighting.arrived)
            self._dangers.add(complaint, mark, subject, live)

    def _withdraw(self, review_id: str | None, ballot: Ballot) -> None:
        mark = mark_of(review_id, ballot)
        subject = self.shifts.subject(ballot.product_id, ballot.category)
        subject.reviews = max(0, subject.reviews - 1)
        self.shifts.withdraw(subject, ballot, mark)
        if complaint := self.cases.complaints.take(mark, review_id):
            self.cases.unquote(mark)
            self._emerging.withdraw(complaint, mark)
            if complaint.excerpt.danger:
                self._dangers.withdraw(complaint, mark, subject)


def _in_order(sightings: Iterable[Sighting]) -> list[Sighting]:
    """New reviews by their time, which partitions do not keep, and then the changes to reviews."""
    new: list[Sighting] = []
    changes: list[Sighting] = []
    changed = set()
    for sighting in sightings:
        if sighting.withdrawn:
            changed.add(sighting.id)
        (changes if sighting.id in changed else new).append(sighting)
    new.sort(key=lambda sighting: (sighting.added and sighting.added.time) or 0)
    return new + changes


def _deadline(case: Case) -> tuple[int, Reason]:
    alert, patience = case.alert, QUIET
    if alert.kind == "shift":
        gap = (case.heard - milliseconds(alert.since)) // max(alert.observed_total, 1)
        patience = max(QUIET, _QUIET_GAPS * gap)
    quiet, lasted = case.heard + patience, case.opened + LASTING[alert.kind]
    return (quiet, "quiet") if quiet <= lasted else (lasted, "lasted")
