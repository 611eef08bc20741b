"""How often, and when last, each word has been used in a category's complaints."""

import zlib
from functools import lru_cache
from math import comb, log

import msgspec

from reviewpulse.alerts.review_keys import NAME

LEAST_USES = 6
MOST_USUAL = 0.005
_PLACE = 5
USE = _PLACE + NAME
"""A use is the category's count of reviews at the time, and the review's mark."""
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


def use_at(place: int, review_key: bytes) -> bytes:
    return place.to_bytes(_PLACE) + review_key[:NAME]


class WordPage(msgspec.Struct, array_like=True, gc=False):
    seen: int = 0
    earlier: dict[str, int] = {}
    """Each word's uses that are not in `uses`."""
    uses: dict[str, bytes] = {}
    starts: dict[str, int] = {}
    """For a word that has emerged, the place since which it is counted."""

    def last_uses(self, word: str) -> list[tuple[int, bytes]]:
        uses = self.uses.get(word, b"")
        return [
            (int.from_bytes(uses[at : at + _PLACE]), uses[at + _PLACE : at + USE])
            for at in range(0, len(uses), USE)
        ]

    def remove(self, word: str, review_key: bytes) -> None:
        kept = [use for use in self.last_uses(word) if use[1] != review_key[:NAME]]
        if len(kept) * USE < len(self.uses.get(word, b"")):
            self.uses[word] = b"".join(use_at(*use) for use in kept)
        elif 0 < self.earlier.get(word, 0) < _FAMILIAR:
            self.earlier[word] -= 1

    def restart(self, word: str, count: int) -> None:
        """Count it from where it emerged, so that it is not news twice."""
        self.starts[word] = self.last_uses(word)[-count][0] - 1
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
                del self.earlier[word]
                self.uses.pop(word, None)
                self.starts.pop(word, None)

    def rise(self, word: str, start: int, now: int) -> tuple[float, int]:
        """How unlikely it is that so many of the word's uses are the newest, and how many are."""
        uses, best = self.uses[word], (0.0, 0)
        reviews, total = now - max(start, self.starts.get(word, 0)), self.count(word)
        for count in range(LEAST_USES, len(uses) // USE + 1):
            span = now - int.from_bytes(uses[-count * USE : -count * USE + _PLACE]) + 1
            history, earlier = reviews - span, total - count
            # A span is too short only if the category's count has expired before its words.
            if span < count or history < max(_LEAST_HISTORY, span):
                break
            if count == LEAST_USES and span * total > 2 * reviews:
                break
            if earlier <= MOST_USUAL * history and (
                count * history >= _LEAST_GROWTH * earlier * span
            ):
                best = max(best, (count * log(reviews / span) - log(comb(total, count)), count))
        return best

    def count(self, word: str) -> int:
        return self.earlier[word] + len(self.uses.get(word, b"")) // USE
