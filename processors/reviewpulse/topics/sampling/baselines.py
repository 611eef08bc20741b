"""JST (Lin and He 2009) and ASUM (Jo and Oh 2011), which the paper compares SWS-LDA with.

Both give each sentiment its own topics, and differ in what shares one: a word or a sentence.
The first half of the topics are the positive ones.
"""

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.jit import kernel
from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.sampling.settings import SamplerSettings


class JointSampler:
    """A Gibbs sampler for JST or ASUM, which draw a sentiment together with each topic."""

    def __init__(
        self, corpus: Corpus, settings: SamplerSettings, seed: int, *, by_sentence: bool
    ) -> None:
        size, words = settings.topics, corpus.words
        opens = corpus.opens(corpus.sentences) if by_sentence else np.ones(len(words), np.bool_)
        self._corpus, self._settings = corpus, settings
        self._unit_bounds = np.append(np.flatnonzero(opens), len(words))
        self._review_units = np.searchsorted(self._unit_bounds, corpus.bounds)
        keys = np.cumsum(opens) * len(corpus.vocabulary) + words
        order = np.argsort(keys, kind="stable")
        self._repeats = np.zeros(len(words), np.float32)
        self._repeats[order] = np.arange(len(words)) - np.searchsorted(keys[order], keys[order])
        self.sides = (np.arange(size) >= (size + 1) // 2).astype(np.int64)
        """Each topic's sentiment: 0 is positive, 1 negative."""
        self.betas = np.ascontiguousarray(_lexicon_betas(corpus, settings.beta)[:, self.sides])
        self._counts = np.zeros_like(self.betas)
        self._totals = self.betas.sum(axis=0, dtype=np.float64)
        self._unit_topics = np.full(len(self._unit_bounds) - 1, -1)
        self._random = np.random.default_rng(seed)

    @property
    def topics(self) -> Ints:
        """Each word's topic."""
        return np.repeat(self._unit_topics, np.diff(self._unit_bounds))

    def sweep(self, times: int = 1) -> None:
        for _ in range(times):
            _draw_units(
                self._corpus.words,
                self._repeats,
                self._unit_bounds,
                self._review_units,
                self._unit_topics,
                self._counts,
                self._totals,
                self.betas,
                self.sides,
                self._settings.alpha,
                self._settings.gamma,
                self._random.random(len(self._unit_topics)),
            )


def _lexicon_betas(corpus: Corpus, beta: float) -> Floats:
    """Word by sentiment. An opinion that nearly always has one sign is kept from the other."""
    size = len(corpus.vocabulary)
    signs = (corpus.intensities > 0, corpus.intensities < 0)
    uses = np.stack([np.bincount(corpus.words, sign, size) for sign in signs], axis=1)
    all_uses = np.bincount(corpus.words, minlength=size)[:, None]
    barred = (uses[:, ::-1] >= 3) & (uses[:, ::-1] >= 4 * uses) & (2 * uses[:, ::-1] >= all_uses)
    return np.where(barred, beta * 1e-6, beta).astype(np.float32)


@kernel
def _draw_units(
    words: Ints,
    repeats: Floats,
    unit_bounds: Ints,
    review_units: Ints,
    unit_topics: Ints,
    counts: Floats,
    totals: np.ndarray,
    betas: Floats,
    sides: Ints,
    alpha: float,
    gamma: float,
    uniforms: np.ndarray,
) -> None:
    """`totals` include the priors. `repeats` counts a word's earlier uses in its unit."""
    size = len(sides)
    weights, local, on_side, alpha_sums = np.zeros(size), np.zeros(size), np.zeros(2), np.zeros(2)
    for k in range(size):
        alpha_sums[sides[k]] += alpha

    def count(unit: int, step: int) -> None:
        topic = unit_topics[unit]
        local[topic] += step
        on_side[sides[topic]] += step
        for i in range(unit_bounds[unit], unit_bounds[unit + 1]):
            counts[words[i], topic] += step
            totals[topic] += step

    for review in range(len(review_units) - 1):
        local[:], on_side[:] = 0, 0
        for unit in range(review_units[review], review_units[review + 1]):
            if unit_topics[unit] >= 0:
                local[unit_topics[unit]] += 1
                on_side[sides[unit_topics[unit]]] += 1
        for unit in range(review_units[review], review_units[review + 1]):
            if unit_topics[unit] >= 0:
                count(unit, -1)
            positive = (on_side[0] + gamma) / (on_side[0] + alpha_sums[0])
            negative = (on_side[1] + gamma) / (on_side[1] + max(alpha_sums[1], alpha))
            for k in range(size):
                weights[k] = (local[k] + alpha) * (negative if sides[k] else positive)
            total = 1.0
            for place, i in enumerate(range(unit_bounds[unit], unit_bounds[unit + 1])):
                scale, total, word = 1 / total, 0.0, words[i]  # A long sentence would underflow.
                for k in range(size):
                    chance = counts[word, k] + repeats[i] + np.float64(betas[word, k])
                    weights[k] *= scale * chance / (totals[k] + place)
                    total += weights[k]
            target, topic = uniforms[unit] * total - weights[0], 0
            while target >= 0 and topic < size - 1:
                topic += 1
                target -= weights[topic]
            unit_topics[unit] = topic
            count(unit, 1)
