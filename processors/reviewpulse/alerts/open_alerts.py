"""The alerts that are open, and the events that they publish."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from reviewpulse.alerts.complaints import Complaints
from reviewpulse.alerts.review_keys import NAME, ReviewKey, moment_of
from reviewpulse.alerts.summaries import summarise
from reviewpulse.epoch import moment
from reviewpulse.records.alert import Alert, Kind, Reason
from reviewpulse.state.base import Entries, State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import StoredInteger, Table, encode

MOST_SHOWN = 100
_MOST_REVIEWS = 30


class About(NamedTuple):
    """What an alert is about. Without a product, it is about the whole category."""

    product_id: str | None
    category: str
    group: str


class OpenAlert(msgspec.Struct, array_like=True, eq=False):
    """An alert that has not resolved, with what is needed to revise and end it."""

    alert: Alert
    subject: str
    """The key of this alert in its detector's table."""
    opened: int
    heard: int
    """When it last had news. Both are by the clock, so no date in a review can end an alert."""
    review_keys: list[ReviewKey] = []
    """The last reviews that bear it out."""
    quoted: list[bytes] = []
    members: int = 0
    """An incident's shifts that are still open."""
    tested: bool = False
    """A shift that its own test raised, and has not ended. An incident may only gather others."""


class AlertOverview(msgspec.Struct, array_like=True):
    """Counts of the open alerts, so that /metrics need not read each one."""

    waking: dict[Kind, int] = {}
    """How many are open and should wake someone."""
    shown: list[str] = []
    """The ids of the newest of those, incidents first."""
    in_incidents: int = 0


OPEN_ALERTS = Table(AlertKeys.OPEN_ALERT, OpenAlert)
OVERVIEW = Table(AlertKeys.OVERVIEW, AlertOverview)
"""Its one entry has an empty name."""
_SERIAL = StoredInteger(AlertKeys.ALERT_SERIAL)


def shift_subject(product_id: str | None, category: str, group: str) -> str:
    return f"c{group} {category}" if product_id is None else f"p{group} {product_id}"


def word_subject(word: str, scope: str) -> str:
    return f"{word} {scope}"


class OpenAlerts:
    """All the open alerts. It creates, revises and resolves them, and collects their events."""

    def __init__(self, state: State, entries: Entries) -> None:
        """`entries` must include all those of OPEN_ALERTS."""
        self.complaints = Complaints(state)
        self.now = 0
        self.open: dict[str, OpenAlert] = {}
        self._state = state
        self._by_subject: dict[tuple[Kind, str], OpenAlert] = {}
        self._quoting: dict[bytes, set[str]] = {}
        self._changed: set[str] = set()
        self._revised: dict[str, None] = {}
        self._events: list[Alert] = []
        for open_alert in sorted(OPEN_ALERTS.values(entries), key=lambda each: each.opened):
            self._index(open_alert)
            self._quote(open_alert, open_alert.quoted)

    def find(self, kind: Kind, subject: str) -> OpenAlert | None:
        return self._by_subject.get((kind, subject))

    def chain(self, open_alert: OpenAlert) -> list[OpenAlert]:
        """It and the open alerts that stand for it, up to the one that wakes someone."""
        chain = [open_alert]
        while above := self.open.get(open_alert.alert.incident or open_alert.alert.follows or ""):
            chain.append(open_alert := above)
        return chain

    def create(
        self, kind: Kind, subject: str, about: About, first: ReviewKey, last: ReviewKey
    ) -> OpenAlert:
        """Fill in its figures, and then `publish` it."""
        serial = _SERIAL.get(self._state) + 1
        _SERIAL.set(self._state, serial)
        identity = hashlib.blake2b(encode((kind, subject, last, serial)), digest_size=8)
        alert = Alert(
            id=identity.hexdigest(),
            revision=-1,
            kind=kind,
            product_id=about.product_id,
            category=about.category,
            group=about.group,
            timestamp=moment_of(last),
            since=moment_of(first),
        )
        open_alert = OpenAlert(alert, subject, self.now, self.now)
        self._index(open_alert)
        return open_alert

    def note(
        self, open_alert: OpenAlert, review_keys: Iterable[ReviewKey] = (), *, news: bool = True
    ) -> None:
        """It has changed, and these reviews bear it out."""
        if review_keys := [review_key[:NAME] for review_key in review_keys]:
            open_alert.review_keys = sorted({*open_alert.review_keys, *review_keys})[
                -_MOST_REVIEWS:
            ]
        if news:
            open_alert.heard = self.now
        self._changed.add(open_alert.alert.id)

    def publish(self, open_alert: OpenAlert) -> None:
        alert = open_alert.alert
        quotes = self.complaints.quotes(reversed(open_alert.review_keys), alert)
        alert.quotes = list(quotes.values())
        self._quote(open_alert, list(quotes))
        self._emit(alert)
        self._changed.add(alert.id)

    def unquote(self, review_key: ReviewKey) -> None:
        """The alerts that quote this review are published again without it."""
        self._revised.update(dict.fromkeys(sorted(self._quoting.get(review_key[:NAME], ()))))

    def resolve(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        alert = open_alert.alert
        self._quote(open_alert, [])
        del self.open[alert.id], self._by_subject[alert.kind, open_alert.subject]
        OPEN_ALERTS.delete(self._state, alert.id)
        alert.state, alert.reason, alert.quotes = "resolved", reason, []
        alert.timestamp = max(alert.timestamp, moment(time - time % 1000))
        self._emit(alert)

    def revise(self) -> None:
        for name in list(self._revised):
            if open_alert := self.open.get(name):
                self.publish(open_alert)
        self._revised.clear()

    def flush(self) -> list[Alert]:
        """Store what has changed, and hand over the events."""
        self.revise()
        for name in self._changed & self.open.keys():
            OPEN_ALERTS.set(self._state, name, self.open[name])
        self._changed.clear()
        events, self._events = self._events, []
        if events:
            OVERVIEW.set(self._state, "", self._overview())
        return events

    def _overview(self) -> AlertOverview:
        overview = AlertOverview()
        newest = [open_alert.alert for open_alert in reversed(self.open.values())]
        for alert in sorted(newest, key=lambda alert: not alert.product_count):
            overview.in_incidents += bool(alert.incident)
            if alert.incident or alert.follows:
                continue
            count = overview.waking[alert.kind] = overview.waking.get(alert.kind, 0) + 1
            if count <= MOST_SHOWN:
                overview.shown.append(alert.id)
        return overview

    def _emit(self, alert: Alert) -> None:
        alert.revision += 1
        alert.summary = summarise(alert)
        alert.wake = not (alert.revision or alert.incident or alert.follows)
        self._revised.pop(alert.id, None)
        self._events.append(msgspec.structs.replace(alert, products=alert.products[:]))

    def _index(self, open_alert: OpenAlert) -> None:
        self.open[open_alert.alert.id] = self._by_subject[
            open_alert.alert.kind, open_alert.subject
        ] = open_alert

    def _quote(self, open_alert: OpenAlert, review_keys: list[ReviewKey]) -> None:
        for review_key in open_alert.quoted:
            names = self._quoting.get(review_key, set())
            names.discard(open_alert.alert.id)
            if not names:
                self._quoting.pop(review_key, None)
        open_alert.quoted = review_keys
        for review_key in review_keys:
            self._quoting.setdefault(review_key, set()).add(open_alert.alert.id)


def observe(alert: Alert, count: int, total: int) -> None:
    alert.observed_count, alert.observed_total = count, max(count, total)
    alert.observed_rate = share(count, total)


def expect(alert: Alert, count: int, total: int, rate: float | None = None) -> None:
    alert.usual_count, alert.usual_total = count, max(count, total)
    alert.usual_rate = share(count, total) if rate is None else round(rate, 6)


def share(count: float, total: float) -> float:
    return round(count / max(count, total, 1), 6)
