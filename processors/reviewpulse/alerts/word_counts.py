"""How often, and when last, each word has been used in a category's complaints."""

import zlib
from functools import lru_cache
from math import comb, log
from typing import NamedTuple

import msgspec

from reviewpulse.alerts.review_keys import SIZE, ReviewKey

LEAST_USES = 6
MOST_USUAL = 0.005
_PLACE = 5
USE = _PLACE + SIZE
"""A use is the category's count of reviews at the time, and the review's key."""
KEPT = 16 * USE
_LEAST_HISTORY = 100
"""Reviews. Before so many, every word is new."""
_LEAST_GROWTH = 10
_FAMILIAR = 1 << 31
_PAGES = 512
_MOST_ON_A_PAGE = 64


@lru_cache(maxsize=1 << 15)
def page_of(word: str) -> str:
    """Words share entries, so that a large batch writes few and a single review writes little."""
    return f"{zlib.crc32(word.encode()) % _PAGES} "


def use_at(place: int, review_key: ReviewKey) -> bytes:
    return place.to_bytes(_PLACE) + review_key


def span_of(uses: bytes, count: int, now: int) -> int:
    """How many reviews a word's last uses are spread over."""
    return now - int.from_bytes(uses[-count * USE : -count * USE + _PLACE]) + 1


class WordUse(NamedTuple):
    """One review that used a word, and how many reviews its category had by then."""

    place: int
    review_key: ReviewKey


class WordRise(NamedTuple):
    """How unlikely it is that a word's last uses came so close together, and how many they are."""

    surprise: float
    uses: int
    word: str


class WordPage(msgspec.Struct, array_like=True, gc=False):
    """The counts and last uses of the words that share one state entry."""

    seen: int = 0
    earlier: dict[str, int] = {}
    """Each word's uses that are not in `uses`."""
    uses: dict[str, bytes] = {}
    starts: dict[str, int] = {}
    """For a word that has emerged, the place since which it is counted."""

    def last_uses(self, word: str) -> list[WordUse]:
        uses = self.uses.get(word, b"")
        return [
            WordUse(int.from_bytes(uses[at : at + _PLACE]), uses[at + _PLACE : at + USE])
            for at in range(0, len(uses), USE)
        ]

    def remove(self, word: str, review_key: ReviewKey) -> None:
        kept = [use for use in self.last_uses(word) if use.review_key != review_key]
        if len(kept) * USE < len(self.uses.get(word, b"")):
            self.uses[word] = b"".join(use_at(*use) for use in kept)
        elif 0 < self.earlier.get(word, 0) < _FAMILIAR:
            self.earlier[word] -= 1
        if word in self.earlier and not self.count(word):
            self._forget(word)

    def restart(self, word: str, count: int) -> None:
        """Count it from where it emerged, so that it is not news twice."""
        self.starts[word] = self.last_uses(word)[-count].place - 1
        self.earlier[word] = count
        del self.uses[word]

    def mark_common(self, word: str) -> None:
        """A word that has once been common is never new again, so it need not be counted."""
        self.earlier[word] = _FAMILIAR
        self.uses.pop(word, None)

    def make_room(self) -> None:
        """Forget the rarest words, and of those the oldest."""
        if len(self.earlier) >= _MOST_ON_A_PAGE:
            ranked = sorted(self.earlier, key=self.count)
            for word in ranked[: _MOST_ON_A_PAGE // 4]:
                self._forget(word)

    def rise(self, word: str, start: int, now: int) -> WordRise:
        """The most surprising run of the word's newest uses."""
        uses, best = self.uses[word], (0.0, 0)
        reviews, total = now - max(start, self.starts.get(word, 0)), self.count(word)
        for count in range(LEAST_USES, len(uses) // USE + 1):
            span = span_of(uses, count, now)
            history, earlier = reviews - span, total - count
            # A span is too short only if the category's count has expired before its words.
            if span < count or history < max(_LEAST_HISTORY, span):
                break
            if earlier <= MOST_USUAL * history and (
                count * history >= _LEAST_GROWTH * earlier * span
            ):
                best = max(best, (count * log(reviews / span) - log(comb(total, count)), count))
        return WordRise(*best, word)

    def count(self, word: str) -> int:
        return self.earlier[word] + len(self.uses.get(word, b"")) // USE

    def _forget(self, word: str) -> None:
        del self.earlier[word]
        self.uses.pop(word, None)
        self.starts.pop(word, None)
