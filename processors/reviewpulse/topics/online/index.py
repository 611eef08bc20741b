"""Folds reviews into the latest snapshots of the topic models. Reading changes nothing."""

import logging
from dataclasses import dataclass

import numpy as np

from reviewpulse.arrays import Floats, Ints, bounds_of
from reviewpulse.jit import kernel
from reviewpulse.records.result import OTHER, TopicWeight
from reviewpulse.records.topic import first_topic_id
from reviewpulse.text.lexicon import Lexicon, digest_words
from reviewpulse.topics import storage
from reviewpulse.topics.documents import Documents
from reviewpulse.topics.sampling.settings import SamplerSettings

log = logging.getLogger(__name__)

MAX_TOPICS = 3
"""In one result."""
MIN_WEIGHT = 0.15
ROUNDS = 5


@dataclass(frozen=True)
class _Snapshot:
    """A topic model, reduced to what assigning topics to a review needs."""

    words: Lexicon
    chances: Floats
    """Word by topic: the word's probability in the topic."""
    first_id: int

    @classmethod
    def of(cls, data: bytes, category: str) -> "_Snapshot":
        model = storage.unpack_model(data)
        chances = model.counts / (model.counts.sum(axis=0) + 1)
        return cls(Lexicon(model.words), chances, first_topic_id(category))


class TopicIndex:
    """The bundle's topic models, overlaid with the newer ones that the stream has learnt."""

    def __init__(self, bundle_topics: bytes) -> None:
        self._bundled = storage.unpack_bundle(bundle_topics)
        self._updates: dict[str, bytes] = {}
        self._decoded: dict[str, _Snapshot] = {}

    def update(self, key: str, snapshot: bytes | None) -> None:
        """Take one of a learner's snapshots. None withdraws it."""
        if snapshot is not None and not storage.is_this_version(snapshot):
            # During an upgrade, the analysis goes on with the topics that it has.
            log.warning("the snapshot %r is in a format that this release cannot read", key)
            return
        if snapshot is None:
            self._updates.pop(key, None)
        else:
            self._updates[key] = snapshot
        self._decoded.pop(key, None)

    def updates_from(self, other: "TopicIndex") -> None:
        """Carry the stream's snapshots over from the index of the bundle before."""
        for key, snapshot in other._updates.items():
            self.update(key, snapshot)

    def assign(self, documents: Documents) -> list[list[TopicWeight]]:
        """The main topics of each review, heaviest first."""
        members: dict[str, list[int]] = {}
        for review, category in enumerate(documents.categories):
            members.setdefault(category, []).append(review)
        for category in list(members.keys() - {OTHER}):
            if not self._packed(storage.model_key(documents.language, category)):
                members.setdefault(OTHER, []).extend(members.pop(category))
        assigned: list[list[TopicWeight]] = [[] for _ in documents.categories]
        digests, lengths = digest_words(documents.words), np.diff(documents.bounds)
        for category, reviews in members.items():
            snapshot = self._snapshot(documents.language, category)
            if snapshot is None:
                continue
            bounds = bounds_of(lengths[reviews])
            places = np.repeat(documents.bounds[reviews] - bounds[:-1], lengths[reviews])
            words = snapshot.words.find(digests[places + np.arange(bounds[-1])])
            rows, topics, weights = _main_topics(snapshot.chances, words, bounds)
            found = map(TopicWeight, (topics + snapshot.first_id).tolist(), weights.tolist())
            for row, topic in zip(rows.tolist(), found, strict=True):
                assigned[reviews[row]].append(topic)
        return assigned

    def warm_up(self) -> None:
        """Compile the kernel."""
        _main_topics(np.ones((1, 1), np.float32), np.arange(1), np.arange(2))

    def _packed(self, key: str) -> bytes | None:
        return self._updates.get(key) or self._bundled.get(key)

    def _snapshot(self, language: str, category: str) -> _Snapshot | None:
        key = storage.model_key(language, category)
        if key not in self._decoded and (packed := self._packed(key)):
            self._decoded[key] = _Snapshot.of(packed, category)
        return self._decoded.get(key)


def _main_topics(chances: Floats, words: Ints, bounds: Ints) -> tuple[np.ndarray, ...]:
    """The review, the topic and the weight of each main topic."""
    shares = topic_shares(chances, words, bounds, ROUNDS)
    best = np.argsort(-shares, axis=1, kind="stable")[:, :MAX_TOPICS]
    weights = np.take_along_axis(shares, best, axis=1).astype(np.float64).round(2)
    main = weights >= MIN_WEIGHT
    main[:, 0] = weights[:, 0] > 0
    return np.nonzero(main)[0], best[main], weights[main]


def topic_shares(chances: Floats, words: Ints, bounds: Ints, rounds: int) -> Floats:
    """The share of each review's known words that each topic explains. Unknown words are -1."""
    shares = np.zeros((len(bounds) - 1, chances.shape[1]), np.float32)
    _fold_in(
        chances, words, bounds, rounds, np.float32(SamplerSettings.alpha), shares, shares[0].copy()
    )
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
    return shares


@kernel
def _fold_in(
    chances: Floats,
    words: Ints,
    bounds: Ints,
    rounds: int,
    alpha: np.float32,
    counts: Floats,
    mixture: Floats,
) -> None:
    """Expectation maximisation with the topics fixed: unlike sampling, it has one answer."""
    topics = chances.shape[1]
    for review in range(len(bounds) - 1):
        for _ in range(rounds):
            for k in range(topics):
                mixture[k] = counts[review, k] + alpha
                counts[review, k] = 0
            for i in range(bounds[review], bounds[review + 1]):
                if words[i] < 0:
                    continue
                word, total = np.uint64(words[i]), np.float32(1e-30)
                for k in range(topics):
                    total += chances[word, k] * mixture[k]
                for k in range(topics):
                    counts[review, k] += chances[word, k] * mixture[k] / total
