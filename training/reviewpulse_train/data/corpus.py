"""Labelled reviews of one language, read through the serving front end."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewpulse.records.review import Review
from reviewpulse.scoring.ngrams import Ngrams, find_ngrams
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import Segmented, segment
from reviewpulse.text.vocabulary import Encoded, Vocabulary
from reviewpulse.word_filter import is_public_word


def segment_reviews(reviews: Sequence[Review], language: str) -> Segmented:
    source = normalise([review.text for review in reviews])
    return segment(source, np.arange(len(reviews)), language)


@dataclass(frozen=True)
class LabelledCorpus:
    """Reviews of one language, with the encoded form that the networks read."""

    reviews: Sequence[Review]
    encoded: Encoded

    @classmethod
    def of(
        cls, reviews: Sequence[Review], language: str, vocabulary: Vocabulary
    ) -> "LabelledCorpus":
        return cls(reviews, vocabulary.encode(segment_reviews(reviews, language)))

    @property
    def language(self) -> str:
        return self.encoded.text.language

    @cached_property
    def ngrams(self) -> Ngrams:
        return find_ngrams(self.encoded)


def build_vocabulary(text: Segmented, size: int) -> Vocabulary:
    """The commonest words, and the characters that are not rare. Private words are left out."""
    counts = Counter(text.words)
    counts = Counter({word: count for word, count in counts.items() if is_public_word(word)})
    words = [word for word, count in counts.most_common(size) if count >= 3]
    codes, occurrences = np.unique(text.source.codes, return_counts=True)
    return Vocabulary(words, "".join(map(chr, codes[occurrences >= 3])))
