"""Turn extracted spans into mentions: their words, group, polarity and intensity."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reviewpulse.arrays import Bools, Floats, Ints
from reviewpulse.aspects.candidates import ASPECT_START, OPINION_START, POLARITY
from reviewpulse.aspects.extractor import Extraction
from reviewpulse.aspects.intensity import is_negated, strength
from reviewpulse.aspects.taxonomy import OVERALL, Taxonomy
from reviewpulse.records.result import OTHER, Mention
from reviewpulse.records.review import Polarity
from reviewpulse.scoring.heads import NEGATIVE, NEUTRAL, POSITIVE
from reviewpulse.text.characters import SYMBOL
from reviewpulse.text.vocabulary import Encoded

POLARITIES: tuple[Polarity, ...] = ("negative", "neutral", "positive")


@dataclass(frozen=True)
class Phrases:
    """One row for each mention. Spans are places in the normalised text."""

    explicit: Bools
    aspects: Ints
    opinions: Ints
    aspect_terms: Ints
    """The taxonomy's term in the aspect or, for an implied aspect, in the opinion's clause."""
    opinion_terms: Ints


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


class MentionWriter:
    def __init__(self, taxonomy: Taxonomy, implied_aspects: Mapping[str, str]) -> None:
        """`implied_aspects` is the mined set Sdo, from an opinion's head word to its aspect."""
        self._taxonomy, self._mined = taxonomy, implied_aspects

    def write(
        self,
        encoded: Encoded,
        extraction: Extraction,
        phrases: Phrases,
        head_words: Ints,
        texts: list[str],
        categories: list[str],
    ) -> tuple[list[list[Mention]], Floats]:
        """Each review's mentions, and the intensity of each row of `phrases`."""
        source = encoded.text.source
        groups, implied = self._name(encoded, phrases, head_words)
        polarities = self._polarities(encoded, extraction, phrases, groups, categories)
        sizes = list(map(strength, source.texts(phrases.opinions)))
        intensities = np.array(sizes) * (polarities - NEUTRAL)
        mentions: list[list[Mention]] = [[] for _ in texts]
        written = set()
        places = source.origins[np.hstack([phrases.aspects, phrases.opinions])].T.tolist()
        for review, explicit, spans, group, aspect, polarity, intensity, confidence in zip(
            extraction.reviews.tolist(),
            phrases.explicit.tolist(),
            zip(*places, strict=True),
            groups,
            implied,
            polarities.tolist(),
            intensities.tolist(),
            extraction.confidences.astype(np.float64).round(2).tolist(),
            strict=True,
        ):
            text, aspect_span, opinion_span = texts[review], None, (spans[2], spans[3])
            if explicit:
                aspect, aspect_span = text[spans[0] : spans[1]], (spans[0], spans[1])
            # Widening can make two mentions one.
            if (identity := (review, aspect_span, spans[2])) in written:
                continue
            written.add(identity)
            opinion, label = text[spans[2] : spans[3]], POLARITIES[polarity]
            mentions[review].append(
                Mention(
                    aspect, aspect_span, opinion, opinion_span, group, label, intensity, confidence
                )
            )
        return mentions, intensities.astype(np.float32)

    def _name(
        self, encoded: Encoded, phrases: Phrases, head_words: Ints
    ) -> tuple[list[str], list[str | None]]:
        """Each mention's group, and its aspect where that is implied."""
        taxonomy, text = self._taxonomy, encoded.text
        groups = [taxonomy.aspect_groups[term] for term in phrases.aspect_terms.tolist()]
        aspects: list[str | None] = [None] * len(groups)
        terms, bare = phrases.opinion_terms, np.flatnonzero(~phrases.explicit)
        for row in np.flatnonzero(phrases.explicit & (terms >= 0)).tolist():
            # 手机很耗电 is about the battery.
            if groups[row] == OVERALL:
                groups[row] = taxonomy.implications[terms[row]][0]
        mined: dict[int, str] = {}
        for row, term, near, head in zip(
            bare.tolist(),
            terms[bare].tolist(),
            text.source.texts(phrases.aspects[bare]),
            text.words_at(head_words[bare]),
            strict=True,
        ):
            if groups[row] not in (OVERALL, OTHER):
                aspects[row] = near
            elif term >= 0:
                groups[row], aspects[row] = taxonomy.implications[term]
            elif aspect := self._mined.get(head):
                aspects[row] = mined[row] = aspect
        for row, group in zip(mined, taxonomy.groups_of(list(mined.values())), strict=True):
            groups[row] = group
        return groups, aspects

    def _polarities(
        self,
        encoded: Encoded,
        extraction: Extraction,
        phrases: Phrases,
        groups: list[str],
        categories: list[str],
    ) -> Ints:
        """The tagger's, unless one of the taxonomy's rules names a word of the opinion."""
        source, polarities = encoded.text.source, extraction.table[:, POLARITY].copy()
        for rule, words in self._taxonomy.polarity_rules:
            found = words.best_in(source, phrases.opinions)
            for row in np.flatnonzero(found[:, 0] >= 0):
                category = categories[extraction.reviews[row]]
                if rule.category in (None, category) and rule.group in (None, groups[row]):
                    praises = found[row, 0] < len(rule.positive)
                    negated = is_negated(source.text[phrases.opinions[row, 0] : found[row, 1]])
                    polarities[row] = POSITIVE if praises != negated else NEGATIVE
        return polarities
