"""Gathers the same shift in many products, or in many categories, under one alert."""

from collections import Counter
from math import exp

import msgspec

from reviewpulse.monitor.ballots import DAY, milliseconds
from reviewpulse.monitor.book import State
from reviewpulse.monitor.cases import Case, Cases, expect, observe, shift_subject
from reviewpulse.monitor.leads import follow_lead
from reviewpulse.monitor.marks import time_of
from reviewpulse.monitor.tables import Table
from reviewpulse.records.alert import ALL_CATEGORIES, Affected, Reason

LEAST_PRODUCTS = 5
_BURST = 3 * DAY
_MEMORY = 30 * DAY
_MOST_LISTED = 100


class Bursts(msgspec.Struct, array_like=True, gc=False):
    """The shifts of one group, in one category or in all."""

    seen: int = 0
    faded: float = 0
    """How many there were in about the last month, before the recent ones."""
    recent: list[tuple[int, str]] = []
    """The time and the alert id of each."""
    revealed: int = 0
    """The event time at which they last made an incident."""

    def age(self, now: int) -> None:
        recent = [entry for entry in self.recent if now - entry[0] < _BURST]
        self.faded *= exp(min(0, self.seen - now) / _MEMORY)
        self.faded += len(self.recent) - len(recent)
        self.recent, self.seen = recent, now

    @property
    def needed(self) -> float:
        """How many make an incident. In a large category, some have their own troubles any day."""
        return LEAST_PRODUCTS + 3 * self.faded * _BURST / _MEMORY


class Incidents:
    """Every shift keeps its own alert. Those in an incident name it, and wake nobody."""

    def __init__(self, state: State, cases: Cases) -> None:
        self.bursts = Table(state, b"b", Bursts)
        self._cases = cases

    def publish(self, case: Case, mark: bytes) -> None:
        """Publish a new shift: alone, in an incident, or as the one that reveals an incident."""
        alert = case.alert
        scopes = [alert.category] if alert.product_id is not None else []
        scopes += [ALL_CATEGORIES] * (alert.category != ALL_CATEGORIES)
        if not any(self._join_open(scope, case) for scope in reversed(scopes)):
            for scope in scopes:
                if self._reveals(scope, case, mark):
                    break
            else:
                follow_lead(self._cases, case)
        self._cases.publish(case)

    def close(self, case: Case, reason: Reason, time: int) -> None:
        """Resolve a shift, unless it leads open ones, and the incident that it was the last of."""
        if case.tested or case.members:
            self._cases.note(case, news=False)
            return
        self._cases.resolve(case, reason, time)
        if incident := self._cases.open.get(case.alert.incident or ""):
            incident.members -= 1
            self.close(incident, reason, time)

    def _join_open(self, scope: str, case: Case) -> bool:
        subject = shift_subject(None, scope, case.alert.group)
        incident = self._cases.find("shift", subject)
        if incident is None:
            return False
        bursts = self.bursts.open(subject)
        bursts.age(self._cases.now)
        # A shift that began well after the rest most likely has a cause of its own.
        # Its start is known only to within the time that it took to catch.
        since, caught = milliseconds(case.alert.since), milliseconds(case.alert.timestamp)
        if not incident.tested and since - (caught - since) > bursts.revealed + _BURST:
            return False
        # A steady flow of shifts must come to count as usual, or one incident would hide it all.
        if len(bursts.recent) < bursts.needed:
            bursts.recent.append((self._cases.now, case.alert.id))
        self._join(incident, case)
        return True

    def _reveals(self, scope: str, case: Case, mark: bytes) -> bool:
        cases, group = self._cases, case.alert.group
        subject = shift_subject(None, scope, group)
        bursts = self.bursts.open(subject)
        bursts.age(cases.now)
        bursts.recent.append((cases.now, case.alert.id))
        alone = [
            other
            for _, name in bursts.recent
            if (other := cases.open.get(name)) and other.alert.incident is None
        ]
        count = len(alone)
        if scope == ALL_CATEGORIES:
            count -= max(Counter(other.alert.category for other in alone).values())
        if count < bursts.needed:
            return False

        incident = cases.find("shift", subject)
        if incident is None:
            incident = cases.create("shift", subject, (None, scope, group), mark, mark)
            incident.alert.since = min(other.alert.since for other in alone)
        bursts.revealed = time_of(mark)
        fired = [other.alert.id for other in alone if other is not case]
        incident.alert.absorbed = [*incident.alert.absorbed, *fired]
        for other in alone:
            self._join(incident, other)
        if incident.alert.revision >= 0:
            cases.publish(incident)
        else:
            self.publish(incident, mark)
        return True

    def _join(self, incident: Case, case: Case) -> None:
        whole, part = incident.alert, case.alert
        if case in (chain := self._cases.chain(incident)):
            # Each would stand for the other, and neither would wake anyone.
            follower = next(above for above in chain if not above.alert.incident)
            follower.alert.follows = None
            self._cases.publish(follower)
        part.incident = whole.id
        incident.members += 1
        added = [Affected(part.product_id, part.timestamp)] if part.product_id else part.products
        whole.product_count += 1 if part.product_id else part.product_count
        whole.products += added[: _MOST_LISTED - len(whole.products)]
        if not incident.tested:
            total = whole.observed_total + part.observed_total
            usual = whole.usual_rate * whole.observed_total + part.usual_rate * part.observed_total
            counts = whole.usual_count + part.usual_count, whole.usual_total + part.usual_total
            expect(whole, *counts, usual / max(total, 1))
            observe(whole, whole.observed_count + part.observed_count, total)
        self._cases.note(incident, case.marks)
        self._cases.note(case, news=False)
