"""Decide which reviews report a danger, of what kind, and how severe."""

from collections.abc import Iterator

import numpy as np

from reviewpulse.arrays import Floats
from reviewpulse.aspects.intensity import is_negated
from reviewpulse.aspects.terms import Terms
from reviewpulse.reading.labels import AILMENT, HARM, HAZARD, KINDS, SEVERITIES
from reviewpulse.reading.reader import Reading
from reviewpulse.records.result import Danger
from reviewpulse.text.segment import Segmented

# The odds that a sentence needs, in a short review that is not happy.
FLAG_ODDS, HARM_ODDS, AILMENT_ODDS = 0.6, 0.5, 0.8
SENTIMENT_WEIGHT = 1.9
"""In log odds. A happy review that speaks of a fire is seldom about its own product."""
SHORT_WORDS, MOST_CAUTION = 20, 2
"""A longer review gives the model more chances to err, so it needs higher odds, up to a limit."""


def find_dangers(
    text: Segmented, reading: Reading, scores: Floats, own_words: Terms | None
) -> dict[int, Danger]:
    """The gravest danger of each review that has one. `scores` is each review's sentiment."""
    by_clause = reading.dangers.sum(2)
    by_sentence = np.add.reduceat(by_clause, text.sentence_clause_bounds[:-1])
    flagged = by_sentence[:, HARM] + by_sentence[:, HAZARD]
    odds = np.column_stack([by_sentence[:, HARM], flagged, by_sentence[:, AILMENT]])
    highest = np.maximum.reduceat(odds, text.review_bounds[:-1])
    caution = (np.diff(text.review_word_bounds) / SHORT_WORDS).clip(1, MOST_CAUTION)
    highest[:, HAZARD] *= np.exp(-SENTIMENT_WEIGHT * scores.clip(0)) / caution
    reached = highest >= [HARM_ODDS, FLAG_ODDS, AILMENT_ODDS]
    reached[:, HARM] &= reached[:, HAZARD]

    dangers = {}
    for review in np.flatnonzero(reached.any(1)).tolist():
        severity = int(reached[review].argmax())
        first, last = text.review_clause_bounds[review : review + 2]
        clause = first + by_clause[first:last, severity].argmax()
        start, end = text.source.origins[text.clause_spans[clause]].tolist()
        kind = KINDS[reading.dangers[clause, severity].argmax()]
        dangers[review] = Danger(kind, SEVERITIES[severity], (start, end))
    for review, danger in _listed(text, own_words) if own_words else ():
        if review not in dangers or dangers[review].severity == "ailment":
            dangers[review] = danger
    return dangers


def _listed(text: Segmented, words: Terms) -> Iterator[tuple[int, Danger]]:
    """A user's own safety word is a hazard, unless its clause denies it."""
    found = words.best_in(text.source, text.clause_spans)
    for clause in np.flatnonzero(found[:, 0] >= 0):
        if not is_negated(text.source.text[text.clause_spans[clause, 0] : found[clause, 1]]):
            start, end = text.source.origins[found[clause, 1:]].tolist()
            yield int(text.clause_reviews[clause]), Danger("other", "hazard", (start, end))
