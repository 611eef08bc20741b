"""Learns the topic models from the stream: messages in; state, snapshots and topics out."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from itertools import chain

import msgspec
import numpy as np
from msgspec.structs import replace

from reviewpulse.records.result import OTHER
from reviewpulse.records.topic import Topic, first_topic_id, topic_key
from reviewpulse.topics import storage
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.categories import MIN_REVIEWS, Categories
from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.describe import describe
from reviewpulse.topics.identity import renewed, signatures
from reviewpulse.topics.mining import Evidence, mine
from reviewpulse.topics.model import TopicModel
from reviewpulse.topics.online import messages
from reviewpulse.topics.online.token_bucket import TokenBucket
from reviewpulse.topics.sampling.sampler import Sampler
from reviewpulse.topics.sampling.settings import SamplerSettings

FULL_QUEUE = 2_000
MIN_WAIT, MAX_WAIT = 2.0, 300.0
BUSY_REVIEWS, BUSY_WAIT = 100, 60.0
"""While each call brings so many reviews, updates and minings are so many seconds apart.

Each takes the time of learning a thousand reviews. A full queue does not wait.
"""
MAX_REFRESH_INTERVAL = 20_000
"""Reviews between two minings of the associations. The first ones come sooner."""


@dataclass
class LearnerUpdate:
    """What one call changed. None deletes a key."""

    state: dict[str, bytes | None] = field(default_factory=dict)
    snapshots: dict[str, bytes | None] = field(default_factory=dict)
    topics: list[tuple[str, Topic | None]] = field(default_factory=list)
    learned: int = 0
    skipped: int = 0
    unreadable: int = 0

    def publish(self, key: str, value: bytes | None) -> None:
        self.state[key] = self.snapshots[key] = value


class _Queue(msgspec.Struct):
    """The reviews of one category that wait for its model's next update."""

    since: float
    reviews: int = 0
    parts: int = 0


class _LearnerProgress(msgspec.Struct):
    """What the learner stores for a language, besides its models and queued reviews."""

    categories: Categories = msgspec.field(default_factory=Categories)
    queues: dict[str, _Queue] = {}
    learnt: int = 0
    refresh_at: int = MIN_REVIEWS
    mined_over: int | None = None
    """A checksum of the bundle's associations at the last mining."""
    published: dict[str, list[int]] = {}
    """The ids of each model's current topics. 0.2.0 kept none, and published all that had words."""
    mined_at: float = 0.0


class Learner:
    """The one owner of the models of each language that it is sent.

    A model in `state` replaces the bundle's, so topic ids carry on when the bundle changes.
    """

    def __init__(
        self,
        bundle_topics: bytes,
        associations: Mapping[str, Associations],
        state: Mapping[str, bytes],
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        """`pause` is called before each long step, and may wait for more urgent work."""
        self._bundled, self._associations = storage.unpack_bundle(bundle_topics), associations
        self._state, self._pause = state, pause
        self._languages: dict[str, _LanguageLearner] = {}
        for key in state:
            self._language(storage.split_key(key)[0])
        self._state = {}
        self._bucket = TokenBucket()

    def learn(self, values: Sequence[bytes], now: datetime) -> LearnerUpdate:
        """Queue the reviews of these messages, and update each model whose queue is due."""
        update, parts = LearnerUpdate(), dict[str, list[Corpus]]()
        for value in values:
            try:
                corpus = messages.decode(value)
            except storage.UnreadableTopicsError:
                update.unreadable += 1
            else:
                parts.setdefault(corpus.language, []).append(corpus)
        received = sum(map(len, chain(*parts.values())))
        share = self._affordable(received, now)
        for language, corpora in parts.items():
            reviews = sum(map(len, corpora))
            kept = math.ceil(share * reviews)
            # In a flood, most messages need not even be joined.
            corpus = Corpus.join(corpora[:: max(1, reviews // (2 * kept + 1))])
            if kept < len(corpus):
                corpus = corpus.select(np.arange(kept) * len(corpus) // max(kept, 1))
            update.skipped += reviews - len(corpus)
            self._language(language).receive(corpus, now, update)
        for learner in self._languages.values():
            learner.learn_due(now, update, self._pause, is_busy=received >= BUSY_REVIEWS)
        return update

    def _affordable(self, reviews: int, now: datetime) -> Fraction:
        """The share of these reviews to learn from."""
        taken = min(reviews, self._bucket.available(now.timestamp()))
        self._bucket.spend(taken)
        return Fraction(taken, reviews or 1)

    def _language(self, language: str) -> "_LanguageLearner":
        if language not in self._languages:
            bundled, state = (
                {key: value for key, value in stored.items() if key.startswith(f"{language}/")}
                for stored in (self._bundled, self._state)
            )
            associations = self._associations.get(language, Associations())
            self._languages[language] = _LanguageLearner(language, bundled, associations, state)
        return self._languages[language]


class _LanguageLearner:
    """Queues the reviews of one language, and updates its models when they are due."""

    def __init__(
        self, language: str, bundled: dict[str, bytes], base: Associations, state: dict[str, bytes]
    ) -> None:
        self._language, self._bundled = language, bundled
        self._base = self._associations = base
        self._base_checksum = zlib.crc32(msgspec.json.encode(base))
        self._models: dict[str, TopicModel] = {}
        self._queued: dict[str, bytes] = {}
        self._progress = _LearnerProgress()
        for key, value in state.items():
            match storage.split_key(key):
                case [_, "model", category]:
                    self._models[category] = storage.unpack_model(value)
                case [_, "associations", _]:
                    self._associations = storage.unpack(value, Associations)
                case [_, "progress", _]:
                    self._progress = storage.unpack(value, _LearnerProgress)
                case _:
                    self._queued[key] = value

    def receive(self, corpus: Corpus, now: datetime, update: LearnerUpdate) -> None:
        categories = self._progress.categories
        bundled = {storage.split_key(key)[2] for key in self._bundled} | {OTHER}
        for category in categories.count(corpus.categories, bundled):
            self._retire(category, update)
        owners = bundled | self._models.keys() | set(categories.admitted)
        for category, reviews in corpus.by_category(owners).items():
            queue = self._progress.queues.setdefault(category, _Queue(now.timestamp()))
            queue.reviews += len(reviews)
            for part in messages.split(reviews):
                key = self._queue_key(category, queue.parts)
                update.state[key] = self._queued[key] = messages.encode(part)
                queue.parts += 1
        self._save_progress(update)

    def learn_due(
        self, now: datetime, update: LearnerUpdate, pause: Callable[[], None], *, is_busy: bool
    ) -> None:
        progress = self._progress
        if progress.mined_over not in (None, self._base_checksum):
            # The stream's associations would hide a new bundle's, and keep those of the old one.
            self._associations = self._base
            self._refresh_associations(update)
            self._save_progress(update)
        due = [name for name in progress.queues if self._is_due(name, now, is_busy)]
        for category in sorted(due):
            pause()
            corpus = Corpus.join(
                [messages.decode(part) for part in self._dequeue(category, update)]
            )
            model = self._models[category] = self._model(category)
            before = self._topic_keys(category, model)
            model.learn(corpus, self._associations, SamplerSettings(model.topics))
            pause()
            current = signatures(model.words, model.counts)
            model.identities = renewed(model.identities, current, model.learnt)
            update.publish(storage.model_key(self._language, category), storage.pack_model(model))
            topics = describe(model.own_part(), self._language, category, self._associations, now)
            if model.learnt < MIN_REVIEWS:
                # So few reviews have no past of their own, and the bundle's is not theirs.
                topics = [replace(t, trend=1.0, emerging=False, emerging_words=[]) for t in topics]
            progress.published[category] = [topic.id for topic in topics]
            update.topics += (before | {topic.key: topic for topic in topics}).items()
            update.learned += len(corpus)
            progress.learnt += len(corpus)
        must_wait = is_busy and abs(now.timestamp() - progress.mined_at) < BUSY_WAIT
        if is_mined := progress.learnt >= progress.refresh_at and not must_wait:
            pause()
            progress.mined_at = now.timestamp()
            progress.refresh_at = progress.learnt + min(progress.learnt, MAX_REFRESH_INTERVAL)
            self._refresh_associations(update)
        if due or is_mined:
            self._save_progress(update)

    def _is_due(self, category: str, now: datetime, is_busy: bool) -> bool:
        """An update rewrites the model, so a heavy one, which a few reviews hardly move, waits."""
        queue = self._progress.queues[category]
        waited = abs(now.timestamp() - queue.since)  # The clock may have been set back.
        if queue.reviews >= FULL_QUEUE or waited >= MAX_WAIT:
            return True
        learnt = min(model.learnt, model.weight) if (model := self._models.get(category)) else 0
        least = BUSY_WAIT if is_busy and model else MIN_WAIT
        return waited >= least and queue.reviews * waited >= (learnt / 100) ** 2

    def _model(self, category: str) -> TopicModel:
        if category in self._models:
            return self._models[category]
        if packed := self._bundled.get(storage.model_key(self._language, category)):
            return storage.unpack_model(packed)
        if category == OTHER:
            return TopicModel.empty(SamplerSettings.topics)
        return self._model(OTHER).fork(MIN_REVIEWS / 2)  # It has learnt the category so far.

    def _retire(self, category: str, update: LearnerUpdate) -> None:
        update.skipped += sum(
            len(messages.decode(part)) for part in self._dequeue(category, update)
        )
        if model := self._models.pop(category, None):
            update.publish(storage.model_key(self._language, category), None)
            update.topics += self._topic_keys(category, model).items()

    def _topic_keys(self, category: str, model: TopicModel) -> dict[str, Topic | None]:
        """A tombstone for each topic that the model has published."""
        ids = first_topic_id(category) + np.flatnonzero(model.counts.any(axis=0) * model.learnt)
        published = self._progress.published.pop(category, ids.tolist())
        return {topic_key(self._language, category, topic_id): None for topic_id in published}

    def _refresh_associations(self, update: LearnerUpdate) -> None:
        evidence = Evidence()
        for _, model in sorted(self._models.items()):
            evidence.add_category(model.words, model.counts.sum(axis=1), model.pairs)
        self._associations = mine(evidence, self._base, self._associations)
        self._progress.mined_over = self._base_checksum
        update.publish(storage.associations_key(self._language), storage.pack(self._associations))

    def _dequeue(self, category: str, update: LearnerUpdate) -> list[bytes]:
        queue = self._progress.queues.pop(category, _Queue(0))
        parts = []
        for part in range(queue.parts):
            key = self._queue_key(category, part)
            parts.append(self._queued.pop(key))
            update.state[key] = None
        return parts

    def _queue_key(self, category: str, part: int) -> str:
        return f"{self._language}/queue/{category}/{part}"

    def _save_progress(self, update: LearnerUpdate) -> None:
        update.state[f"{self._language}/progress/"] = storage.pack(self._progress)


def warm_up() -> None:
    """Compile the sampler's kernels."""
    one = np.zeros(1, np.int64)
    corpus = Corpus(
        "",
        ["a"],
        [OTHER],
        np.arange(2),
        one,
        one.astype(np.uint8),
        one - 1,
        one.astype(np.float32),
        one,
        one,
    )
    Sampler(corpus, Associations(), SamplerSettings(), seed=0).sweep()
