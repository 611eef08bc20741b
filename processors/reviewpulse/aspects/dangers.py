"""Decide which reviews report a danger, of what kind, and how severe."""

from collections.abc import Iterator

import numpy as np

from reviewpulse.arrays import Floats, rows_of
from reviewpulse.aspects.intensity import is_negated
from reviewpulse.aspects.terms import Terms
from reviewpulse.aspects.wordings import default_wordings
from reviewpulse.reading.labels import AILMENT, COMPLAINT, HARM, HAZARD, KINDS, SEVERITIES
from reviewpulse.reading.reader import DOUBTS, Reading
from reviewpulse.records.result import Danger
from reviewpulse.text.segment import Segmented

_HARMFUL_GROUPS = "safety", "health"

# All of these were chosen on development splits.
LEAST_ODDS = DOUBTS["fast"][1]
"""Below these odds the encoder has not checked a sentence, and no other evidence flags it."""
FLAG_ODDS, AILMENT_ODDS = 4.0, 0.8
"""A flag needs these odds after the other evidence, and `harm` needs them by itself."""
HARM_SHARE = 0.3
"""Of the odds of harm or a hazard, which harm must have too."""
COMPLAINT_POWERS, MOST_COMPLAINT_ODDS = np.array([0.2, 0.85]), 36.0
"""Of any complaint, and of one about safety or health, which a figure of speech seldom is."""
WORDING_WEIGHT, MOST_LIKENESS = 20.0, 0.2
"""In log odds, of the likeness to the wordings of harm."""
SHORT_WORDS, LONG_WORDS = 30, 60
LENGTH_WEIGHT, HAPPY_WEIGHT, LONG_AND_HAPPY_WEIGHT = 1.4, 0.8, 3.7
"""In log odds. A long review gives the model more chances to err, and a long, happy one that
speaks of a fire is seldom about its own product."""


def find_dangers(
    text: Segmented,
    reading: Reading,
    groups: list[str],
    scores: Floats,
    likeness: Floats,
    own_words: Terms | None,
) -> dict[int, Danger]:
    """The gravest danger of each review that has one.

    `groups` are the reader's. `scores` is each review's sentiment, and `likeness` is each clause's
    to the wordings.
    """
    dangers = _learned(text, reading, groups, scores, likeness)
    for review, danger in _listed(text, own_words) if own_words else ():
        if review not in dangers or dangers[review].severity == "ailment":
            dangers[review] = danger
    return dangers


def _learned(
    text: Segmented, reading: Reading, groups: list[str], scores: Floats, likeness: Floats
) -> dict[int, Danger]:
    if reading.dangers.sum() < LEAST_ODDS:
        return {}
    by_clause = reading.dangers.sum(2)
    odds = np.add.reduceat(by_clause, text.sentence_clause_bounds[:-1])
    odds[:, HAZARD] += odds[:, HARM]
    support = _support(text, reading, groups, scores, likeness) * (odds[:, HAZARD] > LEAST_ODDS)
    odds[:, :AILMENT] *= support[:, None]
    reached = odds >= [FLAG_ODDS, FLAG_ODDS, AILMENT_ODDS]
    reached[:, HARM] &= odds[:, HARM] >= HARM_SHARE * odds[:, HAZARD]
    # The clause to point at is the likeliest one in a sentence that is enough by itself.
    by_clause[:, HAZARD] += by_clause[:, HARM]
    by_clause *= reached[rows_of(text.sentence_clause_bounds)]
    reached = np.logical_or.reduceat(reached, text.review_bounds[:-1])

    dangers = {}
    for review in np.flatnonzero(reached.any(1)).tolist():
        severity = int(reached[review].argmax())
        first, last = text.review_clause_bounds[review : review + 2]
        clause = first + by_clause[first:last, severity].argmax()
        start, end = text.source.origins[text.clause_spans[clause]].tolist()
        kind = KINDS[reading.dangers[clause, severity].argmax()]
        dangers[review] = Danger(kind, SEVERITIES[severity], (start, end))
    return dangers


def _support(
    text: Segmented, reading: Reading, groups: list[str], scores: Floats, likeness: Floats
) -> Floats:
    """How many times the other evidence multiplies each sentence's odds of harm or a hazard."""
    first_clauses = text.sentence_clause_bounds[:-1]
    by_group = np.add.reduceat(reading.verdicts[:, COMPLAINT], first_clauses)
    harmful = [index for index, group in enumerate(groups) if group in _HARMFUL_GROUPS]
    complaints = np.column_stack([by_group.sum(1), by_group[:, harmful].sum(1)])
    harm = np.maximum.reduceat(likeness[:, default_wordings().harms].max(1), first_clauses)
    words = np.diff(text.review_word_bounds).clip(SHORT_WORDS, LONG_WORDS)
    long, happy = np.log(words / SHORT_WORDS) / np.log(LONG_WORDS / SHORT_WORDS), scores.clip(0)
    doubt = LENGTH_WEIGHT * long + HAPPY_WEIGHT * happy + LONG_AND_HAPPY_WEIGHT * long * happy
    support: Floats = np.exp(
        (COMPLAINT_POWERS * np.log1p(complaints.clip(max=MOST_COMPLAINT_ODDS))).sum(1)
        + WORDING_WEIGHT * harm.clip(max=MOST_LIKENESS)
        - doubt[rows_of(text.review_bounds)]
    )
    return support


def _listed(text: Segmented, words: Terms) -> Iterator[tuple[int, Danger]]:
    """A user's own safety word is a hazard, unless its clause denies it."""
    found = words.best_in(text.source, text.clause_spans)
    for clause in np.flatnonzero(found[:, 0] >= 0):
        if not is_negated(text.source.text[text.clause_spans[clause, 0] : found[clause, 1]]):
            start, end = text.source.origins[found[clause, 1:]].tolist()
            yield int(text.clause_reviews[clause]), Danger("other", "hazard", (start, end))
