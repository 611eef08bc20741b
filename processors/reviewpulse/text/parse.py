"""Read each word's tag and its arc within its clause from the tagger's output."""

from typing import NamedTuple

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.jit import kernel
from reviewpulse.scoring import heads
from reviewpulse.text.vocabulary import Encoded

_REACH = 12


class Parse(NamedTuple):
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
        governors[word], best = word, -1e30
        if relations[word] == heads.OTHER_RELATION:
            continue
        for other in range(max(0, word - _REACH), min(count, word + _REACH + 1)):
            if other == word or clauses[other] != clauses[word]:
                continue
            score = outputs[unit, heads.ARC_DISTANCE + heads.distance_class(firsts[other] - unit)]
            for feature in range(heads.KEY_WIDTH):
                key = outputs[firsts[other], heads.ARC_KEY + feature]
                score += outputs[unit, heads.ARC_QUERY + feature] * key
            if score > best:
                governors[word], best = other, score
    return tags, relations, governors


@kernel
def _best_column(outputs: Floats, unit: int, start: int, end: int) -> int:
    best = start
    for column in range(start + 1, end):
        if outputs[unit, column] > outputs[unit, best]:
            best = column
    return best - start
