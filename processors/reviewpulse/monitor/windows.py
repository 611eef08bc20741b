"""The running totals of every product and category, window by window."""

import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from reviewpulse.monitor.ballots import UNIT, moment
from reviewpulse.monitor.book import Book, Entries, State
from reviewpulse.records.aggregate import Aggregate, Scope

Place = tuple[Scope, str, int]
"""A scope, a product id or category, and the start of a window."""

Tallies = dict[str, list[int]]
"""For each group: the positive, neutral and negative votes, and their summed intensity."""

_HEAD = struct.Struct(">cQ")
_BEFORE_ALL_TIME = 1 << 62

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Tallies).decode
_moment = lru_cache(maxsize=4096)(moment)


class Change(msgspec.Struct, array_like=True, gc=False):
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
        held = tallies.get(group)
        tallies[group] = [a + b for a, b in zip(held, extra, strict=True)] if held else extra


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


class Windows(Book):
    def __init__(self, state: State, length: int) -> None:
        super().__init__(state)
        self._length = length

    def apply(self, changes: Iterable[Change]) -> list[Aggregate]:
        """Returns the new value of each aggregate that the changes touch."""
        merged: dict[Place, Tallies] = {}
        for change in changes:
            if change.window <= self.closed:
                self.too_late += 1
            else:
                place = change.scope, change.subject, change.window
                add_tallies(merged.setdefault(place, {}), change.tallies)

        aggregates: list[Aggregate] = []
        for place, moved in merged.items():
            key = state_key(*place)
            stored = self.state.get(key)
            tallies = _decode(stored) if stored else {}
            add_tallies(tallies, moved)
            self.state[key] = _encode(tallies)
            aggregates += [self._aggregate(place, group, tallies[group]) for group in moved]
        return aggregates

    def read(self, entries: Entries) -> Iterator[Aggregate]:
        """The aggregates that these state entries hold."""
        for key, value in entries:
            place = _place(key)
            for group, tally in sorted(_decode(value).items()):
                yield self._aggregate(place, group, tally)

    def _aggregate(self, place: Place, group: str, tally: list[int]) -> Aggregate:
        scope, subject, window = place
        positive, neutral, negative, intensity = tally
        return Aggregate(
            schema=1,
            scope=scope,
            product_id=subject if scope == "product" else None,
            category=subject if scope == "category" else None,
            group=group,
            window_start=_moment(window),
            window_end=_moment(window + self._length),
            positive=positive,
            neutral=neutral,
            negative=negative,
            mean_intensity=round(intensity / UNIT / (positive + neutral + negative or 1), 4),
        )

    def _reach(self, key: bytes, value: bytes) -> tuple[int, list[int]]:
        window = _place(key)[2]
        return window, [window]
