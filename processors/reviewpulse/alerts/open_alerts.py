"""The alerts that are open, and the records that they publish."""

import hashlib
from collections.abc import Iterable
from copy import copy
from datetime import datetime

import msgspec

from reviewpulse.alerts.complaints import Complaints
from reviewpulse.alerts.headlines import headline
from reviewpulse.alerts.review_keys import TIME, ReviewKey, Second
from reviewpulse.alerts.traits import AT_MOST_STARS, Rate, SeenReview, known_rate
from reviewpulse.epoch import moment
from reviewpulse.records.alert import Alert, Figures, Kind, Reason, Signal
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import StoredInteger, Table, encode

MOST_SHOWN = 100
_MOST_REVIEWS = 30

# An alert's subject starts with one of these, and goes on with a product id, category or group.
PRODUCT = "P"
CATEGORY = "C"
WORDS = "W"
"""A category's phrases, which are counted over all of its reviews."""
INCIDENT = "I"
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

    def count(self, review: SeenReview, times: int) -> bool:
        """Returns whether the review is one of those that the rate is taken over."""
        rate, shown = self.rate, self.shown
        if review.key[:TIME] < self.start or not review.has(rate.among):
            return False
        if self.segment and not review.has(self.segment):
            return False
        shown.count = max(0, shown.count + times * review.has(rate.counted))
        shown.total = max(shown.count, shown.total + times)
        if shown.stars is not None:
            self.star_sum += times * (5 - sum(map(review.has, AT_MOST_STARS)))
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
    """An incident's shifts that are still open."""
    tested: bool = False
    """For an incident: it counts the shifts of categories, and not those of products."""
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
    in_incident: tuple[int, int] | None = None
    """The counts that it has added to its incident's."""
    copied: int | None = None
    """The checksum of the text that `copies` counts."""


class AlertOverview(msgspec.Struct, array_like=True):
    """Counts of the open alerts, so that /metrics need not read each one."""

    waking: dict[Kind, int] = {}
    """How many are open, should wake someone, and are neither acknowledged nor muted."""
    shown: list[str] = []
    """The ids of the newest of those, incidents first."""
    in_incidents: int = 0


OPEN_ALERTS = Table(AlertKeys.OPEN_ALERT, OpenAlert)
OVERVIEW = Table(AlertKeys.OVERVIEW, AlertOverview)
"""Its one entry has an empty name."""
_SERIAL = StoredInteger(AlertKeys.ALERT_SERIAL)


class OpenAlerts:
    """All the open alerts. It creates, revises and resolves them, and collects their records."""

    def __init__(self, state: State, stored: Iterable[OpenAlert], revise_every: int) -> None:
        self.complaints = Complaints(state)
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
        self._records: list[Alert] = []
        for open_alert in sorted(stored, key=_age):
            self.add(open_alert)
        self._changed.clear()

    def about(self, subject: str) -> list[OpenAlert]:
        """The oldest first."""
        return sorted(found, key=_age) if (found := self._about.get(subject)) else []

    def create(self, subject: str, alert: Alert, review_key: ReviewKey) -> OpenAlert:
        """Gives the alert its id. Fill in the rest, and then `publish` it."""
        serial = _SERIAL.get(self._state) + 1
        _SERIAL.set(self._state, serial)
        identity = hashlib.blake2b(encode((subject, review_key, serial)), digest_size=8)
        alert.id, alert.revision = identity.hexdigest(), -1
        alert.event = alert.event or alert.id
        return self.add(OpenAlert(alert, subject, self.now, self.now))

    def add(self, open_alert: OpenAlert) -> OpenAlert:
        name = open_alert.alert.id
        self.open[name] = open_alert
        self._about.setdefault(open_alert.subject, []).append(open_alert)
        self._quote(open_alert, open_alert.quoted)
        self._changed.add(name)
        if open_alert.stale:
            self._stale.add(name)
        return open_alert

    def note(
        self, open_alert: OpenAlert, review_keys: Iterable[ReviewKey] = (), *, news: bool = True
    ) -> None:
        """It has changed, and these reviews bear it out. It is published again before long."""
        if review_keys := list(review_keys):
            open_alert.review_keys = sorted({*open_alert.review_keys, *review_keys})
            del open_alert.review_keys[:-_MOST_REVIEWS]
        if news:
            open_alert.heard = self.now
        name, open_alert.stale = open_alert.alert.id, True
        self._changed.add(name)
        self._stale.add(name)
        self._next_revision = min(self._next_revision, open_alert.published + self._revise_every)
        incident = self.open.get(open_alert.alert.incident or "")
        if incident and open_alert.in_incident is not None:
            whole, part = incident.signals[0].shown, open_alert.signals[0].shown
            whole.count += part.count - open_alert.in_incident[0]
            whole.total += part.total - open_alert.in_incident[1]
            open_alert.in_incident = part.count, part.total
            self.note(incident, review_keys, news=news)

    def publish(self, open_alert: OpenAlert) -> None:
        alert = open_alert.alert
        # A record of dangers shows its latest. Other alerts keep the quotes that still stand.
        kept = open_alert.quoted if open_alert.signals else []
        quotes = self.complaints.quotes(kept, open_alert.review_keys, alert, _lead_rate(open_alert))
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
        due = set(self._urgent)
        if all_stale or self.now >= self._next_revision:
            times = {name: self.open[name].published + self._revise_every for name in self._stale}
            due |= {name for name, time in times.items() if all_stale or time <= self.now}
            waiting = (time for name, time in times.items() if name not in due)
            self._next_revision = min(waiting, default=self.now + self._revise_every)
        for name in sorted(due):
            self.publish(self.open[name])

    def flush(self) -> list[Alert]:
        """Store what has changed, and hand over the records."""
        self.revise()
        for name in self._changed & self.open.keys():
            OPEN_ALERTS.set(self._state, name, self.open[name])
        self._changed.clear()
        records, self._records = self._records, []
        if records:
            OVERVIEW.set(self._state, "", self._overview())
        return records

    def _overview(self) -> AlertOverview:
        overview = AlertOverview()
        ranked = sorted(self.open.values(), key=lambda one: (bool(one.members), one.opened))
        for open_alert in reversed(ranked):
            alert = open_alert.alert
            overview.in_incidents += bool(alert.incident)
            is_handled = alert.acknowledged or alert.muted_until
            if open_alert.paging and not (alert.incident or alert.follows or is_handled):
                count = overview.waking[alert.kind] = overview.waking.get(alert.kind, 0) + 1
                if count <= MOST_SHOWN:
                    overview.shown.append(alert.id)
        return overview

    def _emit(self, open_alert: OpenAlert) -> None:
        alert = open_alert.alert
        alert.revision += 1
        if open_alert.signals:
            lead = open_alert.signals[0].shown
            observe(alert, lead.count, lead.total)
            expect(alert, lead.usual_count, lead.usual_total, lead.usual_rate)
        alert.at_firing = alert.at_firing or figures_of(alert, alert.timestamp)
        alert.wake = not (open_alert.woke or alert.reason or alert.incident or alert.follows)
        open_alert.woke |= alert.wake
        open_alert.published, open_alert.stale = self.now, False
        self._urgent.discard(alert.id)
        self._stale.discard(alert.id)
        signals = [copy(signal.shown) for signal in open_alert.signals]
        record = msgspec.structs.replace(alert, products=alert.products[:], signals=signals)
        if signals and signals[0].measure == "phrase":
            record.phrase = next((q.text[slice(*q.span)] for q in alert.quotes if q.span), None)
        record.summary, record.summary_zh = headline(record, "en"), headline(record, "zh")
        self._records.append(record)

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


def figures_of(alert: Alert, timestamp: datetime) -> Figures:
    observed = alert.observed_rate, alert.observed_count, alert.observed_total
    return Figures(timestamp, *observed, alert.usual_rate, alert.usual_count, alert.usual_total)


def observe(alert: Alert, count: int, total: int) -> None:
    alert.observed_count, alert.observed_total = count, max(count, total)
    alert.observed_rate = share(count, total)


def expect(alert: Alert, count: int, total: int, rate: float | None = None) -> None:
    alert.usual_count, alert.usual_total = count, max(count, total)
    alert.usual_rate = share(count, total) if rate is None else round(rate, 6)


def share(count: float, total: float) -> float:
    return round(count / max(count, total, 1), 6)


def _lead_rate(open_alert: OpenAlert) -> Rate | None:
    return open_alert.signals[0].rate if open_alert.signals else None
