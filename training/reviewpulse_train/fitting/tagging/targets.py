"""What the tagger should say for each unit, from labelled mentions or from a teacher."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from reviewpulse.arrays import Floats, Ints, bounds_of, softmax
from reviewpulse.aspects.mentions import POLARITIES
from reviewpulse.aspects.parse import Parse
from reviewpulse.aspects.spans import distance_columns, find_spans, inside_chances, pair_score
from reviewpulse.records.review import LabelledMention, Span
from reviewpulse.scoring import heads
from reviewpulse.text.vocabulary import Encoded, Units
from reviewpulse_train.data.corpus import LabelledCorpus

SPAN_COLUMNS = heads.PAIR_QUERY
UNKNOWN_SYNTAX = -1
Pair = tuple[Span, Span, float]


@dataclass
class Targets:
    """The tagger's input, and the output that it should learn to give."""

    features: Ints
    clauses: Ints
    sentence_bounds: Ints
    spans: Floats
    """Aspect, opinion and polarity distributions. Each sums to its weight, so zeros are unknown."""
    pairs: Ints
    """An aspect's span, an opinion's span and their two distance columns, in sentence order."""
    pair_chances: Floats
    syntax: Ints
    """Tag, relation and the offset to the head. UNKNOWN_SYNTAX except on a word's first unit."""

    @cached_property
    def aspect_starts(self) -> Ints:
        return np.ascontiguousarray(self.pairs[:, 0])

    @classmethod
    def of(cls, units: Units, spans: Floats, pairs: list[Pair]) -> "Targets":
        pairs = sorted(pairs)
        rows = [(*a, *o, *distance_columns(units.clauses, a, o)) for a, o, _ in pairs]
        return cls(
            units.features,
            units.clauses,
            units.sentence_bounds,
            spans,
            np.array(rows, np.int64).reshape(-1, 6),
            np.array([chance for _, _, chance in pairs], np.float32),
            np.full((len(spans), 3), UNKNOWN_SYNTAX),
        )

    @classmethod
    def joined(cls, parts: Sequence["Targets"]) -> "Targets":
        starts = bounds_of([len(part.spans) for part in parts])
        shifts = np.outer(starts, [1, 1, 1, 1, 0, 0])
        return cls(
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.clauses for part in parts]),
            bounds_of(np.concatenate([np.diff(part.sentence_bounds) for part in parts])),
            np.concatenate([part.spans for part in parts]),
            np.concatenate(
                [part.pairs + shift for part, shift in zip(parts, shifts, strict=False)]
            ),
            np.concatenate([part.pair_chances for part in parts]),
            np.concatenate([part.syntax for part in parts]),
        )


def labelled_targets(corpus: LabelledCorpus) -> Targets:
    units = corpus.encoded.units
    spans = np.zeros((len(units.starts), SPAN_COLUMNS), np.float32)
    sentence_bounds = units.sentence_bounds.tolist()
    pairs: list[Pair] = []
    for (first, end), mentions in _mentions_in_units(corpus):
        spans[first:end, heads.ASPECT + heads.OUTSIDE] = 1
        # A mention without an opinion means that this review's opinions are not all marked.
        spans[first:end, heads.OPINION + heads.OUTSIDE] = all(m.opinion_span for m in mentions)
        for mention in mentions:
            _mark(spans, mention)
        linked = {(mention.aspect_span, mention.opinion_span) for mention in mentions}
        aspects = {aspect for aspect, opinion in linked if aspect and opinion}
        for aspect, opinion in product(aspects, {opinion for _, opinion in linked if opinion}):
            units_at_ends = (min(aspect[0], opinion[0]), max(aspect[1], opinion[1]) - 1)
            if len({bisect_right(sentence_bounds, unit) for unit in units_at_ends}) == 1:
                pairs.append((aspect, opinion, (aspect, opinion) in linked))
    polarities = spans[:, heads.POLARITY :]
    polarities /= np.maximum(polarities.sum(1, keepdims=True), 1)
    return Targets.of(units, spans, pairs)


def _mark(spans: Floats, mention: LabelledMention) -> None:
    for column, span in (
        (heads.ASPECT, mention.aspect_span),
        (heads.OPINION, mention.opinion_span),
    ):
        if span:
            spans[span[0] : span[1], column : column + 3] = 0
            spans[span[0], column + heads.BEGIN] = 1
            spans[span[0] + 1 : span[1], column + heads.INSIDE] = 1
            spans[span[0] : span[1], heads.POLARITY + POLARITIES.index(mention.polarity)] = 1


def _mentions_in_units(corpus: LabelledCorpus) -> Iterator[tuple[Span, list[LabelledMention]]]:
    """Each labelled review's range of units, and its mentions with their spans in units."""
    text, units = corpus.encoded.text, corpus.encoded.units
    starts = text.source.origins[units.starts].tolist()
    ends = text.source.origins[units.ends].tolist()

    def to_units(span: Span | None, first: int, end: int) -> Span | None:
        if span is None:
            return None
        found = bisect_right(ends, span[0], first, end), bisect_left(starts, span[1], first, end)
        return found if found[0] < found[1] else None

    extents = pairwise(units.sentence_bounds[text.review_bounds].tolist())
    for review, extent in zip(corpus.reviews, extents, strict=True):
        if review.mentions is not None:
            yield (
                extent,
                [
                    LabelledMention(
                        aspect_span=to_units(mention.aspect_span, *extent),
                        opinion_span=to_units(mention.opinion_span, *extent),
                        polarity=mention.polarity,
                    )
                    for mention in review.mentions
                ],
            )


def taught_targets(encoded: Encoded, outputs: Floats) -> Targets:
    """The soft answers of another network. Its syntax columns are not read."""
    units = encoded.units
    spans = softmax(outputs[:, :SPAN_COLUMNS].reshape(-1, 3, 3)).reshape(-1, SPAN_COLUMNS)
    in_aspect = inside_chances(outputs, heads.ASPECT)
    in_opinion = inside_chances(outputs, heads.OPINION)
    spans[:, heads.POLARITY :] *= np.maximum(in_aspect, in_opinion)[:, None]
    pairs = [
        (
            aspect,
            opinion,
            0.5 + np.tanh(pair_score(outputs, units.clauses, aspect, opinion) / 2) / 2,
        )
        for start, end in pairwise(units.sentence_bounds.tolist())
        for aspect, opinion in product(
            find_spans(outputs, heads.ASPECT, in_aspect, start, end),
            find_spans(outputs, heads.OPINION, in_opinion, start, end),
        )
    ]
    return Targets.of(units, spans, pairs)


def syntax_targets(units: Units, parse: Parse) -> Ints:
    firsts = units.word_bounds[:-1]
    syntax = np.full((len(units.starts), 3), UNKNOWN_SYNTAX)
    syntax[firsts] = np.column_stack([parse.tags, parse.relations, firsts[parse.heads] - firsts])
    return syntax
