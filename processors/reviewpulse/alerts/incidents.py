"""Gathers the same problem in many products under one alert."""

from copy import copy
from datetime import timedelta
from math import exp

import msgspec

from reviewpulse.alerts.open_alerts import INCIDENT, OpenAlert, OpenAlerts, OpenSignal, share
from reviewpulse.alerts.traits import GROUP, NEGATIVE, PROBLEM
from reviewpulse.aspects.taxonomy import OVERALL
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import ALL_CATEGORIES, Affected, Alert, Reason
from reviewpulse.records.result import OTHER
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import CachedTable, Table

_SAME_START = timedelta(days=7)
_BURST = 10 * DAY
_MEMORY = 30 * DAY
_MOST_LISTED = 100


class Bursts(msgspec.Struct, array_like=True, gc=False):
    """The shifts of one problem that were not part of a known incident."""

    seen: int = 0
    faded: float = 0
    """How many there were in about the last month, before the recent ones."""
    recent: list[tuple[int, str]] = []
    """The time and the alert id of each."""

    def add(self, alert_id: str, now: int) -> None:
        recent = [(time, name) for time, name in self.recent if now - time < _BURST]
        self.faded *= exp(min(0, self.seen - now) / _MEMORY)
        self.faded += len(self.recent) - len(recent)
        self.recent, self.seen = [*recent, (now, alert_id)], now

    @property
    def needed(self) -> int:
        """How many make an incident. In a large shop, some products have any problem any week."""
        return 2 + int(2.4 * self.faded * _BURST / _MEMORY)


_BURSTS = Table(AlertKeys.BURSTS, Bursts)


class Incidents:
    """Groups the shifts of many products into one incident.

    Every shift keeps its own alert. Those in an incident name it, and wake nobody.
    """

    def __init__(self, state: State, open_alerts: OpenAlerts) -> None:
        self.bursts = CachedTable(state, _BURSTS)
        self._open_alerts = open_alerts

    def gather(self, shift: OpenAlert) -> bool:
        """Put a new shift in an incident, if one is open or if it reveals one."""
        open_alerts, alert = self._open_alerts, shift.alert
        for incident in open_alerts.about(INCIDENT + alert.group):
            if _is_same(incident, shift):
                self._join(incident, shift)
                return True
        bursts = self.bursts.open(alert.problem or alert.group)
        bursts.add(alert.id, open_alerts.now)
        others = {
            other.subject: other
            for other in open_alerts.open.values()
            if other.alert.group == alert.group
            and other.woke
            and other.signals
            and not (other.alert.incident or other.members or other.subject == shift.subject)
            and _is_same(other, shift)
        }
        if len(others) + 1 < bursts.needed:
            return False
        earlier = sorted(others.values(), key=lambda other: (other.opened, other.alert.id))
        incident = self._create([*earlier, shift])
        incident.alert.absorbed = [other.alert.id for other in earlier]
        for member in (*earlier, shift):
            self._join(incident, member)
        open_alerts.publish(incident)
        for member in earlier:
            open_alerts.publish(member)
        return True

    def resolve(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        """Resolve a shift, and the incident that it was the last of."""
        self._open_alerts.resolve(open_alert, reason, time)
        if incident := self._open_alerts.open.get(open_alert.alert.incident or ""):
            incident.members -= 1
            if incident.members:
                self._open_alerts.note(incident, news=False)
            else:
                self.resolve(incident, reason, time)

    def _create(self, members: list[OpenAlert]) -> OpenAlert:
        last = members[-1].alert
        leads = [member.signals[0] for member in members]
        # The headline takes the widest name that its shifts have, short of a vague one.
        model = max(leads, key=lambda one: (one.rate.is_specific, one.rate.measure == "group"))
        shown = copy(model.shown)
        shown.count = shown.total = shown.usual_count = shown.usual_total = 0
        shown.since, shown.segment = min(member.alert.since for member in members), {}
        shown.stars = shown.usual_stars = shown.pace = None
        name = model.name
        if not model.rate.is_specific:
            name, shown.measure = NEGATIVE, "flood"
        elif name.startswith(PROBLEM) and any(
            one.rate.problem not in (None, shown.problem) for one in leads
        ):
            name = GROUP + last.group
        alert = Alert(
            id="",
            kind=last.kind if all(one.alert.kind == last.kind for one in members) else "shift",
            severity="critical",
            product_id=None,
            category=last.category,
            group=last.group,
            problem=shown.problem,
            segment={
                name: value
                for name, value in last.segment.items()
                if all(member.alert.segment.get(name) == value for member in members)
            },
            timestamp=last.timestamp,
            since=shown.since,
            words=last.words if shown.measure == "phrase" else [],
            danger=last.danger,
        )
        subject = INCIDENT + last.group
        incident = self._open_alerts.create(subject, alert, members[-1].review_keys[-1])
        incident.signals = [OpenSignal(name, "", model.reading, shown, model.start)]
        incident.problems = sorted({name for member in members for name in member.problems})
        incident.tested = all(member.alert.product_id is None for member in members)
        return incident

    def _join(self, incident: OpenAlert, member: OpenAlert) -> None:
        whole, part = incident.alert, member.alert
        part.incident = whole.id
        incident.members += 1
        if part.category != whole.category:
            whole.category = ALL_CATEGORIES
        products = {part.product_id: part.product_name}
        if part.product_id is None:
            found = filter(None, map(self._open_alerts.complaints.get, member.review_keys))
            products = {one.product_id: one.excerpt.product_name for one in found}
        listed = {None, *(affected.product_id for affected in whole.products)}
        added = [
            Affected(p, part.timestamp, name)
            for p, name in products.items()
            if p and p not in listed
        ]
        whole.product_count += len(added)
        whole.products += added[: _MOST_LISTED - len(whole.products)]
        total, own = incident.signals[0], member.signals[0]
        # A category's reviews are also its products', and bad reviews are not one problem's.
        is_alike = total.rate.is_specific == own.rate.is_specific and (
            (total.rate.measure == "phrase") == (own.rate.measure == "phrase")
        )
        if is_alike and (part.product_id is None) == incident.tested:
            shown = total.shown
            usual = shown.usual_rate * shown.total + own.shown.usual_rate * own.shown.total
            shown.usual_rate = share(usual, shown.total + own.shown.total)
            shown.usual_count += own.shown.usual_count
            shown.usual_total += own.shown.usual_total
            member.in_incident = 0, 0
        self._open_alerts.note(incident, member.review_keys)
        self._open_alerts.note(member, news=False)


def _is_same(earlier: OpenAlert, shift: OpenAlert) -> bool:
    """Whether two alerts of one group are about the same problem, which began at about one time."""
    old, new = earlier.alert, shift.alert
    # A start is known only to within the time that it took to catch.
    if new.since - 2 * (new.timestamp - new.since) > old.timestamp + _SAME_START:
        return False
    if new.group in (OVERALL, OTHER) and not new.problem:
        if "emerging" in (old.kind, new.kind):
            return bool({*old.words} & {*new.words})
        return old.category == new.category and not old.problem
    if not (old.problem and new.problem):
        return True
    return (
        old.problem == new.problem
        or old.problem in shift.problems
        or new.problem in earlier.problems
    )
