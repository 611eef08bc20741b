"""The running totals of every product and category, window by window."""

import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from reviewpulse.counting.versions import UNIT
from reviewpulse.epoch import moment
from reviewpulse.records.aggregate import Aggregate, Scope
from reviewpulse.state.base import CommittedState, Entries, State
from reviewpulse.state.expiring import ExpiringState
from reviewpulse.state.keys import WindowKeys
from reviewpulse.state.tables import Table

Place = tuple[Scope, str, int]
"""A scope, a product id or category, and the start of a window."""

_WINDOW = struct.Struct(">Q")
_BEFORE_ALL_TIME = 1 << 62
_PLACES = 10_000

_moment = lru_cache(maxsize=4096)(moment)


class Tally(msgspec.Struct, array_like=True, gc=False):
    """The votes on one aspect group."""

    positive: int = 0
    neutral: int = 0
    negative: int = 0
    intensity: int = 0
    """Their sum, in units."""

    @property
    def votes(self) -> int:
        return self.positive + self.neutral + self.negative


Tallies = dict[str, Tally]
"""By group."""

_TOTALS: dict[Scope, Table[Tallies]] = {
    "product": Table(WindowKeys.PRODUCT, Tallies),
    "category": Table(WindowKeys.CATEGORY, Tallies),
}


class WindowChange(msgspec.Struct, array_like=True, gc=False):
    """What to add to the tallies of one place. Withdrawn votes are negative."""

    scope: Scope
    subject: str
    window: int
    tallies: Tallies


def add_vote(tallies: Tallies, group: str, intensity: int, times: int) -> None:
    tally = tallies.get(group) or tallies.setdefault(group, Tally())
    if intensity > 0:
        tally.positive += times
    elif intensity < 0:
        tally.negative += times
    else:
        tally.neutral += times
    tally.intensity += intensity * times


def add_tallies(tallies: Tallies, more: Tallies) -> None:
    for group, extra in more.items():
        if held := tallies.get(group):
            extra = Tally(
                held.positive + extra.positive,
                held.neutral + extra.neutral,
                held.negative + extra.negative,
                held.intensity + extra.intensity,
            )
        tallies[group] = extra


def _name(subject: str, window: int) -> bytes:
    """Names sort by time, so that recent windows are one range of keys."""
    return _WINDOW.pack(window + _BEFORE_ALL_TIME) + subject.encode()


def _place(key: bytes) -> Place:
    for scope, table in _TOTALS.items():
        if name := table.name_in(key):
            (window,) = _WINDOW.unpack_from(name)
            return scope, name[_WINDOW.size :].decode(), window - _BEFORE_ALL_TIME
    raise ValueError(f"{key!r} is not the key of a window")


def category_totals(states: Iterable[CommittedState], start: int, stop: int) -> dict[str, Tallies]:
    """Each category's votes in the windows that begin from `start` and before `stop`."""
    table, totals = _TOTALS["category"], dict[str, Tallies]()
    for state in states:
        for key, value in state.scan(table.key(_name("", start)), table.key(_name("", stop))):
            _, category, _ = _place(key)
            add_tallies(totals.setdefault(category, {}), table.decode(value))
    return totals


class Windows(ExpiringState):
    """Adds the ledger's changes to the stored totals, and gives the new aggregates."""

    def __init__(self, state: State, length: int) -> None:
        super().__init__(state)
        self._length = length

    def apply(self, changes: Iterable[WindowChange]) -> list[Aggregate]:
        """Returns the new value of each aggregate that the changes touch."""
        merged: dict[Place, Tallies] = {}
        for change in changes:
            if change.window <= self.closed:
                self.too_late += 1
            else:
                place = change.scope, change.subject, change.window
                if (held := merged.setdefault(place, change.tallies)) is not change.tallies:
                    add_tallies(held, change.tallies)

        aggregates: list[Aggregate] = []
        for place, moved in merged.items():
            scope, subject, window = place
            table, name = _TOTALS[scope], _name(subject, window)
            if tallies := table.get(self.state, name):
                add_tallies(tallies, moved)
            else:
                tallies = moved
            table.set(self.state, name, tallies)
            aggregates += self._aggregates(place, moved, tallies)
        return aggregates

    def read(self, entries: Entries) -> Iterator[Aggregate]:
        """The aggregates that these state entries hold."""
        for key, value in entries:
            scope, _, _ = place = _place(key)
            tallies = _TOTALS[scope].decode(value)
            yield from self._aggregates(place, sorted(tallies), tallies)

    def _aggregates(self, place: Place, groups: Iterable[str], tallies: Tallies) -> list[Aggregate]:
        scope, subject, window = place
        product_id, category = (subject, None) if scope == "product" else (None, subject)
        start, end = _moment(window), _moment(window + self._length)
        aggregates = []
        for group in groups:
            tally = tallies[group]
            # Rounding to a whole number is several times as fast as rounding to four places.
            mean = round(tally.intensity * _PLACES / (UNIT * (tally.votes or 1)))
            aggregates.append(
                Aggregate(
                    schema=1,
                    scope=scope,
                    product_id=product_id,
                    category=category,
                    group=group,
                    window_start=start,
                    window_end=end,
                    positive=tally.positive,
                    neutral=tally.neutral,
                    negative=tally.negative,
                    mean_intensity=mean / _PLACES,
                )
            )
        return aggregates

    def _reach(self, key: bytes, value: bytes) -> tuple[int, list[int]]:
        _, _, window = _place(key)
        return window, [window]
