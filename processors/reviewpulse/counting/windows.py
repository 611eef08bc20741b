"""The running totals of every product and category, window by window."""

import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

import msgspec

from reviewpulse.counting.tallies import ReviewTally, Tallies, Tally, add_tallies, add_vote
from reviewpulse.counting.versions import UNIT, ReviewVersion
from reviewpulse.epoch import moment
from reviewpulse.records.aggregate import Aggregate, Counts, Scope
from reviewpulse.state.base import CommittedState, Entries, State
from reviewpulse.state.expiring import ExpiringState
from reviewpulse.state.keys import WindowKeys
from reviewpulse.state.tables import Table, encode

Entry = TypeVar("Entry")
Place = tuple[Scope, str, int]
"""A scope, a product id or category, and the start of a window."""

_WINDOW = struct.Struct(">Q")
_BEFORE_ALL_TIME = 1 << 62
_PLACES = 10_000
_NO_REVIEWS = ReviewTally()

_moment = lru_cache(maxsize=4096)(moment)


_TOTALS: dict[Scope, Table[Tallies]] = {
    "product": Table(WindowKeys.PRODUCT, Tallies),
    "category": Table(WindowKeys.CATEGORY, Tallies),
}
_COUNTS: dict[Scope, Table[ReviewTally]] = {
    "product": Table(WindowKeys.PRODUCT_COUNTS, ReviewTally),
    "category": Table(WindowKeys.CATEGORY_COUNTS, ReviewTally),
}


class WindowChange(msgspec.Struct, array_like=True, gc=False):
    """What to add to the tallies of one place. Withdrawn votes are negative."""

    scope: Scope
    subject: str
    window: int
    tallies: Tallies
    reviews: ReviewTally = msgspec.field(default_factory=ReviewTally)

    def count(self, version: ReviewVersion, times: int) -> None:
        for group, intensity in version.votes.items():
            add_vote(self.tallies, group, intensity, times)
        if version.counted:
            self.reviews.count(version, times)

    def without_zeros(self) -> "WindowChange | None":
        self.tallies = {group: tally for group, tally in self.tallies.items() if tally != Tally()}
        return self if self.tallies or self.reviews != _NO_REVIEWS else None


class Updates(NamedTuple):
    """The new value of each record that some changes touch."""

    aggregates: list[Aggregate]
    counts: list[Counts]


def _name(subject: str, window: int) -> bytes:
    """Names sort by time, so that recent windows are one range of keys."""
    return _WINDOW.pack(window + _BEFORE_ALL_TIME) + subject.encode()


def _place(key: bytes) -> Place:
    for scope in _TOTALS:
        if name := _TOTALS[scope].name_in(key) or _COUNTS[scope].name_in(key):
            (window,) = _WINDOW.unpack_from(name)
            return scope, name[_WINDOW.size :].decode(), window - _BEFORE_ALL_TIME
    raise ValueError(f"{key!r} is not the key of a window")


def category_totals(states: Iterable[CommittedState], start: int, stop: int) -> dict[str, Tallies]:
    """Each category's votes in the windows that begin from `start` and before `stop`."""
    totals: dict[str, Tallies] = {}
    for category, tallies in _categories(_TOTALS["category"], states, start, stop):
        add_tallies(totals.setdefault(category, {}), tallies)
    return totals


def category_counts(
    states: Iterable[CommittedState], start: int, stop: int
) -> dict[str, ReviewTally]:
    """Each category's reviews in the same windows."""
    totals: dict[str, ReviewTally] = {}
    for category, tally in _categories(_COUNTS["category"], states, start, stop):
        totals.setdefault(category, ReviewTally()).add(tally)
    return totals


def _categories(
    table: Table[Entry], states: Iterable[CommittedState], start: int, stop: int
) -> Iterator[tuple[str, Entry]]:
    for state in states:
        for key, value in state.scan(table.key(_name("", start)), table.key(_name("", stop))):
            yield _place(key)[1], table.decode(value)


def _decoded(tables: dict[Scope, Table[Entry]], entries: Entries) -> Iterator[tuple[Place, Entry]]:
    for key, value in entries:
        scope, _, _ = place = _place(key)
        if key.startswith(tables[scope].prefix):
            yield place, tables[scope].decode(value)


class Windows(ExpiringState):
    """Adds the ledger's changes to the stored totals, and gives their new values."""

    def __init__(self, state: State, length: int) -> None:
        super().__init__(state)
        self._length = length

    def apply(self, changes: Iterable[WindowChange]) -> Updates:
        merged: dict[Place, WindowChange] = {}
        for change in changes:
            if change.window <= self.closed:
                self.too_late += 1
            else:
                place = change.scope, change.subject, change.window
                if (held := merged.setdefault(place, change)) is not change:
                    add_tallies(held.tallies, change.tallies)
                    held.reviews.add(change.reviews)

        updates, state = Updates([], []), self.state
        for place, moved in merged.items():
            name = _name(moved.subject, moved.window)
            # Most places are new, and then the change is the total.
            if tallies := moved.tallies:
                table = _TOTALS[moved.scope]
                if stored := state.get(key := table.prefix + name):
                    add_tallies(tallies := table.decode(stored), moved.tallies)
                state[key] = encode(tallies)
                updates.aggregates.extend(self._aggregates(place, moved.tallies, tallies))
            if (tally := moved.reviews) != _NO_REVIEWS:
                counts = _COUNTS[moved.scope]
                if stored := state.get(key := counts.prefix + name):
                    (tally := counts.decode(stored)).add(moved.reviews)
                state[key] = encode(tally)
                updates.counts.append(self._counts(place, tally))
        return updates

    def aggregates_in(self, entries: Entries) -> Iterator[Aggregate]:
        for place, tallies in _decoded(_TOTALS, entries):
            yield from self._aggregates(place, sorted(tallies), tallies)

    def counts_in(self, entries: Entries) -> Iterator[Counts]:
        return (self._counts(place, tally) for place, tally in _decoded(_COUNTS, entries))

    def _counts(self, place: Place, tally: ReviewTally) -> Counts:
        scope, subject, window = place
        return Counts(
            schema=1,
            scope=scope,
            product_id=subject if scope == "product" else None,
            category=None if scope == "product" else subject,
            window_start=_moment(window),
            window_end=_moment(window + self._length),
            reviews=tally.reviews,
            rated=tally.rated,
            mean_rating=tally.mean_rating,
            ratings=dict(sorted(tally.ratings.items())),
            problems=dict(sorted(tally.problems.items())),
        )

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
