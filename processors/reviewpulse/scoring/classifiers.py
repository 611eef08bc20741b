"""Whole-review predictions: a paper's network, blended with the n-gram branch."""

from collections.abc import Mapping
from functools import cached_property

import msgspec
import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.jit import kernel
from reviewpulse.scoring.heads import NEGATIVE, NEUTRAL, POSITIVE
from reviewpulse.scoring.network import Network
from reviewpulse.scoring.ngrams import NgramModel, Ngrams
from reviewpulse.text.vocabulary import Encoded

POLARITY_COLUMNS, STAR_COLUMNS = slice(0, 3), slice(3, 8)
_COLUMN_POLARITIES = np.array(
    [NEGATIVE, NEUTRAL, POSITIVE, NEGATIVE, NEGATIVE, NEUTRAL, POSITIVE, POSITIVE]
)
_FIRST_STAR = int(STAR_COLUMNS.start)


class Blend(msgspec.Struct, dict=True):
    """A weighted sum of several branches' logits, fitted on held-out reviews."""

    labels: list[str]
    weights: list[list[float]]
    """By branch, then by label."""
    bias: list[float]

    @cached_property
    def _terms(self) -> Floats:
        return np.array([*self.weights, self.bias], np.float32)

    def logits(self, branch_logits: list[Floats]) -> Floats:
        weights, bias = self._terms[:-1, None], self._terms[-1]
        blended: Floats = np.add.reduce(np.array(branch_logits) * weights) + bias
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
        from_mentions = np.log1p(mentioned).take(_COLUMN_POLARITIES, 1)
        return [read["rows"], self._ngrams.logits(ngrams), from_mentions], read["items"].ravel()

    def predict(
        self, encoded: Encoded, ngrams: Ngrams, mentioned: Floats, leanings: Floats
    ) -> tuple[Ints, Floats, Ints, Ints]:
        """Each review's polarity, score, stars and key sentence.

        `leanings` is the reader's evidence for praise over complaint, as a logit.
        """
        branch_logits, attention = self.branch_logits(encoded, ngrams, mentioned)
        logits = self.blend.logits(branch_logits)
        return _sentiments(logits, leanings, attention, encoded.text.review_bounds)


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
        return _likeliest_labels(self.blend.logits(self.branch_logits(encoded, ngrams)))


@kernel
def _likeliest(logits: Floats) -> tuple[int, float]:
    """The index of the greatest logit, and its probability."""
    best, total = 0, 0.0
    for index in range(len(logits)):
        best = index if logits[index] > logits[best] else best
    for logit in logits:
        total += np.exp(logit - logits[best])
    return best, 1 / total


@kernel
def _likeliest_labels(logits: Floats) -> tuple[Ints, Floats]:
    labels, chances = np.empty(len(logits), np.int64), np.empty(len(logits), np.float32)
    for row in range(len(logits)):
        labels[row], chances[row] = _likeliest(logits[row])
    return labels, chances


@kernel
def _sentiments(
    logits: Floats, leanings: Floats, attention: Floats, bounds: Ints
) -> tuple[Ints, Floats, Ints, Ints]:
    polarities, stars, sentences = bounds[1:].copy(), bounds[1:].copy(), bounds[:-1].copy()
    scores = np.empty(len(logits), np.float32)
    for review in range(len(logits)):
        own = logits[review]
        own[NEGATIVE] -= leanings[review]
        own[POSITIVE] += leanings[review]
        polarity, chance = _likeliest(own[:_FIRST_STAR])
        lead = np.exp(own[POSITIVE] - own[polarity]) - np.exp(own[NEGATIVE] - own[polarity])
        polarities[review], scores[review] = polarity, chance * lead
        # Stars must not contradict the polarity: 1 to 3, 2 to 4, or 3 to 5.
        lowest = _FIRST_STAR + polarity
        stars[review] = 1 + polarity + _likeliest(own[lowest : lowest + 3])[0]
        sentences[review] += _likeliest(attention[bounds[review] : bounds[review + 1]])[0]
    return polarities, scores, stars, sentences
