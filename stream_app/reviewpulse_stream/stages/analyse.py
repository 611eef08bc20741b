"""From input records to results, dead letters, versions and the learner's documents."""

import logging
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.counting.excerpts import complaint_words, reading_of
from reviewpulse.counting.versions import TOO_OLD, ReviewVersion
from reviewpulse.intake.errors import BadRecord
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse.reporting.stored import attach_stored
from reviewpulse.topics.documents import Documents
from reviewpulse.topics.online.messages import to_messages
from reviewpulse.topics.online.token_bucket import TokenBucket
from reviewpulse_stream.kafka.avro import RegistryUnavailable, decoder_for, key_and_value
from reviewpulse_stream.kafka.dead_letters import dead_letter, position, replayed_from
from reviewpulse_stream.metrics.drift import drift_signals
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.store import TaskState
from reviewpulse_stream.runtime.task import Process, Stage
from reviewpulse_stream.stages.crashes import CrashLog

Accepted = tuple[ConsumerRecord, Review]
Analysed = tuple[Accepted, Result, Sequence[str]]
"""The words are those of the review's complaint."""

_SOUND_REVIEW = "屏幕很清晰"
_NOTICE_SECONDS = 60

log = logging.getLogger(__name__)


def analyse_stage(context: StageContext, serving: Serving) -> Stage:
    topics = context.cluster.topics
    analysis, crashes = Analysis(context, serving), cache(CrashLog)
    sinks = [topics.analyzed, topics.dead, topics.versions, topics.documents]

    def start(state: TaskState, partition: int) -> Process:
        return partial(analysis.process, crashes(state.store.crashes), state.generation)

    # The short wait saves most of the transactions under a light load.
    return Stage(name="analyse", source=topics.input, sinks=sinks, start=start, linger=0.05)


class Analysis:
    """The analyse stage's work. It keeps no state, so one serves all of a worker's partitions."""

    def __init__(self, context: StageContext, serving: Serving) -> None:
        self._context = context
        self._cluster = context.cluster
        self._topics = context.cluster.topics
        self._metrics = context.metrics
        self._serving = serving
        self._decoder = decoder_for(context.settings)
        self._encode = msgspec.json.Encoder().encode
        self._bucket = TokenBucket()
        self._generation = 0
        """Of the input topic that the batch in hand comes from."""
        self._next_notice: dict[str, float] = {}

    def process(
        self, crashes: CrashLog, generation: int, records: list[ConsumerRecord], outbox: Outbox
    ) -> None:
        if not records:
            return
        self._generation = generation
        time_policy = self._context.time_policy()
        analyzed, reading = self._topics.analyzed, reading_of(self._serving.analyzer)
        partition_of, room = outbox.partitioner(analyzed), self._cluster.room(analyzed)
        published: list[tuple[Review, Result, ReviewVersion]] = []
        versions: dict[int, list[tuple[str, ReviewVersion]]] = defaultdict(list)

        for (record, review), result, words in self._survive(crashes, records, outbox):
            result.id = review.id or position(record, generation)
            arrived = record.timestamp if (record.timestamp or 0) > 0 else time_policy.now
            # A replayed dead letter is old news, wherever it now stands in the partition.
            source = None if replayed_from(record) else record.partition
            version = time_policy.version_of(review, result, source, arrived, words, reading)
            key, value = result.id.encode(), self._encode(result)
            if len(key) + len(value) > room:
                message = f"its result of {len(value):,} bytes does not fit {analyzed.name}"
                self._refuse(record, "result_too_large", message, outbox)
                continue
            outbox.send(analyzed, partition_of(key), key, value)
            published.append((review, result, version))
            versions[self._context.shard(result.id)].append((result.id, version))

        attach_stored(published, self._serving.analyzer)
        for shard, items in versions.items():
            outbox.send_packed(self._topics.versions, shard, items)
        self._measure(published, outbox)

    def _measure(
        self, published: list[tuple[Review, Result, ReviewVersion]], outbox: Outbox
    ) -> None:
        metrics = self._metrics
        outbox.count(metrics.results, len(published))
        for signal, count in drift_signals(
            (review, result) for review, result, _ in published
        ).items():
            outbox.count(metrics.drift.labels(signal), count)
        if published:
            metrics.analysed(max(version.time or 0 for _, _, version in published))
        flags = Counter(flag for _, result, _ in published for flag in result.flags)
        for flag, count in flags.items():
            outbox.count(metrics.flagged.labels(flag), count)
        if TOO_OLD in flags:
            days = self._context.settings.retention_days
            self._notice(TOO_OLD, f"Reviews older than retention_days ({days}) are not counted")

    def _survive(
        self, crashes: CrashLog, records: list[ConsumerRecord], outbox: Outbox
    ) -> list[Analysed]:
        analysed: list[Analysed] = []
        for batch in crashes.batches(records):
            if crashes.is_fatal(batch):
                self._refuse(batch[0], "analysis_failed", "its analysis killed the worker", outbox)
                continue
            with crashes.watching(batch):
                analysed += self._analyse(self._decode(batch, outbox), outbox)
        return analysed

    def _decode(self, records: list[ConsumerRecord], outbox: Outbox) -> list[Accepted]:
        accepted = []
        for record in records:
            try:
                key, value = key_and_value(self._decoder, record)
                accepted.append((record, self._decoder.decode(value, key)))
            except BadRecord as error:
                self._refuse(record, error.cause, error.message, outbox)
            except RegistryUnavailable:
                raise
            except Exception as error:
                self._refuse(record, "analysis_failed", _describe(error), outbox)
        return accepted

    def _analyse(self, batch: list[Accepted], outbox: Outbox) -> Iterator[Analysed]:
        """Halves a batch that fails, until the record to blame is alone."""
        if not batch:
            return
        try:
            results, documents = self._serving.analyzer.analyze_for_learning(
                [review for _, review in batch]
            )
            messages = self._learner_messages(documents, outbox)
        except Exception as error:
            if len(batch) > 1:
                yield from self._analyse(batch[: len(batch) // 2], outbox)
                yield from self._analyse(batch[len(batch) // 2 :], outbox)
            else:
                # If this fails too the fault is the worker's, and the batch is tried again.
                self._serving.analyzer.analyze_for_learning([_SOUND_REVIEW])
                ((record, _),) = batch
                self._refuse(record, "analysis_failed", _describe(error), outbox)
            return
        for key, value in messages:
            if len(key) + len(value) <= self._cluster.room(self._topics.documents):
                outbox.send(self._topics.documents, 0, key, value)
            else:
                self._notice("documents", f"{self._topics.documents.name} needs records of 1 MB")
        yield from zip(batch, results, complaint_words(results, documents), strict=True)

    def _learner_messages(
        self, documents: list[Documents], outbox: Outbox
    ) -> list[tuple[bytes, bytes]]:
        """For the learner. Packing more than it will take would be wasted."""
        reviews = sum(len(part.categories) for part in documents)
        if self._bucket.available(self._context.clock()) <= 0:
            outbox.count(self._metrics.learned.labels("skipped"), reviews)
            return []
        self._bucket.spend(reviews)
        return [message for part in documents for message in to_messages(part)]

    def _refuse(self, record: ConsumerRecord, cause: str, message: str, outbox: Outbox) -> None:
        dead = self._topics.dead
        identity, room = position(record, self._generation), self._cluster.room(dead)
        key, value, headers = dead_letter(record, identity, cause, message, room)
        outbox.send(dead, outbox.partitioner(dead)(key[:256]), key, value, headers)
        outbox.count(self._metrics.dead_letters.labels(cause))
        place = f"{record.topic}-{record.partition}-{record.offset}"
        self._notice(cause, f"{place} goes to {dead.name}: {message}")

    def _notice(self, kind: str, message: str) -> None:
        """One line a minute of each kind, so that a flood of bad input does not flood the log."""
        if time.monotonic() >= self._next_notice.get(kind, 0):
            self._next_notice[kind] = time.monotonic() + _NOTICE_SECONDS
            log.warning("%s", message)


def _describe(error: Exception) -> str:
    """The error's own message is left out, since it may quote the review."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"the analysis raised {type(error).__name__} in {frame.name}, line {frame.lineno}"
