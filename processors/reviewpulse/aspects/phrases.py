"""Find the exact words of each mention that the tagger extracted."""

import numpy as np

from reviewpulse.arrays import Bools, Bytes, Floats, Ints
from reviewpulse.aspects.candidates import (
    ASPECT_END,
    ASPECT_START,
    OPINION_END,
    OPINION_START,
    POLARITY,
)
from reviewpulse.aspects.extractor import Extraction
from reviewpulse.aspects.rows import ROW, Rows
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.aspects.terms import Trie, best_term
from reviewpulse.jit import kernel
from reviewpulse.text.characters import SYMBOL
from reviewpulse.text.vocabulary import Encoded


def find_phrases(
    encoded: Encoded, extraction: Extraction, is_modifier: Bools, taxonomy: Taxonomy
) -> Rows:
    """Widen each opinion over its degree and negation words, and each aspect to a whole term."""
    text, units, rows = encoded.text, encoded.units, np.empty(len(extraction.table), ROW)
    _widen(
        rows,
        (extraction.table, extraction.confidences),
        (units.starts, units.ends, units.words),
        (text.starts, text.clauses, text.clause_spans, is_modifier[encoded.word_ids]),
        (text.source.codes, text.source.kinds),
        (taxonomy.aspects.trie, taxonomy.opinions.trie),
    )
    return rows


@kernel
def _widen(
    rows: Rows,
    extraction: tuple[Ints, Floats],
    units: tuple[Ints, Ints, Ints],
    words: tuple[Ints, Ints, Ints, Bools],
    source: tuple[Ints, Bytes],
    tries: tuple[Trie, Trie],
) -> None:
    (table, confidences), (unit_starts, unit_ends, unit_words) = extraction, units
    (word_starts, clauses, clause_spans, modifies), (codes, kinds) = words, source
    for index in range(len(rows)):
        row, tagged = rows[index], table[index]
        word, end = unit_words[tagged[OPINION_START]], unit_ends[tagged[OPINION_END] - 1]
        while word and modifies[word - 1] and clauses[word - 1] == clauses[word]:
            word -= 1
        start, explicit = word_starts[word], tagged[ASPECT_START] >= 0
        clause = clauses[unit_words[tagged[ASPECT_START]] if explicit else word]
        low, high = clause_spans[clause, 0], clause_spans[clause, 1]
        first, last = low, end
        if explicit:
            first, last = unit_starts[tagged[ASPECT_START]], unit_ends[tagged[ASPECT_END] - 1]
        aspect_is_first = last < end
        # A term may take in the start of the opinion, but not all of it.
        high = max(min(high, end - 1) if aspect_is_first else high, last)
        term, term_start, term_end = best_term(codes, kinds, tries[0], (first, last), (low, high))
        row["aspect_start"] = min(first, term_start) if explicit else term_start
        row["aspect_end"] = max(last, term_end) if explicit else term_end

        # An opinion starts after its aspect, even within one word (价格便宜).
        if aspect_is_first:
            start = max(start, row["aspect_end"])
        if kinds[start] > SYMBOL and end - start > 1:
            start += 1
        row["opinion_start"], row["opinion_end"] = start, end
        row["opinion_term"] = best_term(codes, kinds, tries[1], (start, end), (start, end))[0]
        row["explicit"], row["aspect_term"], row["tagger_row"] = explicit, term, index
        row["polarity"], row["confidence"] = tagged[POLARITY], confidences[index]


@kernel
def whole_spans(rows: Rows) -> Ints:
    """From the first word of each mention to its last."""
    spans = np.empty((len(rows), 2), np.int64)
    for index in range(len(rows)):
        row = rows[index]
        start, end = row["opinion_start"], row["opinion_end"]
        spans[index, 0] = min(start, row["aspect_start"]) if row["explicit"] else start
        spans[index, 1] = max(end, row["aspect_end"]) if row["explicit"] else end
    return spans
