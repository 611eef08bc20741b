"""Gathers the same shift in many products, or in many categories, under one alert."""

from collections import Counter
from math import exp

import msgspec

from reviewpulse.alerts.leads import follow_lead
from reviewpulse.alerts.open_alerts import (
    About,
    OpenAlert,
    OpenAlerts,
    expect,
    observe,
    shift_subject,
)
from reviewpulse.alerts.review_keys import ReviewKey, time_of
from reviewpulse.epoch import DAY, milliseconds
from reviewpulse.records.alert import ALL_CATEGORIES, Affected, Reason
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import CachedTable, Table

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
        recent = [(time, name) for time, name in self.recent if now - time < _BURST]
        self.faded *= exp(min(0, self.seen - now) / _MEMORY)
        self.faded += len(self.recent) - len(recent)
        self.recent, self.seen = recent, now

    @property
    def needed(self) -> float:
        """How many make an incident. In a large category, some have their own troubles any day."""
        return LEAST_PRODUCTS + 3 * self.faded * _BURST / _MEMORY


_BURSTS = Table(AlertKeys.BURSTS, Bursts)


class Incidents:
    """Groups shifts of many products into one incident.

    Every shift keeps its own alert. Those in an incident name it, and wake nobody.
    """

    def __init__(self, state: State, open_alerts: OpenAlerts) -> None:
        self.bursts = CachedTable(state, _BURSTS)
        self._open_alerts = open_alerts

    def publish(self, open_alert: OpenAlert, review_key: ReviewKey) -> None:
        """Publish a new shift: alone, in an incident, or as the one that reveals an incident."""
        alert = open_alert.alert
        scopes = [alert.category] if alert.product_id is not None else []
        scopes += [ALL_CATEGORIES] * (alert.category != ALL_CATEGORIES)
        if not any(self._join_open(scope, open_alert) for scope in reversed(scopes)):
            for scope in scopes:
                if self._reveals(scope, open_alert, review_key):
                    break
            else:
                follow_lead(self._open_alerts, open_alert)
        self._open_alerts.publish(open_alert)

    def close(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        """Resolve a shift, unless it leads open ones, and the incident that it was the last of."""
        if open_alert.tested or open_alert.members:
            self._open_alerts.note(open_alert, news=False)
            return
        self._open_alerts.resolve(open_alert, reason, time)
        if incident := self._open_alerts.open.get(open_alert.alert.incident or ""):
            incident.members -= 1
            self.close(incident, reason, time)

    def _join_open(self, scope: str, open_alert: OpenAlert) -> bool:
        subject = shift_subject(None, scope, open_alert.alert.group)
        incident = self._open_alerts.find("shift", subject)
        if incident is None:
            return False
        bursts = self.bursts.open(subject)
        bursts.age(self._open_alerts.now)
        # A shift that began well after the rest most likely has a cause of its own.
        # Its start is known only to within the time that it took to catch.
        since, caught = (
            milliseconds(open_alert.alert.since),
            milliseconds(open_alert.alert.timestamp),
        )
        if not incident.tested and since - (caught - since) > bursts.revealed + _BURST:
            return False
        # A steady flow of shifts must come to count as usual, or one incident would hide it all.
        if len(bursts.recent) < bursts.needed:
            bursts.recent.append((self._open_alerts.now, open_alert.alert.id))
        self._join(incident, open_alert)
        return True

    def _reveals(self, scope: str, open_alert: OpenAlert, review_key: ReviewKey) -> bool:
        open_alerts, group = self._open_alerts, open_alert.alert.group
        subject = shift_subject(None, scope, group)
        bursts = self.bursts.open(subject)
        bursts.age(open_alerts.now)
        bursts.recent.append((open_alerts.now, open_alert.alert.id))
        alone = [
            other
            for _, name in bursts.recent
            if (other := open_alerts.open.get(name)) and other.alert.incident is None
        ]
        count = len(alone)
        if scope == ALL_CATEGORIES:
            count -= max(Counter(other.alert.category for other in alone).values())
        if count < bursts.needed:
            return False

        incident = open_alerts.find("shift", subject)
        if incident is None:
            incident = open_alerts.create(
                "shift", subject, About(None, scope, group), review_key, review_key
            )
            incident.alert.since = min(other.alert.since for other in alone)
        bursts.revealed = time_of(review_key)
        fired = [other.alert.id for other in alone if other is not open_alert]
        incident.alert.absorbed = [*incident.alert.absorbed, *fired]
        for other in alone:
            self._join(incident, other)
        if incident.alert.revision >= 0:
            open_alerts.publish(incident)
        else:
            self.publish(incident, review_key)
        return True

    def _join(self, incident: OpenAlert, open_alert: OpenAlert) -> None:
        whole, part = incident.alert, open_alert.alert
        if open_alert in (chain := self._open_alerts.chain(incident)):
            # Each would stand for the other, and neither would wake anyone.
            follower = next(above for above in chain if not above.alert.incident)
            follower.alert.follows = None
            self._open_alerts.publish(follower)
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
        self._open_alerts.note(incident, open_alert.review_keys)
        self._open_alerts.note(open_alert, news=False)
