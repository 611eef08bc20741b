"""Gathers the same problem in many products under one alert."""

from copy import copy
from datetime import timedelta
from itertools import chain, zip_longest
from math import exp

import msgspec

from reviewpulse.alerts.complaints import varied
from reviewpulse.alerts.figures import complete, share
from reviewpulse.alerts.open_alerts import AlertUpdate, new_id
from reviewpulse.alerts.published import PublishedAlert, PublishedAlerts
from reviewpulse.alerts.traits import GROUP, NEGATIVE, PROBLEM, known_rate
from reviewpulse.aspects.taxonomy import OVERALL
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import ALL_CATEGORIES, Affected, Alert
from reviewpulse.records.result import OTHER
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import Table

_SAME_START = timedelta(days=7)
_BURST = 10 * DAY
_MEMORY = 30 * DAY
_MOST_LISTED = 100
_MOST_QUOTABLE = 30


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
"""By problem or group, of which a taxonomy has few, so they need not expire."""


class Incidents:
    """Groups the shifts of many products into one incident.

    Every shift keeps its own alert. Those in an incident name it, and wake nobody.
    """

    def __init__(self, state: State, published: PublishedAlerts) -> None:
        self._state = state
        self._published = published
        self._revised: set[PublishedAlert] = set()

    def gather(self, shift: PublishedAlert, now: int) -> None:
        """Put a new shift in an incident, if one is open or if it reveals one."""
        published, alert = self._published, shift.alert
        if alert.absorbed:
            # It has become much worse. In an incident, that is no reason to wake someone again.
            if earlier := published.open.get(alert.absorbed[0]):
                self._replace(earlier, shift)
            return
        if alert.follows and not shift.update.held:
            return
        for incident in reversed(published.incidents()):
            if incident.alert.group == alert.group and _is_same(incident, shift):
                self._join(incident, shift)
                return
        bursts = _BURSTS.get(self._state, alert.problem or alert.group) or Bursts()
        bursts.add(alert.id, now)
        _BURSTS.set(self._state, alert.problem or alert.group, bursts)
        others = {
            other.update.subject: other
            for other in published.shifts(alert.group)
            if other.woke and other.update.subject != shift.update.subject
            if _is_same(other, shift)
        }
        if len(others) + 1 < bursts.needed:
            return
        earlier_ones = sorted(others.values(), key=lambda other: other.age)
        incident = published.add(_incident_of([*earlier_ones, shift]))
        incident.alert.absorbed = [other.alert.id for other in earlier_ones]
        for member in (*earlier_ones, shift):
            self._join(incident, member)
        self._publish(incident)
        for member in earlier_ones:
            published.emit(member)

    def follow(self, member: PublishedAlert) -> None:
        """Bring an incident up to date with one of its shifts. It resolves with the last."""
        published, part = self._published, member.alert
        incident = published.open[part.incident or ""]
        self._count(incident, member, part.signals[0].count, part.signals[0].total)
        # One that was superseded keeps its place until the alert that replaces it comes.
        if part.reason in (None, "superseded"):
            return
        published.remove(member)
        if not published.has_members(incident):
            whole = incident.alert
            whole.state, whole.reason = "resolved", part.reason
            whole.timestamp = max(whole.timestamp, part.timestamp)
            self._publish(incident)
            published.remove(incident)

    def revise(self, incident: PublishedAlert) -> None:
        """It is published again at the end of the batch."""
        self._revised.add(incident)

    def publish_revised(self) -> None:
        for incident in sorted(self._revised, key=lambda one: one.age):
            self._publish(incident)

    def _publish(self, incident: PublishedAlert) -> None:
        alert, members = incident.alert, self._published.members(incident)
        in_turn = zip_longest(*(one.alert.quotes for one in members))
        quotes = {(one.id, one.text): one for one in chain.from_iterable(in_turn) if one}
        alert.quotes = varied(list(quotes.values())[:_MOST_QUOTABLE])
        complete(alert)
        self._published.emit(incident, wake=not (incident.woke or alert.reason))
        self._revised.discard(incident)

    def _count(
        self, incident: PublishedAlert, member: PublishedAlert, count: int, total: int
    ) -> None:
        if member.counted is not None:
            whole = incident.alert.signals[0]
            whole.count += count - member.counted[0]
            whole.total += total - member.counted[1]
            member.counted = count, total
        self.revise(incident)

    def _replace(self, earlier: PublishedAlert, shift: PublishedAlert) -> None:
        incident = self._published.open[earlier.alert.incident or ""]
        self._published.remove(earlier)
        self._count(incident, earlier, 0, 0)
        shift.update.products = {}  # They are counted already.
        self._join(incident, shift)

    def _join(self, incident: PublishedAlert, member: PublishedAlert) -> None:
        whole, part = incident.alert, member.alert
        self._published.join(incident, member)
        if part.category != whole.category:
            whole.category = ALL_CATEGORIES
        listed = {affected.product_id for affected in whole.products}
        added = [
            Affected(product_id, part.timestamp, name)
            for product_id, name in member.update.products.items()
            if product_id not in listed
        ]
        whole.product_count += len(added)
        whole.products += added[: _MOST_LISTED - len(whole.products)]
        rates = known_rate(incident.update.lead), known_rate(member.update.lead)
        # A category's reviews are also its products', and bad reviews are not one problem's.
        is_alike = len({(rate.is_specific, rate.measure == "phrase") for rate in rates}) == 1
        total, own = whole.signals[0], part.signals[0]
        if is_alike and (part.product_id is None) == incident.of_categories:
            usual = total.usual_rate * total.total + own.usual_rate * own.total
            total.usual_rate = share(usual, total.total + own.total)
            total.usual_count += own.usual_count
            total.usual_total += own.usual_total
            member.counted = 0, 0
        self._count(incident, member, own.count, own.total)


def _incident_of(members: list[PublishedAlert]) -> PublishedAlert:
    last = members[-1].alert
    rates = [known_rate(member.update.lead) for member in members]
    # The headline takes the widest name that its shifts have, short of a vague one.
    rate = max(rates, key=lambda one: (one.is_specific, one.measure == "group"))
    shown, lead = copy(members[rates.index(rate)].alert.signals[0]), rate.name
    shown.count = shown.total = shown.usual_count = shown.usual_total = 0
    shown.since, shown.segment = min(member.alert.since for member in members), {}
    shown.stars = shown.usual_stars = shown.pace = None
    if not rate.is_specific:
        lead, shown.measure = NEGATIVE, "flood"
    elif lead.startswith(PROBLEM) and {one.problem for one in rates} - {None, shown.problem}:
        lead = GROUP + last.group
    name = new_id(last.id)
    alert = Alert(
        id=name,
        event=name,
        revision=-1,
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
        signals=[shown],
        words=last.words if shown.measure == "phrase" else [],
        danger=last.danger,
    )
    problems = sorted({name for member in members for name in member.update.problems})
    update = AlertUpdate(alert, "", members[-1].update.opened, lead, problems)
    of_categories = all(member.alert.product_id is None for member in members)
    return PublishedAlert(update, is_incident=True, of_categories=of_categories)


def _is_same(earlier: PublishedAlert, shift: PublishedAlert) -> bool:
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
        or old.problem in shift.update.problems
        or new.problem in earlier.update.problems
    )
