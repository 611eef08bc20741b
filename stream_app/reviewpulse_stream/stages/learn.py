"""The one topic learner, and the snapshots that carry its models to every analyser."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.state.keys import LearnerKeys
from reviewpulse.state.tables import StoredInteger
from reviewpulse.topics.online.learner import Learner, warm_up
from reviewpulse_stream.kafka.chunks import ChunkJoiner, chunk_key, split
from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.kafka.tail import follow
from reviewpulse_stream.kafka.topics import KafkaTopic
from reviewpulse_stream.metrics.gauges import keep_topic_shares
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.stage import Process, Stage
from reviewpulse_stream.runtime.store import TaskState

log = logging.getLogger(__name__)


def learn_stage(context: StageContext, serving: Serving) -> Stage:
    cluster, topics, metrics = context.cluster, context.cluster.topics, context.metrics

    def start(state: TaskState, partition: int) -> Process:
        def restored() -> Learner:
            stored = ChunkJoiner()
            for key, chunk in state.scan():
                stored.add(key, chunk)
            values = {name: value for name, value in stored.values.items() if value is not None}
            return Learner(bundle.topics, bundle.associations, values, context.priority.give_way)

        bundle = serving.analyzer.bundle
        learner = restored()
        warm_up()

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            nonlocal bundle, learner
            if serving.analyzer.bundle is not bundle:
                # Results now use the new bundle's model for a category that the stream has not
                # learnt, so learning must start from that model, or its ids would change meaning.
                bundle = serving.analyzer.bundle
                learner = restored()
            now = datetime.fromtimestamp(context.clock(), UTC)
            update = learner.learn([record.value or b"" for record in records], now)
            keep_topic_shares(state, update.topics)
            state.pending.update(_chunks(update.state, cluster, topics.learner, state))
            for key, chunk in _chunks(update.snapshots, cluster, topics.snapshots, state):
                outbox.send(topics.snapshots, 0, key, chunk)
            for name, topic in update.topics:
                value = msgspec.json.encode(topic) if topic else None
                outbox.send(topics.topics, 0, name.encode(), value)
            outbox.count(metrics.learned.labels("learned"), update.learned)
            outbox.count(metrics.learned.labels("skipped"), update.skipped)
            if update.unreadable:
                log.warning("%s holds records that are not from a worker", topics.documents.name)

        return process

    # A batch may hold more than the learner will take, so a backlog is sampled and not queued.
    return Stage(
        name="learn",
        source=topics.documents,
        sinks=[topics.snapshots, topics.topics],
        start=start,
        changelog=topics.learner,
        partitions=1,
        batch_bytes=8 << 20,
        linger=2,
        shows_latency=False,
    )


def _chunks(
    values: Mapping[str, bytes | None], cluster: Cluster, topic: KafkaTopic, state: TaskState
) -> Iterator[tuple[bytes, bytes | None]]:
    """Each value's chunks, and tombstones for those that only its last version had."""
    for name, value in values.items():
        chunks = list(split(name, value, cluster.room(topic)))
        count = StoredInteger(LearnerKeys.CHUNK_COUNT + f"{topic.name} {name}".encode())
        before = count.get(state)
        if before and not chunks:
            del state[count.key]
        elif len(chunks) != before:
            count.set(state, len(chunks))
        yield from chunks
        for index in range(len(chunks), before):
            yield chunk_key(name, index), None


async def follow_snapshots(
    cluster: Cluster, serving: Serving, analyse: Stage, ready: asyncio.Event
) -> None:
    """Hands each new snapshot to the analyser, between its batches."""
    joiner = ChunkJoiner()

    def update(values: Mapping[str, bytes | None]) -> None:
        for name, value in values.items():
            serving.analyzer.topics.update(name, value)

    async def take(records: list[ConsumerRecord], caught_up: bool) -> None:
        for record in records:
            joiner.add(record.key, record.value)
        if caught_up:
            values, joiner.values = joiner.values, {}
            if values:
                await analyse.compute(update, values)
            ready.set()

    await follow(cluster, cluster.topics.snapshots, take)
