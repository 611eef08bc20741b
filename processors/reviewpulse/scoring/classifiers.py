"""Whole-review predictions: a paper's network, blended with the n-gram branch."""

from collections.abc import Mapping

import msgspec
import numpy as np

from reviewpulse.arrays import Floats, Ints, rows_of, softmax
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.scoring.heads import NEGATIVE, NEUTRAL, POSITIVE
from reviewpulse.scoring.network import Network
from reviewpulse.scoring.ngrams import NgramModel, Ngrams
from reviewpulse.text.vocabulary import Encoded

POLARITY_COLUMNS, STAR_COLUMNS = slice(0, 3), slice(3, 8)
_COLUMN_POLARITIES = [NEGATIVE, NEUTRAL, POSITIVE, NEGATIVE, NEGATIVE, NEUTRAL, POSITIVE, POSITIVE]
# By label, the star ratings that do not contradict it.
_FITTING_STARS = np.array([[1, 1, 1, 0, 0], [0, 1, 1, 1, 0], [0, 0, 1, 1, 1]], np.float32)


class Blend(msgspec.Struct):
    """A weighted sum of several branches' logits, fitted on held-out reviews."""

    labels: list[str]
    weights: list[list[float]]
    """By branch, then by label."""
    bias: list[float]

    def logits(self, branch_logits: list[Floats]) -> Floats:
        weights = np.array(self.weights, np.float32)[:, None]
        blended: Floats = (np.stack(branch_logits) * weights).sum(0) + np.array(
            self.bias, np.float32
        )
        return blended


class SentimentModel:
    """Predicts a whole review's polarity, stars and key sentence."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._sentences = Network(files[BundleFiles.SENTIMENT_SENTENCES])
        self._reviews = Network(files[BundleFiles.SENTIMENT_REVIEWS])
        self._ngrams = NgramModel.from_bytes(files[BundleFiles.SENTIMENT_NGRAMS])
        self.blend = msgspec.json.decode(files[BundleFiles.SENTIMENT_BLEND], type=Blend)

    def branch_logits(
        self, encoded: Encoded, ngrams: Ngrams, mentioned: Floats
    ) -> tuple[list[Floats], Floats]:
        """The logits to blend, and each sentence's attention weight.

        `mentioned` is each review's summed mention confidence, by polarity.
        """
        vectors = self._sentences.run(encoded.word_ids, encoded.text.sentence_bounds)["rows"]
        read = self._reviews.run(vectors, encoded.text.review_bounds)
        from_mentions = np.log1p(mentioned)[:, _COLUMN_POLARITIES]
        return [read["rows"], self._ngrams.logits(ngrams), from_mentions], read["items"][:, 0]

    def predict(
        self, encoded: Encoded, ngrams: Ngrams, mentioned: Floats, leanings: Floats
    ) -> tuple[Ints, Floats, Ints, Ints]:
        """Each review's polarity, score, stars and key sentence.

        `leanings` is the reader's evidence for praise over complaint, as a logit.
        """
        branch_logits, attention = self.branch_logits(encoded, ngrams, mentioned)
        logits = self.blend.logits(branch_logits)
        logits[:, NEGATIVE] -= leanings
        logits[:, POSITIVE] += leanings
        chances = softmax(logits[:, POLARITY_COLUMNS])
        polarities = chances.argmax(1)
        stars = (softmax(logits[:, STAR_COLUMNS]) * _FITTING_STARS[polarities]).argmax(1) + 1
        bounds = encoded.text.review_bounds
        key_sentences = np.lexsort((-attention, rows_of(bounds)))[bounds[:-1]]
        return polarities, chances[:, POSITIVE] - chances[:, NEGATIVE], stars, key_sentences


class CategoryModel:
    """Predicts the category of product that a review is about."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._network = Network(files[BundleFiles.CATEGORY])
        self._ngrams = NgramModel.from_bytes(files[BundleFiles.CATEGORY_NGRAMS])
        self.blend = msgspec.json.decode(files[BundleFiles.CATEGORY_BLEND], type=Blend)
        self.labels = self.blend.labels

    def branch_logits(self, encoded: Encoded, ngrams: Ngrams) -> list[Floats]:
        read = self._network.run(encoded.word_ids, encoded.text.review_word_bounds)
        return [read["rows"], self._ngrams.logits(ngrams)]

    def predict(self, encoded: Encoded, ngrams: Ngrams) -> tuple[Ints, Floats]:
        """Each review's best label, as an index, and its probability."""
        chances = softmax(self.blend.logits(self.branch_logits(encoded, ngrams)))
        return chances.argmax(1), chances.max(1)
