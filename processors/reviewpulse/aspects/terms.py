"""Find dictionary terms in stretches of normalised text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reviewpulse.arrays import Bytes, Ints
from reviewpulse.jit import kernel
from reviewpulse.text.characters import DIGIT, LATIN
from reviewpulse.text.normalise import Normalised

WEAK, FINAL, OWN = 1, 2, 4
"""A WEAK term loses to any other, and an OWN one wins. A FINAL one must end the span."""
_CODE_BITS = 21
_E, _S = ord("e"), ord("s")


class Trie(NamedTuple):
    """A list of terms, as kernels read it."""

    edges: Ints
    """An open-addressed table. Each row has a node with a character, and the node they lead to."""
    terms: Ints
    """By node: the term that ends there, or -1."""
    traits: Ints
    longest: int


class Terms:
    """A list of terms to look for."""

    def __init__(self, terms: Sequence[str], traits: Sequence[int] | None = None) -> None:
        edges: dict[int, int] = {}
        term_at = {}
        for index, term in enumerate(terms):
            node = 0
            for character in term:
                node = edges.setdefault(node << _CODE_BITS | ord(character), len(edges) + 1)
            term_at[node] = index
        ending = np.full(len(edges) + 1, -1)
        ending[list(term_at)] = list(term_at.values())
        slots = [(0, 0)] * (1 << (4 * len(edges)).bit_length())
        for edge, node in edges.items():
            slot = (edge + (edge >> _CODE_BITS) * 7919) & (len(slots) - 1)
            while slots[slot][1]:
                slot = (slot + 1) & (len(slots) - 1)
            slots[slot] = edge, node
        self.trie = Trie(
            np.array(slots, np.int64),
            ending,
            np.array(traits or [0] * len(terms), np.int64),
            max(map(len, terms), default=0),
        )

    def best_in(self, source: Normalised, spans: Ints) -> Ints:
        """`best_term` for each span."""
        return _best_terms(source.codes, source.kinds, self.trie, spans)


@kernel
def _best_terms(codes: Ints, kinds: Bytes, trie: Trie, spans: Ints) -> Ints:
    found = np.empty((len(spans), 3), np.int64)
    for row in range(len(spans)):
        span = spans[row, 0], spans[row, 1]
        found[row, 0], found[row, 1], found[row, 2] = best_term(codes, kinds, trie, span, span)
    return found


@kernel
def best_term(
    codes: Ints, kinds: Bytes, trie: Trie, span: tuple[int, int], room: tuple[int, int]
) -> tuple[int, int, int]:
    """The index, start and end of the span's longest term, or else -1 and the span.

    The rightmost wins a tie. A term may also cover the whole span, if it stays in its `room`.
    """
    (edges, terms, traits, longest), (start, end), (low, high) = trie, span, room
    found, best_rank = (-1, start, end), 0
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
                found, best_rank = (term, first, last), rank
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
