"""Fits the topic models of a bundle."""

from collections.abc import Iterable

import numpy as np

from reviewpulse.records.result import OTHER
from reviewpulse.topics import storage
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.categories import MAX_MODELS, MIN_REVIEWS
from reviewpulse.topics.corpus import Corpus, by_language
from reviewpulse.topics.documents import Documents
from reviewpulse.topics.identity import alignment, renewed, signatures
from reviewpulse.topics.model import TopicModel
from reviewpulse.topics.sampling.sampler import Sampler
from reviewpulse.topics.sampling.settings import SamplerSettings

SWEEPS = 500
MAX_REVIEWS = 20_000
"""For one model. More are sampled: the stream would have let them fade."""
BUNDLE_WORDS = 5_000
BUNDLE_PAIRS = 3_000
BUNDLE_WEIGHT = 1_000
"""Reviews that a bundle's topics are worth, so that a user's own soon outweigh them."""


def fit_bundle_topics(
    documents: Iterable[Documents],
    associations: dict[str, Associations],
    *,
    base: bytes | None,
    seed: int,
) -> bytes:
    """A model for each language's `other` and for each of its categories with enough reviews.

    Topics take the ids of those in `base` that they resemble. Its other models are carried over.
    """
    models = storage.unpack_bundle(base or b"")
    random = np.random.default_rng(seed)
    for language, whole in by_language(documents).items():
        corpus = whole.trimmed()
        for category, reviews in _training_sets(corpus, set(models)).items():
            chosen = corpus.select(random.permutation(reviews)[:MAX_REVIEWS])
            sampler = Sampler(
                chosen, associations.get(language, Associations()), SamplerSettings(), seed
            )
            sampler.sweep(SWEEPS)
            model = TopicModel.of(chosen, sampler.topics, SamplerSettings.topics)
            key = storage.model_key(language, category)
            if key in models:
                _align(model, storage.unpack_model(models[key]))
            model.identities = renewed(model.identities, signatures(model.words, model.counts), 0)
            model.prune(BUNDLE_WORDS, BUNDLE_PAIRS)
            model.lighten(BUNDLE_WEIGHT)
            model.make_usual(2 * BUNDLE_WEIGHT)
            models[key] = storage.pack_model(model, level=9)
    return storage.pack_bundle(models)


def _training_sets(corpus: Corpus, existing: set[str]) -> dict[str, np.ndarray]:
    """The reviews for each model to fit. `other` may meet any product, so it gets them all."""
    room = MAX_MODELS - sum(key.startswith(f"{corpus.language}/") for key in existing)
    names, sets = np.array(corpus.categories, object), {}
    for category in corpus.common_categories(MIN_REVIEWS):
        is_new = storage.model_key(corpus.language, category) not in existing
        if category != OTHER and room >= is_new:
            sets[category] = np.flatnonzero(names == category)
            room -= is_new
    has_other = storage.model_key(corpus.language, OTHER) in existing
    if len(corpus) >= (MIN_REVIEWS if has_other else 1):
        sets[OTHER] = np.arange(len(corpus))
    return sets


def _align(model: TopicModel, old: TopicModel) -> None:
    if old.topics == model.topics:
        before, after = (signatures(each.words, each.counts) for each in (old, model))
        model.reorder(alignment(before, after))
        model.identities = old.identities
