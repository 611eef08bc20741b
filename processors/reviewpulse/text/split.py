"""Group tokens into clauses and sentences."""

import numpy as np

from reviewpulse.arrays import Bytes, Ints
from reviewpulse.jit import kernel
from reviewpulse.text.characters import DIGIT, HAN, LATIN, NEWLINE, PAUSE, SPACE, STOP, SYMBOL

MAX_SENTENCE_WORDS = 100
"""Longer sentences are cut, which keeps all later work linear in the length of the text."""
_LONG_SENTENCE_WORDS = 70

DROP, CONTINUE, NEW_CLAUSE, NEW_SENTENCE = range(4)
_DOT = ord(".")


@kernel
def split(codes: Ints, kinds: Bytes, starts: Ints, ends: Ints, reviews: Ints) -> Bytes:
    """For each token: drop it, or keep it and say what it opens."""
    actions = np.zeros(len(starts), np.uint8)
    pending, length, previous = NEW_SENTENCE, 0, -1
    for token in range(len(starts)):
        start, end = starts[token], ends[token]
        if token and reviews[token] != reviews[token - 1]:
            pending, previous = NEW_SENTENCE, -1
        kind = kinds[start]
        for position in range(start + 1, end):
            kind = min(kind, kinds[position])
        if kind <= SYMBOL:
            if length >= MAX_SENTENCE_WORDS or (
                pending == NEW_CLAUSE and length >= _LONG_SENTENCE_WORDS
            ):
                pending = NEW_SENTENCE
            length = 1 if pending == NEW_SENTENCE else length + 1
            actions[token], pending, previous = pending, CONTINUE, start
        elif kind == NEWLINE:
            pending = NEW_SENTENCE
        elif previous >= 0:
            before, after = kinds[start - 1], kinds[end]
            # Between Chinese words a space is punctuation. Elsewhere it only parts words.
            if kind == SPACE and (before != HAN or after in (LATIN, DIGIT)):
                continue
            if codes[start] != codes[previous] and length < MAX_SENTENCE_WORDS:
                actions[token], length, previous = CONTINUE, length + 1, start
            if before == DIGIT and after == DIGIT:
                continue
            if kind == STOP and not (codes[start] == _DOT and _is_initial(kinds, start)):
                pending = NEW_SENTENCE
            elif kind in (PAUSE, SPACE):
                pending = max(pending, NEW_CLAUSE)
    return actions


@kernel
def _is_initial(kinds: Bytes, dot: int) -> bool:
    """A dot after a lone letter, as in "e.g.", ends no sentence."""
    return bool(kinds[dot - 1] == LATIN and kinds[dot - 2] > DIGIT)
