"""Cut normalised reviews of one language into words, clauses and sentences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewpulse.arrays import Ints, bounds_of, rows_of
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

    @cached_property
    def words(self) -> list[str]:
        return self.words_at(np.arange(len(self.starts)))

    def words_at(self, places: Ints) -> list[str]:
        """The analysis needs few words as strings, and cuts those anew when it does."""
        return self.source.texts(np.column_stack([self.starts[places], self.ends[places]]))

    @property
    def review_word_bounds(self) -> Ints:
        return self.sentence_bounds[self.review_bounds]

    @cached_property
    def sentence_clause_bounds(self) -> Ints:
        return np.append(self.clauses[self.sentence_bounds[:-1]], self.clauses[-1] + 1)

    @cached_property
    def review_clause_bounds(self) -> Ints:
        return self.sentence_clause_bounds[self.review_bounds]

    @cached_property
    def clause_reviews(self) -> Ints:
        return rows_of(self.review_clause_bounds)

    @cached_property
    def content_ends(self) -> Ints:
        """Where each word ends that is not punctuation."""
        return self.ends[self.source.kinds[self.starts] <= SYMBOL]

    @cached_property
    def clause_spans(self) -> Ints:
        return self.spans(np.flatnonzero(np.diff(self.clauses, prepend=-1, append=-1)))

    def spans(self, word_bounds: Ints) -> Ints:
        """The start and end in `source.text` of each run of words."""
        return np.column_stack([self.starts[word_bounds[:-1]], self.ends[word_bounds[1:] - 1]])


def segment(source: Normalised, reviews: Ints, language: str) -> Segmented:
    """Segment the texts of `source` whose indexes are in `reviews`."""
    spans = source.spans()[reviews]
    # No token runs over a newline, so one call cuts all the texts.
    tokens = RULES[language].cut("\n".join(source.texts(spans)))
    lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
    joined_starts = bounds_of(lengths)[:-1]
    joined_bounds = bounds_of(spans[:, 1] + 1 - spans[:, 0])
    owners = rows_of(np.searchsorted(joined_starts, joined_bounds))
    starts = joined_starts + (spans[:, 0] - joined_bounds[:-1])[owners]
    ends = starts + lengths

    actions = split(source.codes, source.kinds, starts, ends, owners)
    kept = actions != DROP
    actions = actions[kept]
    openers = np.flatnonzero(actions == NEW_SENTENCE)
    return Segmented(
        language=language,
        source=source,
        starts=starts[kept],
        ends=ends[kept],
        clauses=np.cumsum(actions >= NEW_CLAUSE) - 1,
        sentence_bounds=np.append(openers, len(actions)),
        review_bounds=np.searchsorted(owners[kept][openers], np.arange(len(reviews) + 1)),
    )
