"""One topic model: fading counts over a bounded vocabulary."""

from dataclasses import dataclass, field, replace

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.documents import Role
from reviewpulse.topics.identity import Identity, top
from reviewpulse.topics.pairs import PAIR, count_pairs, summed
from reviewpulse.topics.polarity import opinion_masses
from reviewpulse.topics.sampling.constraints import are_global
from reviewpulse.topics.sampling.sampler import History, Sampler
from reviewpulse.topics.sampling.settings import SamplerSettings

HALF_LIFE = 10_000
"""Reviews after which a count has halved."""
RECENT_HALF_LIFE = 1_000
MAX_WORDS = 12_000
MAX_PAIRS = 6_000
SMALL_BATCH, MINI_BATCH = 600, 3_000
"""Between these, a formed model takes a third of its weight at once. More needs many sweeps."""
SETTLING_SWEEPS = 10
FIRST_SWEEPS = 300
"""Times the squared share of the mini-batch in the model: the first ones shape the topics."""
AVERAGED_SWEEPS = 15
LEAST_REVIEWS = 0.25
"""A topic of the stream is shown once its share of the recent reviews is worth so many."""
_TRACE = 0.2

USAGE = np.dtype([("usual", "<f4"), ("recent", "<f4"), ("aspect", "<f4"), ("tone", "<f4")])
"""Reviews that used a word or topic, fading slowly and fast; those that used it as an aspect,
fading slowly; and the sum of the signs of their opinions, fading fast."""


@dataclass
class TopicModel:
    """The word counts of each topic, for one language and category. Old counts fade."""

    words: list[str]
    counts: Floats
    """Word by topic."""
    opinion_masses: Floats
    pairs: np.ndarray
    word_usage: np.ndarray
    topic_usage: np.ndarray
    """Each review is shared among the topics of its words."""
    identities: list[Identity] = field(default_factory=list)
    weight: float = 0.0
    """How many reviews `counts` is worth."""
    learnt: int = 0
    """Reviews learnt from the stream."""
    squared_weights: tuple[float, ...] = (0.0, 0.0, 0.0)
    """Summed over reviews: the fast weight squared, fast times slow, and slow squared."""

    @classmethod
    def empty(cls, topics: int) -> "TopicModel":
        counts, masses = np.zeros((0, topics), np.float32), np.zeros((2, topics), np.float32)
        return cls(
            [], counts, masses, np.zeros(0, PAIR), np.zeros(0, USAGE), np.zeros(topics, USAGE)
        )

    @classmethod
    def of(cls, corpus: Corpus, assignments: Ints, topics: int) -> "TopicModel":
        """The model that a sampler's assignments of words to topics stand for."""
        model = cls.empty(topics)
        words = model._admit(corpus.vocabulary)[corpus.words]
        np.add.at(model.counts, (words, assignments), np.float32(1))
        model._add_statistics(corpus, words, assignments)
        model.make_usual(len(corpus))
        return model

    @property
    def topics(self) -> int:
        return int(self.counts.shape[1])

    def learn(self, corpus: Corpus, associations: Associations, settings: SamplerSettings) -> None:
        """Sample each mini-batch against the faded counts, and add it to them."""
        size = MINI_BATCH
        if self.weight >= SMALL_BATCH:
            size = min(size, max(SMALL_BATCH, int(self.weight / 3)))
        for reviews in np.array_split(np.arange(len(corpus)), len(corpus) // size + 1):
            batch = corpus.select(reviews)
            self.fade(len(batch))
            ids = self._admit(batch.vocabulary)
            gathered = self.counts[are_global(self.words, associations)].sum(axis=0)
            totals = self.counts.sum(axis=0)
            history = History(
                self.counts[ids], totals, len(self.words), self.opinion_masses, gathered
            )
            sampler = Sampler(batch, associations, settings, self.learnt, history)
            share = len(batch) / (self.weight + len(batch) + 1)
            sampler.sweep(SETTLING_SWEEPS + round(FIRST_SWEEPS * share**2))
            # These words are never drawn again, so one draw would fix a rare word's topic for good.
            self.counts[ids] = sampler.mean_counts(AVERAGED_SWEEPS)
            self._add_statistics(batch, ids[batch.words], sampler.topics)
            self.learnt += len(batch)
        self.prune(MAX_WORDS, MAX_PAIRS)

    def fade(self, reviews: int) -> None:
        slow, fast = 0.5 ** (reviews / HALF_LIFE), 0.5 ** (reviews / RECENT_HALF_LIFE)
        # A young model forgets faster, since its first reviews were placed knowing the least.
        self.lighten(self.weight * min(slow, 1 - reviews / (2 * self.weight + reviews + 1)))
        self.pairs["recent"] *= fast
        factors = (fast * fast, fast * slow, slow * slow)
        self.squared_weights = tuple(np.multiply(self.squared_weights, factors).tolist())
        for usage in (self.word_usage, self.topic_usage):
            for name, factor in zip(USAGE.names or (), (slow, fast, slow, fast), strict=True):
                usage[name] *= factor

    def lighten(self, weight: float) -> None:
        """Make the topics worth at most `weight` reviews, so that new ones move them more."""
        if self.weight > weight:
            factor, self.weight = weight / self.weight, weight
            self.counts *= factor
            self.opinion_masses *= factor
            self.pairs["count"] *= factor
            self.pairs["intensity"] *= factor

    def make_usual(self, reviews: float) -> None:
        """Make all use so far the baseline of the trends, worth at most `reviews`."""
        factor = min(reviews / max(float(self.topic_usage["usual"].sum()), 1), 1)
        self.pairs["recent"] = 0
        self.squared_weights = (0.0, 0.0, self.squared_weights[2] * factor**2)
        for usage in (self.word_usage, self.topic_usage):
            usage["usual"] *= factor
            usage["aspect"] *= factor
            usage["recent"] = usage["tone"] = 0

    def fork(self, weight: float) -> "TopicModel":
        """A new model from these topics, without the words that only a bundle had brought."""
        model = TopicModel(
            self.words.copy(),
            self.counts * (self.word_usage["recent"] > 0)[:, None],
            self.opinion_masses.copy(),
            self.pairs.copy(),
            np.zeros_like(self.word_usage),
            np.zeros_like(self.topic_usage),
            weight=self.weight,
        )
        model.lighten(weight)
        return model

    def own_part(self) -> "TopicModel":
        """What the stream's reviews account for. A bundle's counts only guide the sampler.

        A bundle brings no recent use, so no word or pair counts for more than its recent use
        stands for, and a topic that the stream hardly uses is left empty.
        """
        recent = self.topic_usage["recent"]
        is_used = recent >= LEAST_REVIEWS
        scale = max(1.0, min(self.learnt, self.weight) / max(float(recent.sum()), 1))

        def part(count: Floats, its_recent: Floats) -> Floats:
            return np.array(np.minimum(1, scale * its_recent / np.maximum(count, 1e-9)), np.float32)

        counts = self.counts * part(self.counts.sum(axis=1), self.word_usage["recent"])[:, None]
        pairs = self.pairs[self.pairs["recent"] > 0]
        own = part(pairs["count"], pairs["recent"])
        pairs["count"] *= own
        pairs["intensity"] *= own
        masses = opinion_masses(pairs["topic"].astype(np.int64), pairs["intensity"], self.topics)
        # A word that the bundle has in other topics too leaves traces there.
        counts *= is_used
        counts *= counts >= np.minimum(_TRACE, counts.max(axis=1, keepdims=True))
        return replace(
            self,
            counts=counts,
            opinion_masses=masses,
            pairs=pairs,
        )

    def prune(self, max_words: int, max_pairs: int) -> None:
        """Drop the least used words and pairs. Recent use counts most, or none could enter."""
        boost = HALF_LIFE / RECENT_HALF_LIFE
        self.counts[self.counts < 0.01] = 0
        uses = self.counts.sum(axis=1)
        kept = np.sort(top((uses + boost * self.word_usage["recent"]) * (uses > 0), max_words))
        moved = np.full(len(self.words) + 1, -2)
        moved[kept], moved[-1] = np.arange(len(kept)), -1
        self.words = [self.words[i] for i in kept.tolist()]
        self.counts, self.word_usage = self.counts[kept], self.word_usage.take(kept)
        pairs = self.pairs
        pairs["aspect"], pairs["word"] = moved[pairs["aspect"]], moved[pairs["word"]]
        alive = (pairs["aspect"] > -2) & (pairs["word"] > -2) & (pairs["count"] >= 0.01)
        self.pairs = pairs.take(top((pairs["count"] + boost * pairs["recent"]) * alive, max_pairs))

    def reorder(self, order: Ints) -> None:
        """Make topic `order[k]` topic `k`."""
        self.counts = np.ascontiguousarray(self.counts[:, order])
        self.opinion_masses = self.opinion_masses[:, order]
        self.topic_usage = self.topic_usage[order]
        self.pairs["topic"] = np.argsort(order)[self.pairs["topic"]]

    def _admit(self, vocabulary: list[str]) -> Ints:
        """The ids of these words, with rows added for the new ones."""
        ids = dict(zip(self.words, range(len(self.words)), strict=True))
        found = np.array([ids.setdefault(word, len(ids)) for word in vocabulary], np.int64)
        added = len(ids) - len(self.words)
        self.words = list(ids)
        self.counts = np.concatenate([self.counts, np.zeros((added, self.topics), np.float32)])
        self.word_usage = np.concatenate([self.word_usage, np.zeros(added, USAGE)])
        return found

    def _add_statistics(self, corpus: Corpus, words: Ints, topics: Ints) -> None:
        size = len(self.words)
        self.opinion_masses += opinion_masses(topics, corpus.intensities, self.topics)
        pairs = np.concatenate([self.pairs, count_pairs(corpus, words, topics)])
        self.pairs = summed(pairs, "topic", "role", "aspect", "word")
        reviews = int(np.count_nonzero(np.diff(corpus.bounds)))
        self.weight += reviews
        self.squared_weights = tuple(total + reviews for total in self.squared_weights)
        tones = np.sign(np.bincount(corpus.reviews, corpus.intensities))[corpus.reviews]
        aspects = (corpus.roles == Role.ASPECT) | (corpus.roles == Role.SUB_ASPECT)
        _, uses, repeats = np.unique(
            corpus.reviews * size + words, return_inverse=True, return_counts=True
        )
        for usage, ids, shares in (
            (self.word_usage, words, 1 / repeats[uses]),
            (self.topic_usage, topics, 1 / np.diff(corpus.bounds)[corpus.reviews]),
        ):
            amounts = (shares, shares, shares * aspects, shares * tones)
            for name, amount in zip(USAGE.names or (), amounts, strict=True):
                usage[name] = usage[name] + np.bincount(ids, amount, len(usage))
