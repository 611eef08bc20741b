"""From input records to results, dead letters, versions and the learner's documents."""

import logging
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, islice
from typing import NamedTuple

import msgspec
import numpy as np
from aiokafka import ConsumerRecord

from reviewpulse.counting.excerpts import complaint_words, reading_of
from reviewpulse.counting.versions import TOO_OLD, ReviewVersion
from reviewpulse.intake.errors import BadRecord
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse.reporting.stored import attach_stored
from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.documents import Documents
from reviewpulse.topics.online.messages import to_messages
from reviewpulse.topics.online.token_bucket import TokenBucket
from reviewpulse_stream.kafka.avro import RegistryUnavailable, decoder_for, key_and_value
from reviewpulse_stream.kafka.dead_letters import dead_letter, position, replayed_from
from reviewpulse_stream.metrics.drift import drift_signals
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.joining import Batch
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.stage import Process, Stage
from reviewpulse_stream.runtime.store import TaskState
from reviewpulse_stream.stages.crashes import CrashLog


class Accepted(NamedTuple):
    """A review that could be read, with its record and the batch that holds it."""

    batch: Batch
    record: ConsumerRecord
    review: Review


Analysed = tuple[Accepted, Result, Sequence[str]]
"""The words are those of the review's complaint."""
Published = list[tuple[Review, Result, ReviewVersion]]

_SOUND_REVIEW = "屏幕很清晰"
_NOTICE_SECONDS = 60

log = logging.getLogger(__name__)


def analyse_stage(context: StageContext, serving: Serving) -> Stage:
    topics = context.cluster.topics
    analysis = Analysis(context, serving)

    def start(state: TaskState, partition: int) -> Process:
        return lambda records, outbox: analysis.process([Batch(records, outbox, state)])

    return Stage(
        name="analyse",
        source=topics.input,
        sinks=[topics.analyzed, topics.dead, topics.versions, topics.documents],
        start=start,
        # The encoder is quicker on hundreds of reviews at once.
        batch_seconds=1 if context.settings.effort == "fast" else 3,
        linger=0.1,
        process_joined=analysis.process,
    )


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
        self._crash_log = cache(CrashLog)
        self._next_notice: dict[str, float] = {}

    def process(self, batches: list[Batch]) -> None:
        """Analyses the batches together. What a record produces goes to its own batch's outbox."""
        if batches := [batch for batch in batches if batch.records]:
            with self._context.priority.held():
                self._process(batches)

    def _process(self, batches: list[Batch]) -> None:
        published = [
            (outbox, self._publish(list(own), outbox))
            for outbox, own in groupby(self._survive(batches), lambda one: one[0].batch.outbox)
        ]
        attach_stored([one for _, own in published for one in own], self._serving.analyzer)
        for outbox, own in published:
            versions: dict[int, list[tuple[str, ReviewVersion]]] = defaultdict(list)
            for _, result, version in own:
                review_id = result.id or ""
                versions[self._context.shard(review_id)].append((review_id, version))
            for shard, items in versions.items():
                outbox.send_packed(self._topics.versions, shard, items)
            self._measure(own, outbox)

    def _publish(self, analysed: list[Analysed], outbox: Outbox) -> Published:
        """Sends the results of one batch, and gives each its version."""
        time_policy = self._context.time_policy()
        analyzed, reading = self._topics.analyzed, reading_of(self._serving.analyzer)
        partition_of, room = outbox.partitioner(analyzed), self._cluster.room(analyzed)
        published: Published = []
        results: dict[int, list[tuple[bytes, bytes]]] = defaultdict(list)
        for (batch, record, review), result, words in analysed:
            result.id = review.id or position(record, batch.state.generation)
            arrived = record.timestamp if (record.timestamp or 0) > 0 else time_policy.now
            # A replayed dead letter is old news, wherever it now stands in the partition.
            source = None if replayed_from(record) else record.partition
            version = time_policy.version_of(review, result, source, arrived, words, reading)
            key, value = result.id.encode(), self._encode(result)
            if len(key) + len(value) > room:
                message = f"its result of {len(value):,} bytes does not fit {analyzed.name}"
                self._refuse(batch, record, "result_too_large", message)
                continue
            results[partition_of(key)].append((key, value))
            published.append((review, result, version))
        for partition, records in results.items():
            outbox.send_all(analyzed, partition, records)
        return published

    def _measure(self, published: Published, outbox: Outbox) -> None:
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

    def _survive(self, batches: list[Batch]) -> list[Analysed]:
        crashes, groups = self._crash_log(batches[0].state.store.crashes), [batches]
        if any(crashes.suspects(batch.records) for batch in batches):
            groups = [
                [replace(batch, records=records)]
                for batch in batches
                for records in crashes.batches(batch.records)
            ]
        analysed: list[Analysed] = []
        for group in groups:
            if crashes.is_fatal(records := group[0].records):
                cause = "analysis_failed", "its analysis killed the worker"
                self._refuse(group[0], records[0], *cause)
                continue
            with crashes.watching(*(batch.records for batch in group)):
                analysed += self._analyse([one for batch in group for one in self._decode(batch)])
        return analysed

    def _decode(self, batch: Batch) -> Iterator[Accepted]:
        for record in batch.records:
            try:
                key, value = key_and_value(self._decoder, record)
                yield Accepted(batch, record, self._decoder.decode(value, key))
            except BadRecord as error:
                self._refuse(batch, record, error.cause, error.message)
            except RegistryUnavailable:
                raise
            except Exception as error:
                self._refuse(batch, record, "analysis_failed", _describe(error))

    def _analyse(self, accepted: list[Accepted]) -> Iterator[Analysed]:
        """Halves the reviews if they fail, until the one to blame is alone."""
        if not accepted:
            return
        analyze = self._serving.analyzer.analyze_for_learning
        try:
            results, documents = analyze([one.review for one in accepted])
            messages = list(self._learner_messages(accepted, results, documents))
        except Exception as error:
            if len(accepted) > 1:
                yield from self._analyse(accepted[: len(accepted) // 2])
                yield from self._analyse(accepted[len(accepted) // 2 :])
            else:
                # If this fails too the fault is the worker's, and the batch is tried again.
                analyze([_SOUND_REVIEW])
                ((batch, record, _),) = accepted
                self._refuse(batch, record, "analysis_failed", _describe(error))
            return
        for outbox, key, value in messages:
            if len(key) + len(value) <= self._cluster.room(self._topics.documents):
                outbox.send(self._topics.documents, 0, key, value)
            else:
                self._notice("documents", f"{self._topics.documents.name} needs records of 1 MB")
        yield from zip(accepted, results, complaint_words(results, documents), strict=True)

    def _learner_messages(
        self, accepted: list[Accepted], results: list[Result], documents: list[Documents]
    ) -> Iterator[tuple[Outbox, bytes, bytes]]:
        """Each with the outbox of its reviews. Packing more than the learner takes is wasted."""
        outboxes: dict[str | None, list[Outbox]] = defaultdict(list)
        for one, result in zip(accepted, results, strict=True):
            outboxes[result.language].append(one.batch.outbox)
        unread = {language: iter(own) for language, own in outboxes.items()}
        for part in documents:
            is_wanted = self._bucket.available(self._context.clock()) > 0
            corpus, first = Corpus.of(part) if is_wanted else None, 0
            for outbox, run in groupby(islice(unread[part.language], len(part.categories))):
                count = len(list(run))
                if corpus is None:
                    outbox.count(self._metrics.learned.labels("skipped"), count)
                else:
                    self._bucket.spend(count)
                    for key, value in to_messages(corpus.select(first + np.arange(count))):
                        yield outbox, key, value
                first += count

    def _refuse(self, batch: Batch, record: ConsumerRecord, cause: str, message: str) -> None:
        dead, outbox = self._topics.dead, batch.outbox
        identity, room = position(record, batch.state.generation), self._cluster.room(dead)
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
