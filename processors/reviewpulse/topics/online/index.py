"""Folds reviews into the latest snapshots of the topic models. Reading changes nothing."""

import logging
from dataclasses import dataclass

import numpy as np

from reviewpulse.arrays import Floats, Ints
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
_ALPHA = np.float32(SamplerSettings.alpha)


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
        digests = digest_words(documents.words)
        for category, reviews in members.items():
            snapshot = self._snapshot(documents.language, category)
            if snapshot is None:
                continue
            own, bounds = _select(digests, documents.bounds, np.array(reviews))
            shares = topic_shares(snapshot.chances, snapshot.words.find(own), bounds, ROUNDS)
            for row, topic, percent in zip(*_main_topics(shares).tolist(), strict=True):
                assigned[reviews[row]].append(TopicWeight(snapshot.first_id + topic, percent / 100))
        return assigned

    def warm_up(self) -> None:
        """Compile the kernels."""
        words, bounds = _select(np.arange(1), np.arange(2), np.arange(1))
        _main_topics(topic_shares(np.ones((1, 1), np.float32), words, bounds, ROUNDS))

    def _packed(self, key: str) -> bytes | None:
        return self._updates.get(key) or self._bundled.get(key)

    def _snapshot(self, language: str, category: str) -> _Snapshot | None:
        key = storage.model_key(language, category)
        if key not in self._decoded and (packed := self._packed(key)):
            self._decoded[key] = _Snapshot.of(packed, category)
        return self._decoded.get(key)


@kernel
def _select(items: Ints, bounds: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The items of these rows, and their bounds."""
    own, own_bounds, count = items.copy(), np.zeros(len(rows) + 1, np.int64), 0
    for index in range(len(rows)):
        for item in range(bounds[rows[index]], bounds[rows[index] + 1]):
            own[count], count = items[item], count + 1
        own_bounds[index + 1] = count
    return own[:count], own_bounds


@kernel
def _main_topics(shares: Floats) -> Ints:
    """A column for each main topic: its review, its index and its weight in percent."""
    found, count = np.empty((3, MAX_TOPICS * len(shares)), np.int64), 0
    for review in range(len(shares)):
        for rank in range(MAX_TOPICS):
            topic = shares[review].argmax()
            percent = round(100.0 * shares[review, topic])
            if percent < (round(100 * MIN_WEIGHT) if rank else 1):
                break
            found[0, count], found[1, count], found[2, count] = review, topic, percent
            shares[review, topic], count = 0, count + 1
    return found[:, :count]


@kernel
def topic_shares(chances: Floats, words: Ints, bounds: Ints, rounds: int) -> Floats:
    """The share of each review's known words that each topic explains. Unknown words are -1.

    This is expectation maximisation with the topics fixed: unlike sampling, it has one answer.
    """
    topics = chances.shape[1]
    counts, mixture = np.zeros((len(bounds) - 1, topics), np.float32), np.empty(topics, np.float32)
    for review in range(len(bounds) - 1):
        for _ in range(rounds):
            for k in range(topics):
                mixture[k] = counts[review, k] + _ALPHA
                counts[review, k] = 0
            for i in range(bounds[review], bounds[review + 1]):
                if words[i] < 0:
                    continue
                word, total = np.uint64(words[i]), np.float32(1e-30)
                for k in range(topics):
                    total += chances[word, k] * mixture[k]
                for k in range(topics):
                    counts[review, k] += chances[word, k] * mixture[k] / total
        total = max(counts[review].sum(), np.float32(1e-9))
        for k in range(topics):
            counts[review, k] /= total
    return counts
