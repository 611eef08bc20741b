"""The reviews of one product, in order of event time, in bounded space.

The newest are kept one by one: each trait has a row of bits, in which bit n is the nth review.
So any rate, within any attribute and since any review, is an AND and a count of bits. Older
reviews are kept only as counts. A late review goes where it belongs, so a test depends on the
reviews and not on their arrival.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from reviewpulse.alerts.gates import Gate
from reviewpulse.alerts.review_keys import SIZE, TIME, ReviewKey, Second, time_of
from reviewpulse.alerts.traits import (
    ALL,
    ATTRIBUTE,
    RATED,
    READ,
    READING,
    Rate,
    SeenReview,
    known_rate,
    rates_among,
)
from reviewpulse.epoch import DAY

MOST_REVIEWS = 2048
_SETTLED_AT_ONCE = 256
_SPARE = 4
"""A row grows by so many bytes more than it needs."""
_MOST_ROWS = {READING: 3, ATTRIBUTE: 128}
_HALF_LIFE = 60 * DAY
_AFTER_ANY_KEY = b"\xff" * SIZE
OLDER_READINGS = "-"

Bits = int
"""A set of a history's reviews."""


class Sample(NamedTuple):
    """The reviews that a rate is taken over, those that it counts, and the older ones' counts."""

    hits: Bits
    among: Bits
    earlier_hits: float = 0
    earlier_total: float = 0

    def since(self, start: int) -> tuple[int, int]:
        return (self.hits >> start).bit_count(), (self.among >> start).bit_count()

    def before(self, start: int) -> tuple[float, float]:
        return self.within(first(start)).totals()

    def totals(self) -> tuple[float, float]:
        hits, among, earlier_hits, earlier_total = self
        return earlier_hits + hits.bit_count(), earlier_total + among.bit_count()

    def within(self, reviews: Bits) -> "Sample":
        hits, among, earlier_hits, earlier_total = self
        return Sample(hits & reviews, among & reviews, earlier_hits, earlier_total)


class Restart(msgspec.Struct, array_like=True, gc=False):
    """The counts that stand for one rate's reviews up to the end of an event."""

    until: Second
    hits: float
    total: float


class History(msgspec.Struct, array_like=True, gc=False):
    """The traits of one product's or category's reviews."""

    keys: bytearray = msgspec.field(default_factory=bytearray)
    rows: dict[str, bytearray] = {}
    earlier: dict[str, dict[str, float]] = {}
    """For each reading, the older reviews with each trait."""
    restarts: dict[str, dict[str, Restart]] = {}
    """By reading and rate."""
    floor: Second = b""
    """A rise can begin only after it."""
    faded: int | None = None
    """When `earlier` was last halved. None while every review is kept."""
    added: int = 0
    """How many reviews it has had."""
    gates: dict[str, Gate] = {}
    """By a rate's name and its segment, joined."""

    def __len__(self) -> int:
        return len(self.keys) // SIZE

    def __bool__(self) -> bool:
        return True

    def bits(self, trait: str) -> Bits:
        return int.from_bytes(self.rows.get(trait, b""), "little")

    def count_last(self, reviews: int, trait: str, segment: str) -> int:
        """How many of the last reviews have the trait, within the segment if there is one."""
        start = max(0, len(self.keys) // SIZE - reviews)
        bits = int.from_bytes(self.rows[trait][start >> 3 :], "little")
        if segment:
            bits &= int.from_bytes(self.rows.get(segment, b"")[start >> 3 :], "little")
        return (bits >> (start & 7)).bit_count()

    def key_at(self, place: int) -> ReviewKey:
        return bytes(self.keys[place * SIZE : (place + 1) * SIZE])

    def keys_of(self, reviews: Bits, most: int) -> list[ReviewKey]:
        """The newest of them, oldest first."""
        keys = [self.key_at(at) for at, _ in zip(newest(reviews), range(most), strict=False)]
        return keys[::-1]

    def bits_of(self, keys: Iterable[ReviewKey]) -> Bits:
        return sum({1 << place for key in keys if (place := self.place_of(key)) is not None})

    def place_of(self, key: ReviewKey) -> int | None:
        return next((at for at in self._places(key) if self._has(ALL, at)), None)

    def start_of(self, second: Second) -> int:
        """The place of the first review at or after that time."""
        return self._search(second)

    def end_of(self, second: Second) -> int:
        """The place of the first review after that time."""
        return self._search(second + _AFTER_ANY_KEY) if second else 0

    def add(self, review: SeenReview) -> int | None:
        """Returns its place, or None if it is older than those that are kept one by one."""
        key, keys, place = review.key, self.keys, None
        if len(keys) >= MOST_REVIEWS * SIZE:
            self._settle()
        if review.is_edit:
            place = next((at for at in self._places(key) if not self._has(ALL, at)), None)
        if place is None:
            if key[:TIME] >= keys[-SIZE : TIME - SIZE]:
                place = len(keys) // SIZE
            elif key[:TIME] < keys[:TIME] and self.faded is not None:
                if not review.is_edit:
                    self._count_earlier(review.reading, dict.fromkeys(review.traits, 1))
                return None
            else:
                self._make_room(place := self.end_of(key[:TIME]))
            keys[place * SIZE : place * SIZE] = key
            self.added += 1
        index, bit, rows = place >> 3, 1 << (place & 7), self.rows
        for trait in review.traits:
            row = rows.get(trait) or self._new_row(trait)
            if len(row) <= index:
                row += bytes(index + _SPARE - len(row))
            row[index] |= bit
        return place

    def remove(self, key: ReviewKey) -> bool:
        """Its place stays empty, for an edit to fill. False if it is not kept one by one."""
        place = self.place_of(key)
        if place is not None:
            for trait in [trait for trait in self.rows if self._has(trait, place)]:
                self.rows[trait][place >> 3] ^= 1 << (place & 7)
                if not any(self.rows[trait]):
                    del self.rows[trait]
        return place is not None

    def sample(self, rate: Rate, reading: str, segment: str = "") -> Sample:
        """Of the reviews that were read alike. Ratings do not depend on the reading."""
        among = self.bits(rate.among)
        if rate.among != RATED:
            among &= self.bits(READING + reading)
        hits = total = 0.0
        if segment:
            among &= self.bits(segment)
        elif restart := self.restarts.get(_scope(rate, reading), {}).get(rate.name):
            among &= ~first(self.end_of(restart.until))
            hits, total = restart.hits, restart.total
        elif self.earlier:
            readings = self.earlier if rate.among == RATED else [reading]
            hits, total = self._earlier(rate.counted, readings), self._earlier(rate.among, readings)
        return Sample(self.bits(rate.counted) & among, among, hits, total)

    def votes(self) -> dict[str, Sample]:
        """Each group's negative votes among its votes, under all readings."""
        return {
            rate.group or "": Sample(
                self.bits(rate.counted),
                self.bits(rate.among),
                self._earlier(rate.counted, self.earlier),
                self._earlier(rate.among, self.earlier),
            )
            for rate in rates_among(self.rows)
            if rate.measure == "votes"
        }

    def read_otherwise(self, trait: str, reading: str) -> float:
        """How many reviews with this trait had another reading."""
        kept = self.bits(trait) & self.bits(READ) & ~self.bits(READING + reading)
        return kept.bit_count() + self._earlier(trait, self.earlier.keys() - {reading})

    def restart(self, rate: Rate, reading: str, restart: Restart) -> None:
        self.restarts.setdefault(_scope(rate, reading), {})[rate.name] = restart
        self.gates.clear()

    def _earlier(self, trait: str, readings: Iterable[str]) -> float:
        return sum(self.earlier.get(reading, {}).get(trait, 0) for reading in readings)

    def _search(self, start: bytes) -> int:
        """Keys are in order of their seconds alone, so `start` must not part those of a second."""
        keys = self.keys
        return bisect_left(
            range(0, len(keys), SIZE), start, key=lambda at: bytes(keys[at : at + SIZE])
        )

    def _has(self, trait: str, place: int) -> bool:
        row = self.rows.get(trait, b"")
        return place >> 3 < len(row) and bool(row[place >> 3] >> (place & 7) & 1)

    def _places(self, key: ReviewKey) -> Iterator[int]:
        at = -1
        while (at := self.keys.find(key, at + 1)) >= 0:
            if at % SIZE == 0:
                yield at // SIZE

    def _new_row(self, trait: str) -> bytearray:
        """Past a limit, the oldest reading or the rarest attribute value makes room."""
        if (prefix := trait[:2]) not in _MOST_ROWS:
            return self.rows.setdefault(trait, bytearray())
        rivals = [name for name in self.rows if name[:2] == prefix]
        if len(rivals) >= _MOST_ROWS[prefix]:
            if prefix == READING:
                dropped = min(rivals, key=self.bits)
            else:
                recent = max(0, len(self) - 32)
                counts = {name: self.bits(name) for name in rivals}
                dropped = min(
                    rivals, key=lambda n: (counts[n] >> recent > 0, counts[n].bit_count())
                )
            del self.rows[dropped]
        if prefix == READING:
            self.gates.clear()
            for reading in [*self.earlier, *self.restarts]:
                if reading != OLDER_READINGS and READING + reading not in (*self.rows, trait):
                    self._count_earlier(OLDER_READINGS, self.earlier.pop(reading, {}))
                    self.restarts.pop(reading, None)
        return self.rows.setdefault(trait, bytearray())

    def _make_room(self, place: int) -> None:
        """Move the reviews from this place on by one."""
        index, kept = place >> 3, first(place & 7)
        for row in self.rows.values():
            if len(row) > index and (bits := int.from_bytes(row[index:], "little")):
                bits = bits & kept | (bits & ~kept) << 1
                row[index:] = bits.to_bytes((bits.bit_length() + 7) // 8, "little")

    def _count_earlier(self, reading: str, more: dict[str, float]) -> None:
        for trait, count in more.items():
            if count and trait[:2] not in _MOST_ROWS:
                counts = self.earlier.setdefault(reading, {})
                counts[trait] = counts.get(trait, 0) + count

    def _settle(self) -> None:
        """Keep only the counts of the oldest reviews."""
        self._fade(time_of(self.key_at(0)))
        oldest = rest = first(_SETTLED_AT_ONCE)
        for reading, restarts in self.restarts.items():
            for name, restart in restarts.items():
                sample = self.sample(known_rate(name), reading)
                restart.hits, restart.total = sample.before(_SETTLED_AT_ONCE)
        rows = {trait: self.bits(trait) & oldest for trait in self.rows}
        parts = {trait[2:]: bits for trait, bits in rows.items() if trait[:2] == READING}
        for bits in parts.values():
            rest &= ~bits
        for reading, part in (parts | {OLDER_READINGS: rest}).items():
            self._count_earlier(reading, {t: (bits & part).bit_count() for t, bits in rows.items()})
        del self.keys[: _SETTLED_AT_ONCE * SIZE]
        shortened = ((trait, row[_SETTLED_AT_ONCE // 8 :]) for trait, row in self.rows.items())
        self.rows = {trait: row for trait, row in shortened if any(row)}
        self.gates = {name: gate for name, gate in self.gates.items() if gate.until > self.added}

    def _fade(self, time: int) -> None:
        """By time, not by count, so that a slow rise in a busy product still shows."""
        if self.faded is not None and time - self.faded <= _HALF_LIFE:
            return
        if self.faded is not None:
            for counts in self.earlier.values():
                counts.update({trait: count / 2 for trait, count in counts.items()})
            for restarts in self.restarts.values():
                for restart in restarts.values():
                    restart.hits, restart.total = restart.hits / 2, restart.total / 2
        self.faded = time


def first(count: int) -> Bits:
    return (1 << count) - 1


def newest(reviews: Bits) -> Iterator[int]:
    """Their places, newest first."""
    while reviews:
        place = reviews.bit_length() - 1
        reviews ^= 1 << place
        yield place


def _scope(rate: Rate, reading: str) -> str:
    return OLDER_READINGS if rate.among == RATED else reading
