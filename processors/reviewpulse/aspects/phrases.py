"""Find the exact words of each mention that the tagger extracted."""

from dataclasses import dataclass

import numpy as np

from reviewpulse.arrays import Bools, Ints
from reviewpulse.aspects.candidates import ASPECT_START, OPINION_START, POLARITY
from reviewpulse.aspects.extractor import Extraction
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.text.characters import SYMBOL
from reviewpulse.text.vocabulary import Encoded


@dataclass(frozen=True)
class Phrases:
    """One row for each mention. Spans are places in the normalised text."""

    explicit: Bools
    aspects: Ints
    opinions: Ints
    aspect_terms: Ints
    """The taxonomy's term in the aspect or, for an implied aspect, in the opinion's clause."""
    opinion_terms: Ints

    def spans(self) -> Ints:
        """From the first word of each mention to its last."""
        aspects = np.where(self.explicit[:, None], self.aspects, self.opinions)
        starts = np.minimum(aspects[:, 0], self.opinions[:, 0])
        return np.column_stack([starts, np.maximum(aspects[:, 1], self.opinions[:, 1])])

    def rows(self, chosen: Bools) -> "Phrases":
        return Phrases(*(column[chosen] for column in vars(self).values()))


def find_phrases(
    encoded: Encoded, extraction: Extraction, is_modifier: Bools, taxonomy: Taxonomy
) -> Phrases:
    """Widen each opinion over its degree and negation words, and each aspect to a whole term."""
    text, units, table = encoded.text, encoded.units, extraction.table
    spans = units.positions(table[:, :POLARITY])
    aspects, opinions = spans[:, :2], spans[:, 2:]
    explicit = table[:, ASPECT_START] >= 0

    joins_next = is_modifier[encoded.word_ids] & (np.diff(text.clauses, append=-1) == 0)
    phrase_openers = np.flatnonzero(~np.roll(joins_next, 1))
    opener_units = units.word_bounds[phrase_openers]
    openers = phrase_openers[np.searchsorted(opener_units, table[:, OPINION_START], "right") - 1]
    opinions[:, 0] = text.starts[openers]

    room = text.clause_spans[units.clauses[np.where(explicit, table[:, 0], table[:, 2])]]
    aspects[~explicit] = np.column_stack([room[:, 0], opinions[:, 1]])[~explicit]
    aspect_first = explicit & (aspects[:, 1] < opinions[:, 1])
    # A term may take in the start of the opinion, but not all of it.
    room[:, 1] = np.where(aspect_first, np.minimum(room[:, 1], opinions[:, 1] - 1), room[:, 1])
    room[:, 1] = np.maximum(room[:, 1], aspects[:, 1])
    terms = taxonomy.aspects.best_in(text.source, aspects, room)
    aspects[:, 0] = np.where(explicit, np.minimum(aspects[:, 0], terms[:, 1]), terms[:, 1])
    aspects[:, 1] = np.where(explicit, np.maximum(aspects[:, 1], terms[:, 2]), terms[:, 2])

    # An opinion starts after its aspect, even within one word (价格便宜).
    opinions[:, 0] = np.maximum(opinions[:, 0], np.where(aspect_first, aspects[:, 1], 0))
    opens_with_mark = text.source.kinds[opinions[:, 0]] > SYMBOL
    opinions[:, 0] += opens_with_mark & (opinions[:, 1] - opinions[:, 0] > 1)
    opinion_terms = taxonomy.opinions.best_in(text.source, opinions)[:, 0]
    return Phrases(explicit, aspects, opinions, terms[:, 0], opinion_terms)
