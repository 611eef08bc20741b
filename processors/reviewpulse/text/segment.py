"""Cut normalised reviews of one language into words, clauses and sentences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewpulse.arrays import Bytes, Ints, rows_of, span_rows
from reviewpulse.jit import count_below, kernel
from reviewpulse.lang import RULES
from reviewpulse.text.characters import SYMBOL
from reviewpulse.text.normalise import Normalised
from reviewpulse.text.split import DROP, NEW_CLAUSE, NEW_SENTENCE, split


@dataclass(frozen=True)
class Segmented:
    """The words of several reviews, end to end."""

    language: str
    source: Normalised
    starts: Ints
    """Where each word starts in `source.text`."""
    ends: Ints
    clauses: Ints
    """Each word's clause, counted through the batch."""
    sentence_bounds: Ints
    """Sentence `i` holds words `sentence_bounds[i]` to `sentence_bounds[i + 1]`."""
    review_bounds: Ints
    """Review `i` holds sentences `review_bounds[i]` to `review_bounds[i + 1]`."""
    sentence_clause_bounds: Ints
    clause_spans: Ints

    @cached_property
    def words(self) -> list[str]:
        return self.words_at(np.arange(len(self.starts)))

    def words_at(self, places: Ints) -> list[str]:
        """The analysis needs few words as strings, and cuts those anew when it does."""
        return self.source.texts(span_rows(self.starts[places], self.ends[places]))

    @property
    def review_word_bounds(self) -> Ints:
        return self.sentence_bounds[self.review_bounds]

    @cached_property
    def review_clause_bounds(self) -> Ints:
        return self.sentence_clause_bounds[self.review_bounds]

    @cached_property
    def clause_reviews(self) -> Ints:
        return rows_of(self.review_clause_bounds)

    def spans(self, word_bounds: Ints) -> Ints:
        """The start and end in `source.text` of each run of words."""
        return span_rows(self.starts[word_bounds[:-1]], self.ends[word_bounds[1:] - 1])


def segment(source: Normalised, reviews: Ints, language: str) -> Segmented:
    """Segment the texts of `source` whose indexes are in `reviews`."""
    spans = source.spans()[reviews]
    # No token runs over a newline, so one call cuts all the texts.
    tokens = RULES[language].cut("\n".join(source.texts(spans)))
    lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
    starts, ends, owners = _place(lengths, spans)
    actions = split(source.codes, source.kinds, starts, ends, owners)
    return Segmented(language, source, *_group(actions, starts, ends, owners, len(reviews)))


@kernel
def without_final_marks(kinds: Bytes, starts: Ints, ends: Ints, start: int, end: int) -> int:
    """Where a span of words ends, less the punctuation that ends it."""
    word = count_below(ends, end + 1) - 1
    while word >= 0 and ends[word] > start:
        if kinds[starts[word]] <= SYMBOL:
            return int(ends[word])
        word -= 1
    return end


@kernel
def _place(lengths: Ints, spans: Ints) -> tuple[Ints, Ints, Ints]:
    """Each token's start, end and text, where the tokens are those of the joined spans."""
    starts, ends, owners = lengths.copy(), lengths.copy(), lengths.copy()
    owner, offset = 0, 0
    for token in range(len(lengths)):
        while offset > spans[owner, 1] - spans[owner, 0]:
            offset -= spans[owner, 1] - spans[owner, 0] + 1
            owner += 1
        starts[token], owners[token] = spans[owner, 0] + offset, owner
        offset += lengths[token]
        ends[token] = spans[owner, 0] + offset
    return starts, ends, owners


@kernel
def _group(
    actions: Bytes, starts: Ints, ends: Ints, owners: Ints, reviews: int
) -> tuple[Ints, Ints, Ints, Ints, Ints, Ints, Ints]:
    """The arrays of `Segmented`, in their order. The kept tokens move up in their own arrays."""
    room = len(actions) + 1
    clauses, clause_spans = np.empty(room, np.int64), np.empty((room, 2), np.int64)
    first_words, first_clauses = np.empty(room, np.int64), np.empty(room, np.int64)
    review_bounds = np.zeros(reviews + 1, np.int64)
    word = clause = sentence = 0
    for token in range(len(actions)):
        if actions[token] == DROP:
            continue
        if actions[token] == NEW_SENTENCE:
            first_words[sentence], first_clauses[sentence] = word, clause
            sentence += 1
            review_bounds[owners[token] + 1] += 1
        if actions[token] >= NEW_CLAUSE:
            clause_spans[clause, 0] = starts[token]
            clause += 1
        starts[word], ends[word], clauses[word] = starts[token], ends[token], clause - 1
        clause_spans[clause - 1, 1] = ends[token]
        word += 1
    first_words[sentence], first_clauses[sentence] = word, clause
    for review in range(reviews):
        review_bounds[review + 1] += review_bounds[review]
    return (
        starts[:word],
        ends[:word],
        clauses[:word],
        first_words[: sentence + 1],
        review_bounds,
        first_clauses[: sentence + 1],
        clause_spans[:clause],
    )
