"""Fits topics to a fixed set of reviews, by SWS-LDA or by one of its rivals."""

import time
from collections.abc import Callable, Mapping
from typing import Literal

import msgspec

from reviewpulse.records.topic import Topic
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.categories import MAX_MODELS, MIN_REVIEWS
from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.describe import describe
from reviewpulse.topics.mining import Evidence, mine
from reviewpulse.topics.model import TopicModel
from reviewpulse.topics.sampling.baselines import JointSampler
from reviewpulse.topics.sampling.sampler import Sampler
from reviewpulse.topics.sampling.settings import Method, SamplerSettings

ALL = "all"
"""The category of a model that was fitted to every category."""


class Survey(msgspec.Struct, kw_only=True):
    """The topics found in a fixed set of reviews, as `reviewpulse topics` gives them."""

    schema: Literal[1] = 1
    method: Method
    reviews: int = 0
    tokens: int = 0
    """Sampled in one sweep."""
    sweeps: int
    seconds: float = 0.0
    """Spent in the sweeps."""
    topics: list[Topic] = []


class SurveyPlan:
    """The models to fit. A stray few reviews in another language or category get none."""

    def __init__(self, corpora: Mapping[str, Corpus], *, by_category: bool) -> None:
        least = min(MIN_REVIEWS, sum(map(len, corpora.values())) / 50)
        self.corpora = {name: corpus for name, corpus in corpora.items() if len(corpus) >= least}
        self.left_out = {name: len(corpora[name]) for name in corpora.keys() - self.corpora.keys()}
        self.parts: list[tuple[str, Corpus]] = []
        for corpus in self.corpora.values():
            own = corpus.common_categories(least)[:MAX_MODELS]
            parts = corpus.by_category(own) if by_category else {ALL: corpus}
            self.parts += [(name, parts[name]) for name in sorted(parts) if len(parts[name].words)]


def survey(
    plan: SurveyPlan,
    known: Mapping[str, Associations],
    method: Method,
    settings: SamplerSettings,
    *,
    sweeps: int,
    seed: int,
    threads: int,
    on_sweep: Callable[[], None],
) -> Survey:
    """`known` associations, a bundle's, fill in for the words that these reviews say little of."""
    found, associations = Survey(method=method, sweeps=sweeps), {}
    for language, corpus in plan.corpora.items():
        evidence = Evidence()
        evidence.add_corpus(corpus)
        associations[language] = mine(evidence, known.get(language))
    for category, corpus in plan.parts:
        mined = associations[corpus.language]
        sampler = sampler_for(method, corpus, mined, settings, seed, threads)
        started = time.perf_counter()
        for _ in range(sweeps):
            sampler.sweep()
            on_sweep()
        found.seconds = round(found.seconds + time.perf_counter() - started, 3)
        model = TopicModel.of(corpus, sampler.topics, settings.topics)
        found.topics += describe(model, corpus.language, category, mined)
        found.reviews += len(corpus)
        found.tokens += len(corpus.words)
    return found


def sampler_for(
    method: Method,
    corpus: Corpus,
    associations: Associations,
    settings: SamplerSettings,
    seed: int,
    threads: int = 1,
) -> Sampler | JointSampler:
    if method in ("jst", "asum"):
        return JointSampler(corpus, settings, seed, by_sentence=method == "asum")
    settings = settings.unconstrained() if method == "lda" else settings
    return Sampler(corpus, associations, settings, seed, threads=threads)
