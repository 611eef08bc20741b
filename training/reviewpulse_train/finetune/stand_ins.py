"""Stand-ins for the corpora that the base learned from, which a user does not have."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

from reviewpulse.arrays import Floats, softmax
from reviewpulse.pipeline import SURE_CATEGORY
from reviewpulse.records.review import Review
from reviewpulse.scoring.classifiers import CategoryModel
from reviewpulse.text.vocabulary import Vocabulary
from reviewpulse_train.data.corpus import LabelledCorpus
from reviewpulse_train.data.written import read_written

_LEAST = {"train": 500, "dev": 60}
_MOST_BAGS = {"train": 5_000, "dev": 600}
_RENAMED_SHARE = 0.3


def written(language: str, split: str, count: int, seed: int) -> list[Review]:
    """About `count` of the packaged written reviews, with their labels."""
    reviews = read_written(language, split)
    return random.Random(seed).sample(reviews, min(len(reviews), max(_LEAST[split], count)))


class KnownCategories:
    """The base's category model, as a teacher of what it already knows."""

    def __init__(self, model: CategoryModel, language: str, vocabulary: Vocabulary) -> None:
        self.labels = model.labels
        self._model, self._language, self._vocabulary = model, language, vocabulary
        self._words = [word for word in vocabulary.words if word.isalpha()]
        # The vocabulary is in order of frequency, so Zipf's law gives each word's.
        frequencies = 1 / (np.arange(len(self._words)) + 20)
        weights = frequencies[:, None] * self.chances([Review(text=word) for word in self._words])
        self._word_chances = (weights / weights.sum(0)).T

    def chances(self, reviews: Sequence[Review]) -> Floats:
        corpus = LabelledCorpus.of(reviews, self._language, self._vocabulary)
        return softmax(
            self._model.blend.logits(self._model.branch_logits(corpus.encoded, corpus.ngrams))
        )

    def bags(self, split: str, count: int, seed: int) -> list[Review]:
        """Texts of words drawn for each category. The written reviews cover too few of them."""
        chance = np.random.default_rng([seed, split == "train"])
        each = min(max(count, _LEAST[split]), _MOST_BAGS[split]) // len(self.labels) + 1
        joiner = "" if self._language == "zh" else " "
        return [
            Review(text=joiner.join(self._words[word] for word in drawn[: chance.integers(4, 30)]))
            for chances in self._word_chances
            for drawn in chance.choice(len(chances), (each, 30), p=chances)
        ]

    def renamed(self, reviews: Sequence[Review]) -> list[int]:
        """The labels, by index, that the user calls something else: 手机 for `phone`."""
        sizes = Counter(review.category for review in reviews)
        chances = self.chances(reviews)
        sure = Counter(
            (review.category, int(row.argmax()))
            for review, row in zip(reviews, chances, strict=True)
            if row.max() >= SURE_CATEGORY
        )
        return [
            known
            for (own, known), count in sure.items()
            if count >= max(5, _RENAMED_SHARE * sizes[own]) and self.labels[known] not in sizes
        ]
