"""The running totals of every product and category, window by window."""

import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from reviewpulse.counting.versions import UNIT
from reviewpulse.epoch import moment
from reviewpulse.records.aggregate import Aggregate, Scope
from reviewpulse.state.base import Entries, State
from reviewpulse.state.expiring import ExpiringState

Place = tuple[Scope, str, int]
"""A scope, a product id or category, and the start of a window."""

Tallies = dict[str, list[int]]
"""For each group: the positive, neutral and negative votes, and their summed intensity."""

_HEAD = struct.Struct(">cQ")
_BEFORE_ALL_TIME = 1 << 62
_PLACES = 10_000

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Tallies).decode
_moment = lru_cache(maxsize=4096)(moment)


class WindowChange(msgspec.Struct, array_like=True, gc=False):
    """What to add to the tallies of one place. Withdrawn votes are negative."""

    scope: Scope
    subject: str
    window: int
    tallies: Tallies


def add_vote(tallies: Tallies, group: str, intensity: int, times: int) -> None:
    tally = tallies.setdefault(group, [0, 0, 0, 0])
    tally[0 if intensity > 0 else 2 if intensity < 0 else 1] += times
    tally[3] += intensity * times


def add_tallies(tallies: Tallies, more: Tallies) -> None:
    for group, extra in more.items():
        if held := tallies.get(group):
            extra = [held[0] + extra[0], held[1] + extra[1], held[2] + extra[2], held[3] + extra[3]]
        tallies[group] = extra


def state_key(scope: Scope, subject: str, window: int) -> bytes:
    """Keys sort by scope and then by time, so that recent categories are one range."""
    return _HEAD.pack(scope[0].encode(), window + _BEFORE_ALL_TIME) + subject.encode()


def _place(key: bytes) -> Place:
    initial, window = _HEAD.unpack_from(key)
    scope: Scope = "product" if initial == b"p" else "category"
    return scope, key[_HEAD.size :].decode(), window - _BEFORE_ALL_TIME


def totals_by_subject(entries: Entries) -> dict[str, Tallies]:
    """Add up these state entries over their windows."""
    totals: dict[str, Tallies] = {}
    for key, value in entries:
        add_tallies(totals.setdefault(_place(key)[1], {}), _decode(value))
    return totals


class Windows(ExpiringState):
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
            key = state_key(*place)
            tallies = moved
            if stored := self.state.get(key):
                add_tallies(tallies := _decode(stored), moved)
            self.state[key] = _encode(tallies)
            aggregates += self._aggregates(place, moved, tallies)
        return aggregates

    def read(self, entries: Entries) -> Iterator[Aggregate]:
        """The aggregates that these state entries hold."""
        for key, value in entries:
            tallies = _decode(value)
            yield from self._aggregates(_place(key), sorted(tallies), tallies)

    def _aggregates(self, place: Place, groups: Iterable[str], tallies: Tallies) -> list[Aggregate]:
        scope, subject, window = place
        product_id, category = (subject, None) if scope == "product" else (None, subject)
        start, end = _moment(window), _moment(window + self._length)
        aggregates = []
        for group in groups:
            positive, neutral, negative, intensity = tallies[group]
            # Rounding to a whole number is several times as fast as rounding to four places.
            mean = round(intensity * _PLACES / (UNIT * (positive + neutral + negative or 1)))
            aggregates.append(
                Aggregate(
                    schema=1,
                    scope=scope,
                    product_id=product_id,
                    category=category,
                    group=group,
                    window_start=start,
                    window_end=end,
                    positive=positive,
                    neutral=neutral,
                    negative=negative,
                    mean_intensity=mean / _PLACES,
                )
            )
        return aggregates

    def _reach(self, key: bytes, value: bytes) -> tuple[int, list[int]]:
        window = _place(key)[2]
        return window, [window]
