"""Look up many words at once. A dict costs ten times as much, mostly in cache misses."""

from collections.abc import Sequence

import numpy as np

from reviewpulse.arrays import Ints, bounds_of
from reviewpulse.jit import kernel

MISSING = -1
EMPTY_DIGEST = 1


class Lexicon:
    """Words are told apart by 64-bit digests, so two meet by chance once in 10**14 look-ups."""

    def __init__(self, words: Sequence[str] | Ints) -> None:
        """It takes the words, or their digests."""
        self.slots = np.full((1 << (2 * len(words)).bit_length(), 2), MISSING)
        """An open-addressed table of digest and index."""
        _probe(self.slots, words if isinstance(words, np.ndarray) else digest_words(words), True)

    def find(self, digests: Ints) -> Ints:
        """Each word's index among the lexicon's words, or MISSING."""
        return _probe(self.slots, digests, False)


def code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)


def digest_words(words: Sequence[str]) -> Ints:
    bounds = bounds_of(np.fromiter(map(len, words), np.int64, len(words)))
    return digest_spans(code_points("".join(words)), bounds[:-1], bounds[1:])


@kernel
def extend_digest(digest: int, code: int) -> int:
    """The digest of a word that is one character longer."""
    mixed = (np.uint64(digest) + np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mixed ^ (mixed >> np.uint64(29)))  # type: ignore[return-value]


@kernel
def digest_spans(codes: Ints, starts: Ints, ends: Ints) -> Ints:
    digests = np.empty(len(starts), np.int64)
    for word in range(len(starts)):
        digest = EMPTY_DIGEST
        for position in range(starts[word], ends[word]):
            digest = extend_digest(digest, codes[position])
        digests[word] = digest
    return digests


@kernel
def slot_of(slots: Ints, digest: int) -> int:
    """The slot that holds this digest, or the free one where it would go."""
    slot = digest & (len(slots) - 1)
    while slots[slot, 1] != MISSING and slots[slot, 0] != digest:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _probe(slots: Ints, digests: Ints, insert: bool) -> Ints:
    found = np.empty(len(digests), np.int64)
    for word in range(len(digests)):
        slot = slot_of(slots, digests[word])
        if insert:
            slots[slot, 0], slots[slot, 1] = digests[word], word
        found[word] = slots[slot, 1]
    return found
