"""One engine's open alerts, and the updates that it gives the publisher."""

import hashlib
from bisect import insort
from collections.abc import Iterable, Sequence
from copy import copy
from itertools import islice

import msgspec

from reviewpulse.alerts.complaints import CATEGORY_COMPLAINTS, COMPLAINTS, Complaints
from reviewpulse.alerts.figures import complete
from reviewpulse.alerts.review_keys import ReviewKey, Second
from reviewpulse.alerts.traits import AT_MOST_STARS, Rate, known_rate
from reviewpulse.epoch import moment
from reviewpulse.records.alert import Alert, Reason, Signal
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import Table, encode

MOST_SHOWN = 100
_MOST_REVIEWS = 30

# An alert's subject starts with one of these, and goes on with a product id or a category.
PRODUCT = "P"
CATEGORY = "C"
WORDS = "W"
"""A category's phrases, which are counted over all of its reviews."""
SAFETY = "S"
"""The rest is a product's subject, or tells apart the reports that name no product."""


class OpenSignal(msgspec.Struct, array_like=True, gc=False):
    """A rate that has risen, with what is needed to go on counting it."""

    name: str
    segment: str
    reading: str
    shown: Signal
    start: Second
    before: tuple[float, float] = (0, 0)
    """Its counts before the rise."""
    caught: Second = b""
    caught_rate: float = 1
    """The rate that a person was told of."""
    star_sum: int = 0

    @property
    def rate(self) -> Rate:
        return known_rate(self.name)

    def count(self, traits: set[str], times: int) -> bool:
        """Returns whether the review is one of those that the rate is taken over."""
        rate, shown = known_rate(self.name), self.shown
        if rate.among not in traits or (self.segment and self.segment not in traits):
            return False
        shown.total += times
        if rate.counted in traits:
            shown.count += times
        if times < 0:
            shown.count = max(0, shown.count)
            shown.total = max(shown.count, shown.total)
        if shown.stars is not None:
            self.star_sum += times * (5 - len(traits.intersection(AT_MOST_STARS)))
            shown.stars = round(self.star_sum / max(shown.total, 1), 2)
        return True


class OpenAlert(msgspec.Struct, array_like=True, eq=False):
    """An alert that has not resolved, with what is needed to revise and end it."""

    alert: Alert
    subject: str
    opened: int
    heard: int
    """When it last had news. Both are by the clock, so no date in a review can end an alert."""
    review_keys: list[ReviewKey] = []
    """The last reviews that bear it out."""
    quoted: list[ReviewKey] = []
    members: int = 0
    tested: bool = False
    """Only release 0.2.0's incidents have these two. The first counts their shifts."""
    signals: list[OpenSignal] = []
    problems: list[str] = []
    """Those that many of its reviews had when it fired."""
    woke: bool = False
    held: bool = False
    """It would have woken someone but for a mute."""
    paging: bool = True
    """False for a record of dangers that has opened again without waking anyone."""
    published: int = 0
    stale: bool = False
    """Its counts have changed since."""
    products: dict[str, str | None] = {}
    """For a shift, the ids and names of the products that it was about when it fired."""
    copied: int | None = None
    """The checksum of the text that `copies` counts."""
    next_look: int = 0
    """At this count of its subject's reviews, it is tested for having ended or become worse."""


class AlertUpdate(msgspec.Struct, array_like=True, gc=False):
    """A record from an alert's engine, with those fields of `OpenAlert` that incidents need."""

    alert: Alert
    subject: str
    opened: int
    lead: str = ""
    """The name of its first signal."""
    problems: list[str] = []
    products: dict[str, str | None] = {}
    held: bool = False
    paging: bool = True

    @property
    def owner(self) -> str:
        """The product or category whose engine has the alert."""
        subject = self.subject.removeprefix(SAFETY)
        return subject[1:] if subject[0] == PRODUCT else self.alert.category


OPEN_ALERTS = Table(AlertKeys.OPEN_ALERT, OpenAlert)
ALERTING = Table(AlertKeys.ALERTING, list[tuple[str, str]])
"""The product and the group of an engine's newest alerts. Its one entry has an empty name."""


class OpenAlerts:
    """An engine's open alerts. It creates, revises and resolves them, and collects updates."""

    def __init__(self, state: State, stored: Iterable[OpenAlert], revise_every: int) -> None:
        self.complaints = Complaints(state, COMPLAINTS)
        self.category_complaints = Complaints(state, CATEGORY_COMPLAINTS)
        self.now = 0
        self.open: dict[str, OpenAlert] = {}
        self._state = state
        self._revise_every = revise_every
        self._about: dict[str, list[OpenAlert]] = {}
        self._quoting: dict[ReviewKey, set[str]] = {}
        self._changed: set[str] = set()
        self._urgent: set[str] = set()
        self._stale: set[str] = set()
        self._next_revision = 0
        self.updates: list[AlertUpdate] = []
        for open_alert in sorted(stored, key=_age):
            self.add(open_alert)
        self._changed.clear()

    def about(self, subject: str) -> list[OpenAlert]:
        """The oldest first."""
        return found[:] if (found := self._about.get(subject)) else []

    def complaints_of(self, subject: str) -> Complaints:
        return self.category_complaints if subject[0] in (CATEGORY, WORDS) else self.complaints

    def create(self, subject: str, alert: Alert, review_key: ReviewKey, serial: int) -> OpenAlert:
        """Gives the alert its id. Fill in the rest, and then `publish` it."""
        alert.id, alert.revision = new_id(subject, review_key, serial), -1
        alert.event = alert.event or alert.id
        return self.add(OpenAlert(alert, subject, self.now, self.now))

    def add(self, open_alert: OpenAlert) -> OpenAlert:
        name = open_alert.alert.id
        self.open[name] = open_alert
        insort(self._about.setdefault(open_alert.subject, []), open_alert, key=_age)
        self._quote(open_alert, open_alert.quoted)
        self._changed.add(name)
        if open_alert.stale:
            self._stale.add(name)
        return open_alert

    def note(
        self, open_alert: OpenAlert, review_keys: Sequence[ReviewKey] = (), *, news: bool = True
    ) -> None:
        """It has changed, and these reviews bear it out. It is published again before long."""
        if review_keys:
            open_alert.review_keys = sorted({*open_alert.review_keys, *review_keys})
            del open_alert.review_keys[:-_MOST_REVIEWS]
        if news:
            open_alert.heard = self.now
        name, open_alert.stale = open_alert.alert.id, True
        self._changed.add(name)
        if name not in self._stale:
            self._stale.add(name)
            due = open_alert.published + self._revise_every
            self._next_revision = min(self._next_revision, due)

    def store(self, open_alert: OpenAlert) -> None:
        """It has changed in a way that its records do not show."""
        self._changed.add(open_alert.alert.id)

    def publish(self, open_alert: OpenAlert) -> None:
        alert = open_alert.alert
        # A record of dangers shows its latest. Other alerts keep the quotes that still stand.
        kept = open_alert.quoted if open_alert.signals else []
        complaints = self.complaints_of(open_alert.subject)
        quotes = complaints.quotes(kept, open_alert.review_keys, alert, _lead_rate(open_alert))
        alert.quotes = list(quotes.values())
        self._quote(open_alert, list(quotes))
        self._emit(open_alert)
        self._changed.add(alert.id)

    def unquote(self, review_key: ReviewKey) -> None:
        """The alerts that quote this review are published again without it."""
        self._urgent.update(self._quoting.get(review_key, ()))

    def resolve(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        alert = open_alert.alert
        self._quote(open_alert, [])
        del self.open[alert.id]
        self._about[open_alert.subject].remove(open_alert)
        if not self._about[open_alert.subject]:
            del self._about[open_alert.subject]
        OPEN_ALERTS.delete(self._state, alert.id)
        alert.state, alert.reason, alert.quotes = "resolved", reason, []
        alert.timestamp = max(alert.timestamp, moment(time - time % 1000))
        self._emit(open_alert)

    def revise(self, *, all_stale: bool = False) -> None:
        """Publish those that have lost a quote, and those whose new counts have waited enough."""
        if not (self._urgent or (self._stale and (all_stale or self.now >= self._next_revision))):
            return
        due = set(self._urgent)
        if all_stale or self.now >= self._next_revision:
            times = {name: self.open[name].published + self._revise_every for name in self._stale}
            due |= {name for name, time in times.items() if all_stale or time <= self.now}
            waiting = (time for name, time in times.items() if name not in due)
            self._next_revision = min(waiting, default=self.now + self._revise_every)
        for name in sorted(due):
            self.publish(self.open[name])

    def flush(self) -> list[AlertUpdate]:
        """Store what has changed, and hand over the updates."""
        self.revise()
        if self._changed or self.updates:
            alerts = (one.alert for one in reversed(self.open.values()) if one.woke)
            about = ((one.product_id, one.group) for one in alerts if one.product_id)
            ALERTING.set(self._state, "", list(islice(about, MOST_SHOWN)))
        for name in self._changed & self.open.keys():
            OPEN_ALERTS.set(self._state, name, self.open[name])
        self._changed.clear()
        return self.take_updates()

    def take_updates(self) -> list[AlertUpdate]:
        updates, self.updates = self.updates, []
        return updates

    def _emit(self, open_alert: OpenAlert) -> None:
        alert = open_alert.alert
        alert.revision += 1
        alert.wake = not (open_alert.woke or alert.reason or alert.follows)
        open_alert.woke |= alert.wake
        open_alert.published, open_alert.stale = self.now, False
        self._urgent.discard(alert.id)
        self._stale.discard(alert.id)
        update = update_of(open_alert)
        alert.at_firing = update.alert.at_firing
        self.updates.append(update)

    def _quote(self, open_alert: OpenAlert, review_keys: list[ReviewKey]) -> None:
        for review_key in open_alert.quoted:
            names = self._quoting.get(review_key, set())
            names.discard(open_alert.alert.id)
            if not names:
                self._quoting.pop(review_key, None)
        open_alert.quoted = review_keys
        for review_key in review_keys:
            self._quoting.setdefault(review_key, set()).add(open_alert.alert.id)


def _age(open_alert: OpenAlert) -> tuple[int, str]:
    return open_alert.opened, open_alert.alert.id


def new_id(*parts: object) -> str:
    return hashlib.blake2b(encode(parts), digest_size=8).hexdigest()


def update_of(one: OpenAlert) -> AlertUpdate:
    record = copy(one.alert)
    record.signals = [copy(signal.shown) for signal in one.signals]
    complete(record)
    lead = one.signals[0].name if one.signals else ""
    facts = one.problems, one.products, one.held, one.paging
    return AlertUpdate(record, one.subject, one.opened, lead, *facts)


def _lead_rate(open_alert: OpenAlert) -> Rate | None:
    return open_alert.signals[0].rate if open_alert.signals else None
