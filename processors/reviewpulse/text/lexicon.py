"""Look up many words at once. A dict costs ten times as much, mostly in cache misses."""

from collections.abc import Sequence

import numpy as np

from reviewpulse.arrays import Ints, bounds_of
from reviewpulse.jit import kernel

MISSING = -1


class Lexicon:
    """Words are told apart by 64-bit digests, so two meet by chance once in 10**14 look-ups."""

    def __init__(self, words: Sequence[str]) -> None:
        self._slots = np.full((1 << (2 * len(words)).bit_length(), 2), MISSING)
        _probe(self._slots, digest_words(words), True)

    def find(self, digests: Ints) -> Ints:
        """Each word's index among the lexicon's words, or MISSING."""
        return _probe(self._slots, digests, False)


def code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64)


def digest_words(words: Sequence[str]) -> Ints:
    bounds = bounds_of(np.fromiter(map(len, words), np.int64, len(words)))
    return digest_spans(code_points("".join(words)), bounds[:-1], bounds[1:])


@kernel
def digest_spans(codes: Ints, starts: Ints, ends: Ints) -> Ints:
    digests = np.empty(len(starts), np.int64)
    for word in range(len(starts)):
        digest = np.uint64(1)
        for position in range(starts[word], ends[word]):
            digest = (digest + np.uint64(codes[position])) * np.uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> np.uint64(29)
        digests[word] = digest
    return digests


@kernel
def _probe(slots: Ints, digests: Ints, insert: bool) -> Ints:
    """`slots` is an open-addressed table of digest and index."""
    found = np.empty(len(digests), np.int64)
    for word in range(len(digests)):
        slot = digests[word] & (len(slots) - 1)
        while slots[slot, 1] != MISSING and slots[slot, 0] != digests[word]:
            slot = (slot + 1) & (len(slots) - 1)
        if insert:
            slots[slot, 0], slots[slot, 1] = digests[word], word
        found[word] = slots[slot, 1]
    return found
