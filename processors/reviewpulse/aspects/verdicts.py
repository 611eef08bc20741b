"""Join the tagger's mentions and the reader's clauses into one table of verdicts.

The tagger knows which words are an aspect and an opinion. The reader knows what a clause means.
So the reader gives the tagger's mentions their group and sign, drops those that are no verdict,
and adds the clauses whose verdict the tagger had no words for.
"""

from dataclasses import dataclass, fields

import numpy as np

from reviewpulse.arrays import Bools, Floats, Ints
from reviewpulse.aspects.candidates import POLARITY
from reviewpulse.aspects.extractor import Extraction
from reviewpulse.aspects.phrases import Phrases
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.reading.labels import COMPLAINT, PRAISE
from reviewpulse.reading.reader import Reading
from reviewpulse.scoring.heads import NEGATIVE, NEUTRAL, POSITIVE
from reviewpulse.text.segment import Segmented

# All of these were chosen on development splits. Weights are in log odds, and a pair of numbers is
# for a complaint and for praise.
CLAUSE_SHARE = 0.05
"""How much the rest of its clause counts for a mention, beside its own words."""
TAGGER_WEIGHT = 4.0
"""Of the tagger's sign against the reader's, when the tagger is sure."""
SENTIMENT_WEIGHT = 1.2
HINT_WEIGHTS = np.array([3.0, 4.0])
NO_EVIDENCE = 0.05
"""Odds below this say nothing about a sign."""
KEEP_EXPLICIT, KEEP_IMPLIED = np.array([0.7, 0.01]), np.array([0.7, 0.1])
"""The odds of any verdict that a clause needs, to keep a mention that the tagger half believes."""
FIRST_ODDS, FIRST_GROUP_ODDS = np.array([2.0, 1.5]), 0.8
"""A clause without a mention gets one at these odds of any verdict, and of its likeliest group."""
FURTHER_ODDS = np.array([2.0, 1.5])
"""The odds that each further group in a clause needs."""
WORDING_WEIGHT = 15.0
"""Of a clause's likeness to the wordings of a group's problems."""
SURE_ODDS = 20.0
"""A complaint that the reader gives these odds keeps its group: a dirty room is `cleanliness`."""
_LONG_CLAUSE_WORDS, _FURTHER_WORDS = 14, 3
"""The words kept on each side of the piece that states a clause's verdict most."""


@dataclass
class Verdicts:
    """One row for each mention. Spans are places in the normalised text."""

    phrases: Phrases
    tagger_rows: Ints
    """The mention's row in the extraction, or -1 for a verdict of the reader alone."""
    clauses: Ints
    signs: Ints
    """The reader's sign. `polarities` may also be neutral."""
    polarities: Ints
    groups: Ints
    """Indexes into the reader's groups."""
    confidences: Floats


def clause_odds(reading: Reading, scores: Floats, likeness: Floats) -> Floats:
    """The reader's odds by clause, sign and group, with the other evidence weighed in.

    The sentiment score of a clause's review tilts its sign. Its likeness to each group's wordings
    tilts the group of a complaint, but not whether there is one.
    """
    leanings = SENTIMENT_WEIGHT * scores[:, None] * np.array([-1, 1], np.float32)
    odds: Floats = reading.verdicts * np.exp(leanings)[:, :, None]
    complaints = odds[:, COMPLAINT]
    unsure = complaints.max(1, keepdims=True) < SURE_ODDS
    shares = group_shares(complaints * np.exp(WORDING_WEIGHT * likeness * unsure))
    odds[:, COMPLAINT] = shares * complaints.sum(1, keepdims=True)
    return odds


def group_shares(odds: Floats) -> Floats:
    shares: Floats = odds / (odds.sum(1, keepdims=True) + np.float32(1e-20))
    return shares


def find_verdicts(
    text: Segmented,
    reading: Reading,
    odds: Floats,
    extraction: Extraction,
    phrases: Phrases,
    hints: Ints,
    taxonomy: Taxonomy,
) -> Verdicts:
    """`odds` are `clause_odds`. `hints` is the lists' group for each phrase and sign, or -1."""
    tagged, kept = _judge_tagged(text, reading, odds, extraction, phrases, hints)
    untagged = _untagged(text, reading, odds, tagged, kept, taxonomy)
    starts = np.concatenate([phrases.opinions[:, 0], untagged.phrases.opinions[:, 0]])
    rows = np.flatnonzero(np.append(kept, np.ones(len(untagged.clauses), bool)))
    rows = rows[np.argsort(starts[rows], kind="stable")]

    def both(one: object, other: object, name: str) -> np.ndarray:
        return np.concatenate([getattr(one, name), getattr(other, name)])[rows]

    return Verdicts(
        Phrases(*(both(phrases, untagged.phrases, field.name) for field in fields(Phrases))),
        *(both(tagged, untagged, field.name) for field in fields(Verdicts)[1:]),
    )


def _judge_tagged(
    text: Segmented,
    reading: Reading,
    by_clause: Floats,
    extraction: Extraction,
    phrases: Phrases,
    hints: Ints,
) -> tuple[Verdicts, Bools]:
    """The tagger's mentions as the reader sees them, and which of them are verdicts at all."""
    rows, pieces = np.arange(len(hints)), reading.pieces
    starts = text.clause_spans[:, 0]
    clauses = np.searchsorted(starts, phrases.opinions[:, 1] - 1, "right") - 1
    others = np.searchsorted(starts, phrases.opinions[:, 0], "right") - 1
    odds = by_clause[clauses]
    apart = others != clauses
    odds[apart] += by_clause[others[apart]]

    # A clause may hold several verdicts, so its odds are shared out by the mention's own words.
    near = reading.verdicts_in(pieces.ranges(phrases.opinions)) + CLAUSE_SHARE * odds + 1e-20
    near += reading.verdicts_in(pieces.ranges(phrases.aspects) * phrases.explicit[:, None])
    totals, shares = odds.sum(2), near.sum(2)
    by_sign = shares * (totals.sum(1) / shares.sum(1))[:, None] + NO_EVIDENCE
    polarities = extraction.table[:, POLARITY]
    lead = np.log(by_sign[:, PRAISE] / by_sign[:, COMPLAINT])
    tagger_lead = (polarities - NEUTRAL) * extraction.confidences
    signs = np.where(lead + TAGGER_WEIGHT * tagger_lead > 0, PRAISE, COMPLAINT)
    by_group, support = near[rows, signs], totals[rows, signs]
    sure = (signs == COMPLAINT) & (odds[rows, signs, by_group.argmax(1)] >= SURE_ODDS)
    hints = np.where(sure, -1, hints[rows, signs])
    by_group[rows, hints] *= np.where(hints >= 0, np.exp(HINT_WEIGHTS[signs]), 1)

    neutral = polarities == NEUTRAL
    needed = np.where(phrases.explicit, KEEP_EXPLICIT[signs], KEEP_IMPLIED[signs])
    needed *= 2 * (1 - extraction.confidences)
    polarities = np.where(neutral, NEUTRAL, _polarities(signs))
    verdicts = Verdicts(
        phrases, rows, clauses, signs, polarities, by_group.argmax(1), extraction.confidences
    )
    return verdicts, neutral | (support >= needed)


def _untagged(
    text: Segmented,
    reading: Reading,
    odds: Floats,
    tagged: Verdicts,
    kept: Bools,
    taxonomy: Taxonomy,
) -> Verdicts:
    """The reader's verdicts that no mention of the tagger's stands for."""
    voting = kept & (tagged.polarities != NEUTRAL)
    taken = np.zeros(odds.shape, bool)
    taken[tagged.clauses[voting], tagged.signs[voting], tagged.groups[voting]] = True
    totals, highest = odds.sum(2), odds.max(2)
    opens = (totals >= FIRST_ODDS) & (highest >= FIRST_GROUP_ODDS) & ~taken.any(2)
    least = np.where(opens, np.minimum(highest, FURTHER_ODDS), FURTHER_ODDS).astype(np.float32)
    cells = np.nonzero((odds >= least[:, :, None]) & ~taken)
    clauses, signs, groups = map(np.ascontiguousarray, cells)
    peaks = reading.peaks(reading.pieces.clause_ranges[clauses], groups, signs)
    # Words that a mention already stands for state no second verdict.
    new = ~_covered(reading, tagged.phrases.rows(kept))[peaks]
    clauses, signs, groups, peaks = (column[new] for column in (clauses, signs, groups, peaks))
    own_odds = odds[clauses, signs, groups]
    first = opens[clauses, signs] & (own_odds == highest[clauses, signs])
    strength = np.where(first, totals[clauses, signs], own_odds)

    words = np.searchsorted(text.starts, reading.pieces.starts[peaks], "right") - 1
    reach = np.where(first, _LONG_CLAUSE_WORDS, _FURTHER_WORDS)
    room = text.clause_spans[clauses]
    starts = np.maximum(room[:, 0], text.starts.take(words - reach, mode="clip"))
    ends = np.minimum(room[:, 1], text.ends.take(words + reach, mode="clip"))
    opinions = without_final_marks(text, np.column_stack([starts, ends]))
    terms = taxonomy.aspects.best_in(text.source, opinions)
    implied = taxonomy.opinions.best_in(text.source, opinions)[:, 0]
    phrases = Phrases(np.zeros(len(clauses), bool), terms[:, 1:], opinions, terms[:, 0], implied)
    rows, confidences = np.full(len(clauses), -1), strength / (1 + strength)
    return Verdicts(phrases, rows, clauses, signs, _polarities(signs), groups, confidences)


def _covered(reading: Reading, phrases: Phrases) -> Bools:
    """The pieces that lie in these phrases."""
    spans = np.concatenate([phrases.opinions, phrases.aspects[phrases.explicit]])
    firsts, ends = reading.pieces.ranges(spans).T
    size = len(reading.outputs) + 1
    return np.cumsum(np.bincount(firsts, minlength=size) - np.bincount(ends, minlength=size)) > 0


def without_final_marks(text: Segmented, spans: Ints) -> Ints:
    """Each span of words, less the punctuation that ends it."""
    ends = text.content_ends.take(np.searchsorted(text.content_ends, spans[:, 1], "right") - 1)
    fits = (spans[:, 0] < ends) & (ends <= spans[:, 1])
    return np.column_stack([spans[:, 0], np.where(fits, ends, spans[:, 1])])


def _polarities(signs: Ints) -> Ints:
    return np.where(signs == PRAISE, POSITIVE, NEGATIVE)
