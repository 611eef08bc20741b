"""Runs the Gibbs chain of SWS-LDA or LDA over one corpus."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.errors import ReviewPulseError
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.polarity import membership, opinion_masses
from reviewpulse.topics.sampling import gibbs
from reviewpulse.topics.sampling.constraints import constrained_text
from reviewpulse.topics.sampling.settings import SamplerSettings

MAX_USES = 2**24
"""Of one word. Counts are float32, which cannot add 1 above this."""
PULL_INTERVAL = 10
"""Sweeps between updates of the memberships and the counts of global aspects."""


class History(NamedTuple):
    """What a model has learnt before, which the chain adds to its own counts."""

    counts: Floats
    """The corpus's words by topic."""
    totals: Floats
    vocabulary_size: int
    opinion_masses: Floats
    global_counts: Floats


class Sampler:
    """A Gibbs sampler for SWS-LDA or LDA.

    The first sweep places each word given those before it; later sweeps redraw them.
    """

    def __init__(
        self,
        corpus: Corpus,
        associations: Associations,
        settings: SamplerSettings,
        seed: int,
        history: History | None = None,
        threads: int = 1,
    ) -> None:
        size, uses = settings.topics, np.bincount(corpus.words, minlength=len(corpus.vocabulary))
        if uses.max(initial=0) >= MAX_USES:
            raise ReviewPulseError(f"a word is used over {MAX_USES:,} times; fit on fewer reviews")
        none = np.zeros(size, np.float32)
        self._history = history or History(none, none, len(uses), np.stack([none, none]), none)
        self._settings, self._sweeps = settings, 0
        self.text = constrained_text(corpus, associations, settings)
        self._opinions = np.flatnonzero(corpus.intensities)
        self._intensities = corpus.intensities[self._opinions]
        self._globals = np.flatnonzero(self.text.is_global)
        self.priors = gibbs.Priors(
            size,
            settings.alpha,
            settings.beta,
            settings.gamma,
            settings.beta * max(self._history.vocabulary_size, 2),
            settings.balance * size / (float(self._history.totals.sum()) + len(corpus.words) + 1),
            gibbs.padded_rows(4, size),
        )
        counts = gibbs.padded_rows(len(uses), size)
        counts[:, :size], counts[:, size] = self._history.counts, uses
        totals = np.zeros(counts.shape[1])
        totals[:size], totals[size] = self._history.totals, len(corpus.words)
        random = np.random.SeedSequence(seed).generate_state(threads, np.uint64).astype(np.uint64)
        topics = np.full(len(corpus.words), size, np.uint16)
        self.chain = gibbs.Chain(topics, self._first_sentiments(corpus), counts, totals, random)
        shares = np.linspace(0, len(corpus.words), threads + 1)[:-1]
        self._shards = list(pairwise([*np.searchsorted(corpus.bounds, shares), len(corpus)]))
        self._copies = [gibbs.padded_rows(len(uses), size) for _ in range(threads * (threads > 1))]
        self._update_pulls()

    @property
    def topics(self) -> Ints:
        """Each word's topic."""
        return self.chain.topics.astype(np.int64)

    def sweep(self, times: int = 1) -> None:
        for _ in range(times):
            # Threads that each began from nothing would disagree on what a topic is.
            if self._copies and self._sweeps:
                self._sweep_shards()
            else:
                self.sweep_reviews(self.chain, 0, self._shards[-1][1])
            self._sweeps += 1
            if self._sweeps % PULL_INTERVAL == 1:
                self._update_pulls()

    def mean_counts(self, sweeps: int) -> Floats:
        """Word by topic, the history included, averaged over this many more sweeps."""
        total = np.zeros_like(self.chain.counts)
        for _ in range(sweeps):
            self.sweep()
            total += self.chain.counts
        return np.asarray(np.maximum(total[:, : self._settings.topics] / sweeps, 0), np.float32)

    def sweep_reviews(self, chain: gibbs.Chain, first: int, last: int) -> None:
        gibbs.draw_topics(self.text, chain, self.priors, first, last)
        if self._settings.member:
            gibbs.draw_sentiments(self.text, chain, self.priors, first, last)

    def _sweep_shards(self) -> None:
        """Each thread sweeps its reviews against a copy of the counts; the changes are summed."""
        counts, totals, random = self.chain.counts, self.chain.totals, self.chain.random

        def sweep_shard(i: int) -> gibbs.Chain:
            chain = self.chain._replace(
                counts=self._copies[i], totals=totals.copy(), random=random[i:]
            )
            chain.counts[:] = counts
            self.sweep_reviews(chain, *self._shards[i])
            chain.counts[:] -= counts
            chain.totals[:] -= totals
            return chain

        with ThreadPoolExecutor(len(self._shards)) as pool:
            changes = list(pool.map(sweep_shard, range(len(self._shards))))
        for change in changes:
            counts += change.counts
            totals += change.totals

    def _first_sentiments(self, corpus: Corpus) -> np.ndarray:
        """A clause starts on the side of its own opinions, or else on that of its review's."""
        if not self._settings.member:
            return np.zeros(len(corpus.words), np.uint8)
        odds = np.repeat(self.text.clause_odds, np.diff(self.text.clause_bounds))
        tones = np.bincount(corpus.reviews, corpus.intensities)[corpus.reviews]
        return np.where(odds == 1, tones < 0, odds > 1).astype(np.uint8)

    def _update_pulls(self) -> None:
        settings, size, topics = self._settings, self._settings.topics, self.chain.topics
        masses, gathered = self._history.opinion_masses, self._history.global_counts + 1
        if self._sweeps and settings.member:
            said = topics[self._opinions].astype(np.int64)
            masses = np.add(masses, opinion_masses(said, self._intensities, size))
        if self._sweeps and settings.gather:
            gathered = gathered + np.bincount(topics[self._globals], minlength=size)
        positive = np.clip(membership(masses), 0.01, 0.99)
        pulls = self.priors.pulls[:, :size]
        pulls[:2] = np.stack([positive, 1 - positive]) ** settings.member
        pulls[2:] = pulls[:2] * (gathered / gathered.mean()) ** settings.gather
