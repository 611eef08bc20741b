"""Find dictionary terms in stretches of normalised text."""

from collections.abc import Sequence

import numpy as np

from reviewpulse.arrays import Bytes, Ints
from reviewpulse.jit import kernel
from reviewpulse.text.characters import DIGIT, LATIN
from reviewpulse.text.normalise import Normalised

WEAK, FINAL, OWN = 1, 2, 4
"""A WEAK term loses to any other, and an OWN one wins. A FINAL one must end the span."""
_CODE_BITS = 21
_E, _S = ord("e"), ord("s")


class Terms:
    """A trie whose edges are in one open-addressed table."""

    def __init__(self, terms: Sequence[str], traits: Sequence[int] | None = None) -> None:
        edges: dict[int, int] = {}
        term_at = {}
        for index, term in enumerate(terms):
            node = 0
            for character in term:
                node = edges.setdefault(node << _CODE_BITS | ord(character), len(edges) + 1)
            term_at[node] = index
        self._terms = np.full(len(edges) + 1, -1)
        self._terms[list(term_at)] = list(term_at.values())
        self._traits = np.array(traits or [0] * len(terms), np.int64)
        self._longest = max(map(len, terms), default=0)
        slots = [(0, 0)] * (1 << (4 * len(edges)).bit_length())
        for edge, node in edges.items():
            slot = (edge + (edge >> _CODE_BITS) * 7919) & (len(slots) - 1)
            while slots[slot][1]:
                slot = (slot + 1) & (len(slots) - 1)
            slots[slot] = edge, node
        self._edges = np.array(slots, np.int64)

    def best_in(self, source: Normalised, spans: Ints, room: Ints | None = None) -> Ints:
        """For each span, the index, start and end of its longest term, or -1.

        The rightmost wins a tie. A term may also cover the whole span, if it stays in its `room`.
        """
        limits = np.hstack([spans, spans if room is None else room])
        return _best(
            source.codes,
            source.kinds,
            limits,
            self._edges,
            self._terms,
            self._traits,
            self._longest,
        )


@kernel
def _best(
    codes: Ints, kinds: Bytes, limits: Ints, edges: Ints, terms: Ints, traits: Ints, longest: int
) -> Ints:
    found = np.empty((len(limits), 3), np.int64)
    for row in range(len(limits)):
        start, end, low, high = limits[row, 0], limits[row, 1], limits[row, 2], limits[row, 3]
        found[row, 0], found[row, 1], found[row, 2], best_rank = -1, start, end, 0
        for first in range(max(low, start - longest), end):
            if _inside_word(kinds, first):
                continue
            node = 0
            for position in range(first, high):
                edge = node << _CODE_BITS | codes[position]
                slot = (edge + node * 7919) & (len(edges) - 1)
                while edges[slot, 1] and edges[slot, 0] != edge:
                    slot = (slot + 1) & (len(edges) - 1)
                node = edges[slot, 1]
                if not node:
                    break
                term = terms[node]
                if term < 0:
                    continue
                last = _end_of_word(codes, kinds, position + 1)
                fits = (first >= start and last <= end) or (first <= start and end <= last <= high)
                if last < 0 or not fits or (traits[term] & FINAL and last != end):
                    continue
                rank = position + 1 - first + (0 if traits[term] & WEAK else longest)
                rank += longest if traits[term] & OWN else 0
                if rank >= best_rank:
                    found[row, 0], found[row, 1], found[row, 2], best_rank = term, first, last, rank
    return found


@kernel
def _inside_word(kinds: Bytes, position: int) -> bool:
    kind = kinds[position]
    return bool(kind == kinds[position - 1] and (kind == LATIN or kind == DIGIT))  # noqa: SIM109


@kernel
def _end_of_word(codes: Ints, kinds: Bytes, position: int) -> int:
    """`position`, moved past a plural ending, or -1 if the word goes on."""
    if _inside_word(kinds, position):
        if codes[position] == _E and codes[position + 1] == _S:
            position += 2
        elif codes[position] == _S:
            position += 1
    return -1 if _inside_word(kinds, position) else position
