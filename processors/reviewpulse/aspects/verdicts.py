"""Join the tagger's mentions and the reader's clauses into one table of verdicts.

The tagger knows which words are an aspect and an opinion. The reader knows what a clause means.
So the reader gives the tagger's mentions their group and sign, drops those that are no verdict,
and adds the clauses whose verdict the tagger had no words for.
"""

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.rows import Rows
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.aspects.untagged import with_untagged
from reviewpulse.jit import count_below, kernel
from reviewpulse.reading.labels import COMPLAINT, FIRST_GROUP, FIRST_SIGN, PRAISE
from reviewpulse.reading.pieces import overlapping
from reviewpulse.reading.reader import Reading
from reviewpulse.reading.vectors import add_odds
from reviewpulse.scoring.heads import NEGATIVE, NEUTRAL, POSITIVE
from reviewpulse.text.segment import Segmented

# All of these were chosen on development splits. Weights are in log odds, and a pair of numbers is
# for a complaint and for praise.
CLAUSE_SHARE = 0.05
"""How much the rest of its clause counts for a mention, beside its own words."""
TAGGER_WEIGHT = 4.0
"""Of the tagger's sign against the reader's, when the tagger is sure."""
SENTIMENT_WEIGHT = 1.2
HINT_WEIGHTS = 3.0, 4.0
NO_EVIDENCE = 0.05
"""Odds below this say nothing about a sign."""
KEEP_EXPLICIT, KEEP_IMPLIED = (0.7, 0.01), (0.7, 0.1)
"""The odds of any verdict that a clause needs, to keep a mention that the tagger half believes."""
WORDING_WEIGHT = 15.0
"""Of a clause's likeness to the wordings of a group's problems."""
SURE_ODDS = 20.0
"""A complaint that the reader gives these odds keeps its group: a dirty room is `cleanliness`."""


@kernel
def clause_odds(readers: Floats, scores: Floats, likeness: Floats) -> Floats:
    """The reader's odds by clause, sign and group, with the other evidence weighed in.

    The sentiment score of a clause's review tilts its sign. Its likeness to each group's wordings
    tilts the group of a complaint, but not whether there is one.
    """
    odds, groups = readers.copy(), readers.shape[2]
    for clause in range(len(odds)):
        tilt, total, highest, tilted = np.exp(SENTIMENT_WEIGHT * scores[clause]), 0.0, 0.0, 1e-20
        for group in range(groups):
            odds[clause, PRAISE, group] *= tilt
            odds[clause, COMPLAINT, group] /= tilt
            total += odds[clause, COMPLAINT, group]
            highest = max(highest, odds[clause, COMPLAINT, group])
        if highest < SURE_ODDS:
            for group in range(groups):
                odds[clause, COMPLAINT, group] *= np.exp(WORDING_WEIGHT * likeness[clause, group])
                tilted += odds[clause, COMPLAINT, group]
            for group in range(groups):
                odds[clause, COMPLAINT, group] *= total / tilted
    return odds


def find_verdicts(
    text: Segmented, reading: Reading, odds: Floats, phrases: Rows, hints: Ints, taxonomy: Taxonomy
) -> Rows:
    """`odds` are `clause_odds`. `hints` is the lists' group for each phrase and sign, or -1."""
    words, pieces = (text.starts, text.clauses), (reading.pieces.starts, reading.outputs)
    tagged = _judge(phrases, hints, odds, words, pieces)
    return with_untagged(text, reading, odds, tagged, taxonomy)


@kernel
def _judge(
    phrases: Rows,
    hints: Ints,
    by_clause: Floats,
    words: tuple[Ints, Ints],
    pieces: tuple[Ints, Floats],
) -> Rows:
    """The tagger's mentions as the reader sees them, without those that are no verdict."""
    (word_starts, clauses), (starts, outputs), groups = words, pieces, by_clause.shape[2]
    rows, count = phrases.copy(), 0
    odds, near = np.empty((2, groups), np.float32), np.empty((2, groups), np.float32)
    totals, shares = np.empty(2, np.float32), np.empty(2, np.float32)
    for index in range(len(phrases)):
        rows[count] = phrases[index]
        row = rows[count]
        start, end, confidence = row["opinion_start"], row["opinion_end"], row["confidence"]
        clause = clauses[count_below(word_starts, end) - 1]
        other = clauses[count_below(word_starts, start + 1) - 1]
        for sign in range(2):
            for group in range(groups):
                odds[sign, group] = by_clause[clause, sign, group]
                odds[sign, group] += by_clause[other, sign, group] if other != clause else 0
                near[sign, group] = CLAUSE_SHARE * odds[sign, group] + 1e-20
        # A clause may hold several verdicts, so its odds are shared out by the mention's own words.
        add_odds(near, outputs, overlapping(starts, start, end), FIRST_SIGN, FIRST_GROUP)
        if row["explicit"]:
            aspect = overlapping(starts, row["aspect_start"], row["aspect_end"])
            add_odds(near, outputs, aspect, FIRST_SIGN, FIRST_GROUP)
        for sign in range(2):
            totals[sign], shares[sign] = odds[sign].sum(), near[sign].sum()
        scale = (totals[0] + totals[1]) / (shares[0] + shares[1])
        lead = np.log(
            (shares[PRAISE] * scale + NO_EVIDENCE) / (shares[COMPLAINT] * scale + NO_EVIDENCE)
        )
        lead += TAGGER_WEIGHT * (row["polarity"] - NEUTRAL) * confidence
        sign = PRAISE if lead > 0 else COMPLAINT
        group, hint = near[sign].argmax(), hints[index, sign]
        is_sure = sign == COMPLAINT and odds[sign, group] >= SURE_ODDS
        hinted = near[sign, hint] * np.exp(HINT_WEIGHTS[sign]) if hint >= 0 and not is_sure else 0
        row["clause"], row["sign"] = clause, sign
        row["group"] = hint if hinted > near[sign, group] else group

        if row["polarity"] != NEUTRAL:
            needed = KEEP_EXPLICIT[sign] if row["explicit"] else KEEP_IMPLIED[sign]
            if totals[sign] < needed * 2 * (1 - confidence):
                continue
            row["polarity"] = POSITIVE if sign == PRAISE else NEGATIVE
        count += 1
    return rows[:count]
