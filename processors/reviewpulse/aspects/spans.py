"""Read spans, and the scores of their pairings, from the tagger's output."""

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.jit import kernel
from reviewpulse.scoring import heads

UnitSpan = tuple[int, int]

_SPAN_CHANCE = 0.3
"""Low, because each candidate's calibrated confidence has the last word."""


@kernel
def inside_chances(outputs: Floats, column: int) -> Floats:
    """Each unit's probability of lying in a span of the layer that starts at `column`."""
    chances = np.empty(len(outputs), np.float32)
    for unit in range(len(outputs)):
        outside = outputs[unit, column + heads.OUTSIDE]
        odds = np.exp(min(outputs[unit, column + heads.BEGIN] - outside, 30.0))
        odds += np.exp(min(outputs[unit, column + heads.INSIDE] - outside, 30.0))
        chances[unit] = odds / (1 + odds)
    return chances


@kernel
def find_spans(
    outputs: Floats, column: int, chances: Floats, start: int, end: int
) -> list[UnitSpan]:
    """The spans between units `start` and `end`."""
    spans = []
    unit = start
    while unit < end:
        if chances[unit] < _SPAN_CHANCE:
            unit += 1
            continue
        first, peak = unit, chances[unit]
        unit += 1
        while (
            unit < end
            and chances[unit] >= _SPAN_CHANCE
            and outputs[unit, column + heads.INSIDE] > outputs[unit, column + heads.BEGIN]
        ):
            peak = max(peak, chances[unit])
            unit += 1
        # An edge that is much less likely than the core is probably not part of the span.
        last = unit
        while chances[first] < peak / 2:
            first += 1
        while chances[last - 1] < peak / 2:
            last -= 1
        spans.append((first, last))
    return spans


@kernel
def overlap(one: UnitSpan, other: UnitSpan) -> bool:
    return one[0] < other[1] and other[0] < one[1]


@kernel
def mean_of(outputs: Floats, span: UnitSpan, column: int) -> float:
    total = 0.0
    for unit in range(span[0], span[1]):
        total += outputs[unit, column]
    return total / (span[1] - span[0])


@kernel
def distance_columns(clauses: Ints, aspect: UnitSpan, opinion: UnitSpan) -> tuple[int, int]:
    """The opinion's two output columns that score how far away this aspect is."""
    offset = 0
    if aspect[0] >= opinion[1]:
        offset = aspect[0] - opinion[1] + 1
    elif aspect[1] <= opinion[0]:
        offset = aspect[1] - opinion[0] - 1
    apart = min(abs(clauses[aspect[0]] - clauses[opinion[0]]), heads.CLAUSE_DISTANCES - 1)
    return heads.PAIR_DISTANCE + heads.distance_class(offset), heads.PAIR_CLAUSE_DISTANCE + apart


@kernel
def pair_score(outputs: Floats, clauses: Ints, aspect: UnitSpan, opinion: UnitSpan) -> float:
    """The log odds that the opinion is about the aspect."""
    by_units, by_clauses = distance_columns(clauses, aspect, opinion)
    score = mean_of(outputs, opinion, by_units) + mean_of(outputs, opinion, by_clauses)
    for feature in range(heads.KEY_WIDTH):
        query = mean_of(outputs, opinion, heads.PAIR_QUERY + feature)
        score += query * mean_of(outputs, aspect, heads.PAIR_KEY + feature)
    return score
