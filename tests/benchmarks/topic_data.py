"""Analysed corpora, measures and tables that the topic benchmarks share."""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np

from reviewpulse import Analyzer
from reviewpulse.intake.files import read_reviews
from reviewpulse.intake.options import InputOptions
from reviewpulse.topics.corpus import Corpus, by_language
from reviewpulse.topics.identity import top
from reviewpulse.topics.mining import Evidence, mine
from reviewpulse.topics.model import TopicModel
from reviewpulse.topics.online.index import topic_shares
from reviewpulse.topics.sampling.settings import SamplerSettings
from reviewpulse.topics.survey import sampler_for


def arguments(description, **defaults):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep analysed corpora")
    for name, default in defaults.items():
        several = isinstance(default, list)
        kind = type(default[0] if several else default)
        parser.add_argument(f"--{name}", type=kind, default=default, nargs="+" if several else None)
    return parser.parse_args()


def reviews_of(options, name, split):
    """The reviews in the corpus's own language, which are those that `analysed` holds."""
    reviews = list(read_reviews(options.data / name / f"{split}.jsonl.gz", InputOptions()))
    languages = Analyzer.load().languages(reviews)
    return [review for review, found in zip(reviews, languages, strict=True) if found == name[:2]]


def analysed(options, name, split="train"):
    path = options.cache and options.cache / f"{name}-{split}.npz"
    if path and path.exists():
        arrays = np.load(path).items()
        return Corpus(**{key: a.tolist() if a.dtype.kind == "U" else a for key, a in arrays})
    _, documents = Analyzer.load().analyze_for_learning(reviews_of(options, name, split))
    corpus = by_language(documents)[name[:2]]
    if path:
        np.savez(path, **{key: getattr(corpus, key) for key in Corpus.__dataclass_fields__})
    return corpus


def texts(corpus):
    words = np.array(corpus.vocabulary, object)[corpus.words]
    return [review.tolist() for review in np.split(words, corpus.bounds[1:-1])]


def mined(corpus):
    evidence = Evidence()
    evidence.add_corpus(corpus)
    return mine(evidence)


def fit(method, corpus, associations, settings, sweeps, seed=0):
    sampler = sampler_for(method, corpus, associations, settings, seed)
    sampler.sweep(sweeps)
    return TopicModel.of(corpus, sampler.topics, settings.topics)


def tomotopy_lda(corpus, topics):
    import tomotopy

    model = tomotopy.LDAModel(
        k=topics, alpha=SamplerSettings.alpha, eta=SamplerSettings.beta, seed=1
    )
    model.optim_interval = 0
    for words in filter(None, texts(corpus)):
        model.add_doc(words)
    return model


def tomotopy_topics(model):
    """Each word's topic, as our samplers give it."""
    return np.concatenate([document.topics for document in model.docs]).astype(np.int64)


def top_words(model, limit):
    lists = ([model.words[i] for i in top(column, limit)] for column in model.counts.T)
    return [words for words in lists if len(words) > 1]


def npmi(lists, corpus):
    """Mean coherence of word lists, by co-occurrence in the corpus's reviews."""
    wanted, holders = {word for words in lists for word in words}, {}
    for review, words in enumerate(texts(corpus)):
        for word in wanted.intersection(words):
            holders.setdefault(word, set()).add(review)

    def score(left, right):
        left, right = holders.get(left, set()), holders.get(right, set())
        both = len(left & right) / len(corpus)
        apart = len(left) * len(right) / len(corpus) ** 2
        return np.log(both / apart) / -np.log(both) if both else -1

    return np.mean([np.mean([score(*pair) for pair in combinations(words, 2)]) for words in lists])


def held_out_log_chances(model, corpus, vocabulary):
    """Document completion: alternate words fix a review's mixture and are predicted from it.

    Every model is scored on the same `vocabulary`. A word that it has dropped gets only β.
    """
    ids = {word: i for i, word in enumerate(vocabulary)}
    counts = np.full((len(ids), model.topics), SamplerSettings.beta, np.float32)
    shared = [i for i, word in enumerate(model.words) if word in ids]
    counts[[ids[model.words[i]] for i in shared]] += model.counts[shared]
    chances = counts / counts.sum(axis=0)
    words = np.array([ids.get(word, -1) for word in corpus.vocabulary])[corpus.words]
    hidden = ((np.arange(len(words)) - corpus.bounds[corpus.reviews]) % 2 == 1) & (words >= 0)
    shown = np.where(hidden, -1, words)
    lengths = np.bincount(corpus.reviews, shown >= 0, len(corpus))[:, None]
    mixtures = topic_shares(chances, shown, corpus.bounds, 30) * lengths + SamplerSettings.alpha
    mixtures /= mixtures.sum(axis=1, keepdims=True)
    return np.log((mixtures[corpus.reviews[hidden]] * chances[words[hidden]]).sum(axis=1))


def row(*cells):
    shown = (f"{cell:.3f}" if isinstance(cell, float | np.floating) else cell for cell in cells)
    print("| " + " | ".join(map(str, shown)) + " |", flush=True)
