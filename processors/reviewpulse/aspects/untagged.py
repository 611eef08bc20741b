"""Add the reader's verdicts that no mention of the tagger's stands for."""

import numpy as np

from reviewpulse.arrays import Bools, Bytes, Floats, Ints
from reviewpulse.aspects.rows import ROW, Rows
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.aspects.terms import Trie, best_term
from reviewpulse.jit import count_below, kernel
from reviewpulse.reading.labels import FIRST_GROUP, FIRST_SIGN, PRAISE
from reviewpulse.reading.pieces import overlapping
from reviewpulse.reading.reader import Reading
from reviewpulse.scoring.heads import NEGATIVE, NEUTRAL, POSITIVE
from reviewpulse.text.segment import Segmented, without_final_marks

# Chosen on development splits. A pair of numbers is for a complaint and for praise.
FIRST_ODDS, FIRST_GROUP_ODDS = (2.0, 1.5), 0.8
"""A clause without a mention gets one at these odds of any verdict, and of its likeliest group."""
FURTHER_ODDS = 2.0, 1.5
"""The odds that each further group in a clause needs."""
_LONG_CLAUSE_WORDS, _FURTHER_WORDS = 14, 3
"""The words kept on each side of the piece that states a clause's verdict most."""


def with_untagged(
    text: Segmented, reading: Reading, odds: Floats, tagged: Rows, taxonomy: Taxonomy
) -> Rows:
    """All the mentions, in the order of the text. `odds` are by clause, sign and group."""
    pieces = reading.pieces
    rows = _append(tagged, odds, reading.outputs, pieces.starts, pieces.clause_ranges)
    _find_words(
        rows[len(tagged) :],
        (text.starts, text.ends, text.clause_spans),
        (text.source.codes, text.source.kinds),
        (taxonomy.aspects.trie, taxonomy.opinions.trie),
    )
    return rows.take(rows["opinion_start"].argsort(kind="stable"))


@kernel
def _append(tagged: Rows, odds: Floats, outputs: Floats, starts: Ints, ranges: Ints) -> Rows:
    """A new row's opinion is for now the start of its likeliest piece, and a reach in words."""
    taken, covered = np.zeros(odds.shape, np.bool_), np.zeros(len(outputs) + 1, np.bool_)
    room = len(tagged)
    for value in odds.flat:
        room += 1 if value >= FIRST_GROUP_ODDS else 0
    rows, count = np.empty(room, ROW), len(tagged)
    for index in range(count):
        rows[index] = row = tagged[index]
        taken[row["clause"], row["sign"], row["group"]] |= row["polarity"] != NEUTRAL
        _cover(covered, overlapping(starts, row["opinion_start"], row["opinion_end"]))
        if row["explicit"]:
            _cover(covered, overlapping(starts, row["aspect_start"], row["aspect_end"]))
    for clause in range(len(odds)):
        for sign in range(2):
            total, highest, is_free = 0.0, 0.0, True
            for group in range(odds.shape[2]):
                total += odds[clause, sign, group]
                highest = max(highest, odds[clause, sign, group])
                is_free &= not taken[clause, sign, group]
            opens = is_free and total >= FIRST_ODDS[sign] and highest >= FIRST_GROUP_ODDS
            for group in range(odds.shape[2] if highest >= FIRST_GROUP_ODDS else 0):
                own = odds[clause, sign, group]
                is_first = opens and own == highest
                if taken[clause, sign, group] or not (is_first or own >= FURTHER_ODDS[sign]):
                    continue
                peak = _peak(outputs, (ranges[clause, 0], ranges[clause, 1]), group, sign)
                # Words that a mention already stands for state no second verdict.
                if covered[peak]:
                    continue
                row, strength = rows[count], total if is_first else own
                row["clause"], row["sign"], row["group"] = clause, sign, group
                row["polarity"] = POSITIVE if sign == PRAISE else NEGATIVE
                row["confidence"], row["opinion_start"] = strength / (1 + strength), starts[peak]
                row["opinion_end"] = _LONG_CLAUSE_WORDS if is_first else _FURTHER_WORDS
                count += 1
    return rows[:count]


@kernel
def _cover(covered: Bools, pieces: tuple[int, int]) -> None:
    for piece in range(pieces[0], pieces[1]):
        covered[piece] = True


@kernel
def _peak(outputs: Floats, pieces: tuple[int, int], group: int, sign: int) -> int:
    """The piece that does most to state a verdict."""
    peak, highest = min(pieces[0], len(outputs) - 1), 0.0
    for piece in range(pieces[0], pieces[1]):
        odds = outputs[piece, FIRST_GROUP + group] * outputs[piece, FIRST_SIGN + sign]
        if odds > highest:
            peak, highest = piece, odds
    return peak


@kernel
def _find_words(
    rows: Rows, words: tuple[Ints, Ints, Ints], source: tuple[Ints, Bytes], tries: tuple[Trie, Trie]
) -> None:
    (starts, ends, clause_spans), (codes, kinds) = words, source
    for row in rows:
        word, reach = count_below(starts, row["opinion_start"] + 1) - 1, row["opinion_end"]
        start = max(clause_spans[row["clause"], 0], starts[max(word - reach, 0)])
        end = min(clause_spans[row["clause"], 1], ends[min(word + reach, len(ends) - 1)])
        span = start, without_final_marks(kinds, starts, ends, start, end)
        term, row["aspect_start"], row["aspect_end"] = best_term(codes, kinds, tries[0], span, span)
        row["opinion_start"], row["opinion_end"] = span
        row["opinion_term"] = best_term(codes, kinds, tries[1], span, span)[0]
        row["explicit"], row["aspect_term"], row["tagger_row"] = False, term, -1
