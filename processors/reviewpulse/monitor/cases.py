"""The alerts that are open, and the events that they publish."""

import hashlib
from collections.abc import Iterable

import msgspec

from reviewpulse.monitor.ballots import moment
from reviewpulse.monitor.book import Entries, State
from reviewpulse.monitor.complaints import Complaints
from reviewpulse.monitor.marks import NAME, moment_of
from reviewpulse.monitor.summaries import summarise
from reviewpulse.monitor.tables import encode
from reviewpulse.records.alert import Alert, Kind, Reason

PREFIX = b"a"
BOARD = b"!board"
MOST_SHOWN = 100
_SERIAL = b"!alerts"
_MOST_MARKS = 30

About = tuple[str | None, str, str]
"""A product, its category and a group."""


class Case(msgspec.Struct, array_like=True, eq=False):
    alert: Alert
    subject: str
    """What its kind of test knows it by."""
    opened: int
    heard: int
    """When it last had news. Both are by the clock, so no date in a review can end an alert."""
    marks: list[bytes] = []
    """The last reviews that bear it out."""
    quoted: list[bytes] = []
    members: int = 0
    """An incident's shifts that are still open."""
    tested: bool = False
    """A shift that its own test raised, and has not ended. An incident may only gather others."""


class Board(msgspec.Struct, array_like=True):
    """Enough for a scrape, which then need not read every case."""

    waking: dict[Kind, int] = {}
    """How many are open and should wake someone."""
    shown: list[str] = []
    """The ids of the newest of those, incidents first."""
    in_incidents: int = 0


decode_case = msgspec.msgpack.Decoder(Case).decode


def shift_subject(product_id: str | None, category: str, group: str) -> str:
    return f"c{group} {category}" if product_id is None else f"p{group} {product_id}"


def word_subject(word: str, scope: str) -> str:
    return f"{word} {scope}"


class Cases:
    def __init__(self, state: State, entries: Entries) -> None:
        """`entries` are the state's that start with PREFIX."""
        self.complaints = Complaints(state)
        self.now = 0
        self.open: dict[str, Case] = {}
        self._state = state
        self._by_subject: dict[tuple[Kind, str], Case] = {}
        self._quoting: dict[bytes, set[str]] = {}
        self._changed: set[str] = set()
        self._revised: dict[str, None] = {}
        self._events: list[Alert] = []
        for case in sorted((decode_case(entry[1]) for entry in entries), key=lambda c: c.opened):
            self._index(case)
            self._quote(case, case.quoted)

    def find(self, kind: Kind, subject: str) -> Case | None:
        return self._by_subject.get((kind, subject))

    def chain(self, case: Case) -> list[Case]:
        """It and the open alerts that stand for it, up to the one that wakes someone."""
        chain = [case]
        while above := self.open.get(case.alert.incident or case.alert.follows or ""):
            chain.append(case := above)
        return chain

    def create(self, kind: Kind, subject: str, about: About, first: bytes, last: bytes) -> Case:
        """Fill in its figures, and then `publish` it."""
        serial = int(self._state.get(_SERIAL) or 0) + 1
        self._state[_SERIAL] = b"%d" % serial
        identity = hashlib.blake2b(encode((kind, subject, last, serial)), digest_size=8)
        alert = Alert(
            id=identity.hexdigest(),
            revision=-1,
            kind=kind,
            product_id=about[0],
            category=about[1],
            group=about[2],
            timestamp=moment_of(last),
            since=moment_of(first),
        )
        case = Case(alert, subject, self.now, self.now)
        self._index(case)
        return case

    def note(self, case: Case, marks: Iterable[bytes] = (), *, news: bool = True) -> None:
        """It has changed, and these reviews bear it out."""
        if marks := [mark[:NAME] for mark in marks]:
            case.marks = sorted({*case.marks, *marks})[-_MOST_MARKS:]
        if news:
            case.heard = self.now
        self._changed.add(case.alert.id)

    def publish(self, case: Case) -> None:
        alert = case.alert
        quotes = self.complaints.quotes(reversed(case.marks), alert)
        alert.quotes = list(quotes.values())
        self._quote(case, list(quotes))
        self._emit(alert)
        self._changed.add(alert.id)

    def unquote(self, mark: bytes) -> None:
        """The alerts that quote this review are published again without it."""
        self._revised.update(dict.fromkeys(sorted(self._quoting.get(mark[:NAME], ()))))

    def resolve(self, case: Case, reason: Reason, time: int) -> None:
        alert = case.alert
        self._quote(case, [])
        del self.open[alert.id], self._by_subject[alert.kind, case.subject]
        if self._state.get(PREFIX + alert.key()):
            del self._state[PREFIX + alert.key()]
        alert.state, alert.reason, alert.quotes = "resolved", reason, []
        alert.timestamp = max(alert.timestamp, moment(time - time % 1000))
        self._emit(alert)

    def revise(self) -> None:
        for name in list(self._revised):
            if case := self.open.get(name):
                self.publish(case)
        self._revised.clear()

    def flush(self) -> list[Alert]:
        """Store what has changed, and hand over the events."""
        self.revise()
        for name in self._changed & self.open.keys():
            self._state[PREFIX + name.encode()] = encode(self.open[name])
        self._changed.clear()
        events, self._events = self._events, []
        if events:
            self._state[BOARD] = encode(self._board())
        return events

    def _board(self) -> Board:
        board = Board()
        newest = [case.alert for case in reversed(self.open.values())]
        for alert in sorted(newest, key=lambda alert: not alert.product_count):
            board.in_incidents += bool(alert.incident)
            if alert.incident or alert.follows:
                continue
            count = board.waking[alert.kind] = board.waking.get(alert.kind, 0) + 1
            if count <= MOST_SHOWN:
                board.shown.append(alert.id)
        return board

    def _emit(self, alert: Alert) -> None:
        alert.revision += 1
        alert.summary = summarise(alert)
        self._revised.pop(alert.id, None)
        self._events.append(msgspec.structs.replace(alert, products=alert.products[:]))

    def _index(self, case: Case) -> None:
        self.open[case.alert.id] = self._by_subject[case.alert.kind, case.subject] = case

    def _quote(self, case: Case, marks: list[bytes]) -> None:
        for mark in case.quoted:
            names = self._quoting.get(mark, set())
            names.discard(case.alert.id)
            if not names:
                self._quoting.pop(mark, None)
        case.quoted = marks
        for mark in marks:
            self._quoting.setdefault(mark, set()).add(case.alert.id)


def observe(alert: Alert, count: int, total: int) -> None:
    alert.observed_count, alert.observed_total = count, max(count, total)
    alert.observed_rate = share(count, total)


def expect(alert: Alert, count: int, total: int, rate: float | None = None) -> None:
    alert.usual_count, alert.usual_total = count, max(count, total)
    alert.usual_rate = share(count, total) if rate is None else round(rate, 6)


def share(count: float, total: float) -> float:
    return round(count / max(count, total, 1), 6)
