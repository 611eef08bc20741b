"""Read each word's tag and its arc within its clause from the tagger's output."""

from typing import NamedTuple

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.jit import kernel
from reviewpulse.scoring import heads
from reviewpulse.text.vocabulary import Encoded

_REACH = 12


class Parse(NamedTuple):
    """Each word's part of speech, its relation to its head word, and that head."""

    tags: Ints
    relations: Ints
    heads: Ints
    """The word that each word depends on. It is the word itself where no rule reads the arc."""


def parse(encoded: Encoded, outputs: Floats) -> Parse:
    return Parse(*_parse(outputs, encoded.units.word_bounds, encoded.text.clauses))


@kernel
def _parse(outputs: Floats, firsts: Ints, clauses: Ints) -> tuple[Ints, Ints, Ints]:
    count = len(clauses)
    tags, relations = np.empty(count, np.int64), np.empty(count, np.int64)
    governors = np.empty(count, np.int64)
    for word in range(count):
        unit = firsts[word]
        tags[word] = _best_column(outputs, unit, heads.TAG, heads.RELATION)
        relations[word] = _best_column(outputs, unit, heads.RELATION, heads.ARC_QUERY)
    for word in range(count):
        unit, governor, best = firsts[word], word, np.float32(-1e30)
        first, last = max(0, word - _REACH), min(count, word + _REACH + 1)
        for other in range(first, last if relations[word] != heads.OTHER_RELATION else first):
            if other == word or clauses[other] != clauses[word]:
                continue
            score = outputs[unit, heads.ARC_DISTANCE + heads.distance_class(firsts[other] - unit)]
            key = firsts[other]
            for feature in range(heads.KEY_WIDTH):
                query = outputs[unit, heads.ARC_QUERY + feature]
                score += query * outputs[key, heads.ARC_KEY + feature]
            governor, best = (other if score > best else governor), max(score, best)
        governors[word] = governor
    return tags, relations, governors


@kernel
def _best_column(outputs: Floats, unit: int, start: int, end: int) -> int:
    best, top = start, outputs[unit, start]
    for column in range(start + 1, end):
        best, top = (
            (column if outputs[unit, column] > top else best),
            max(outputs[unit, column], top),
        )
    return best - start
