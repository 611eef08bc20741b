"""Gathers the same shift in many products, or in many categories, under one alert."""

from collections import Counter
from math import exp

import msgspec

from reviewpulse.monitor.ballots import DAY
from reviewpulse.monitor.book import State
from reviewpulse.monitor.cases import Case, Cases, expect, observe
from reviewpulse.monitor.tables import Table
from reviewpulse.records.alert import ALL_CATEGORIES, Affected, Reason

LEAST_PRODUCTS = 5
_BURST = 3 * DAY
_MEMORY = 30 * DAY
_MOST_LISTED = 100


class Bursts(msgspec.Struct, array_like=True, gc=False):
    """The shifts of one group, in one category or in all, that stood alone."""

    seen: int = 0
    faded: float = 0
    """How many there were in about the last month, before the recent ones."""
    recent: list[tuple[int, str]] = []
    joined: int = 0
    """When the incident last grew."""


def shift_subject(product_id: str | None, category: str, group: str) -> str:
    return f"c{group} {category}" if product_id is None else f"p{group} {product_id}"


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
            any(self._reveals(scope, case, mark) for scope in scopes)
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
        # Long after the rest, a shift most likely has a cause of its own.
        if incident and (
            incident.tested or self._cases.now - self.bursts.open(subject).joined < _BURST
        ):
            self._join(incident, case)
            return True
        return False

    def _reveals(self, scope: str, case: Case, mark: bytes) -> bool:
        cases, group = self._cases, case.alert.group
        subject = shift_subject(None, scope, group)
        bursts = self.bursts.open(subject)
        recent = [entry for entry in bursts.recent if cases.now - entry[0] < _BURST]
        bursts.faded *= exp(min(0, bursts.seen - cases.now) / _MEMORY) if bursts.faded else 0
        bursts.faded += len(bursts.recent) - len(recent)
        bursts.recent, bursts.seen = [*recent, (cases.now, case.alert.id)], cases.now
        alone = [
            other
            for _, name in bursts.recent
            if (other := cases.open.get(name)) and other.alert.incident is None
        ]
        count = len(alone)
        if scope == ALL_CATEGORIES:
            count -= max(Counter(other.alert.category for other in alone).values())
        # In a large category, some products have troubles of their own at any time.
        if count < LEAST_PRODUCTS + 3 * bursts.faded * _BURST / _MEMORY:
            return False

        incident = cases.find("shift", subject)
        if incident is None:
            incident = cases.create("shift", subject, (None, scope, group), mark, mark)
            incident.alert.since = min(other.alert.since for other in alone)
        bursts.recent = []
        for other in alone:
            self._join(incident, other)
        if scope == ALL_CATEGORIES or incident.alert.revision >= 0:
            cases.publish(incident)
        else:
            self.publish(incident, mark)
        return True

    def _join(self, incident: Case, case: Case) -> None:
        whole, part = incident.alert, case.alert
        part.incident = whole.id
        incident.members += 1
        bursts = self.bursts.open(incident.subject)
        bursts.joined = bursts.seen = self._cases.now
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
