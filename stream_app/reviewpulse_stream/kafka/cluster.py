"""Readies a cluster for a pipeline, and learns what every worker must agree on."""

import asyncio
import logging
import uuid
from dataclasses import dataclass
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import UnknownTopicOrPartitionError, for_code

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.aiokafka_fix import accept_empty_markers
from reviewpulse_stream.kafka.connection import ClientOptions, closing, connect
from reviewpulse_stream.kafka.topics import KafkaTopic, PipelineTopics, create_missing
from reviewpulse_stream.settings import Settings

FORMAT = 1
"""The version of everything in the internal topics and the state folder."""

DEFAULT_RECORD_LIMIT = 1 << 20
_FRAMING = 256

log = logging.getLogger(__name__)


class PipelineLayout(msgspec.Struct, frozen=True):
    """The window length and partition counts that all workers of a pipeline use.

    The first worker fixes them, so that adding partitions later moves no key.
    """

    format: int
    id: str
    window_minutes: int
    shards: int
    metrics_partitions: int


@dataclass
class Cluster:
    """A Kafka cluster that is ready for a pipeline: how to connect, its topics and their limits."""

    options: ClientOptions
    topics: PipelineTopics
    embedded: bool
    """The demo's broker has no admin interface, and writes wrong checksums."""
    limits: dict[str, int]
    layout: PipelineLayout

    def room(self, topic: KafkaTopic) -> int:
        """The most bytes of key, value and headers that one record of this topic can hold."""
        return self.limits.get(topic.name, DEFAULT_RECORD_LIMIT) - _FRAMING

    def consumer(self, **options: Any) -> AIOKafkaConsumer:
        return create_consumer(self.options | options, self.embedded)


def create_consumer(options: ClientOptions, embedded: bool) -> AIOKafkaConsumer:
    accept_empty_markers()
    return AIOKafkaConsumer(
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        check_crcs=not embedded,
        # Kafka answers as soon as there is data. The embedded broker always waits this out.
        fetch_max_wait_ms=100 if embedded else 1000,
        **options,
    )


async def prepare(settings: Settings, options: ClientOptions, embedded: bool = False) -> Cluster:
    topics = PipelineTopics(settings)
    async with connect(options) as admin:
        if not embedded:
            await create_missing(admin, topics.all(), settings.replication)
        counts = await _partition_counts(admin, topics)
        limits = {} if embedded else await _check_configs(admin, topics)

    sharded = [topics.versions, topics.ledger, topics.changes, topics.windows]
    sharded += [topics.reviews, topics.counts]
    shards = min(counts[topic.name] for topic in sharded)
    proposal = PipelineLayout(
        FORMAT, uuid.uuid4().hex, settings.window_minutes, shards, counts[topics.metrics.name]
    )
    layout = await _agree(proposal, topics.layout.name, options)
    if layout.window_minutes != settings.window_minutes:
        raise ReviewPulseError(
            f"the pipeline {settings.pipeline} counts in windows of {layout.window_minutes} "
            "minutes; for another window_minutes, start a pipeline with another name"
        )
    if shards < layout.shards or proposal.metrics_partitions < layout.metrics_partitions:
        raise ReviewPulseError(
            f"the pipeline {settings.pipeline} needs {layout.shards} partitions in each of "
            f"{', '.join(topic.name for topic in sharded)}, "
            f"and {layout.metrics_partitions} in {topics.metrics.name}"
        )
    return Cluster(options, topics, embedded, limits, layout)


async def _partition_counts(admin: AIOKafkaAdminClient, topics: PipelineTopics) -> dict[str, int]:
    """Waits for new topics to reach the brokers."""
    while True:
        found = await admin.describe_topics([topic.name for topic in topics.all()])
        for entry in found:
            error = for_code(entry["error_code"])
            if entry["error_code"] and not error.retriable:
                raise ReviewPulseError(f"cannot use the topic {entry['topic']}: {error.message}")
        if all(entry["partitions"] for entry in found):
            return {entry["topic"]: len(entry["partitions"]) for entry in found}
        await asyncio.sleep(0.1)


async def topic_configs(admin: AIOKafkaAdminClient, names: list[str]) -> dict[str, dict[str, str]]:
    """The settings of those topics that it may see."""
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in names]
    (response,) = await admin.describe_configs(resources)
    configs = {}
    for code, _, _, name, entries in response.resources:
        if code == UnknownTopicOrPartitionError.errno:
            # This broker has not heard of the new topic yet.
            await asyncio.sleep(0.1)
            return await topic_configs(admin, names)
        if code:
            log.warning("The settings of %s are unchecked: %s", name, for_code(code).message)
        else:
            configs[name] = {entry[0]: entry[1] for entry in entries}
    return configs


async def _check_configs(admin: AIOKafkaAdminClient, topics: PipelineTopics) -> dict[str, int]:
    """Refuses an internal topic that would lose data. Returns each topic's size limit."""
    wanted = {topic.name: topic for topic in topics.written()}
    limits = {}
    for name, config in (await topic_configs(admin, list(wanted))).items():
        limits[name] = int(config["max.message.bytes"])
        needed = wanted[name].config.get("cleanup.policy")
        if wanted[name].internal and config["cleanup.policy"] != needed:
            raise ReviewPulseError(
                f"the topic {name} has cleanup.policy={config['cleanup.policy']}, "
                f"which would lose counts; set it to {needed}"
            )
    return limits


async def _agree(proposal: PipelineLayout, topic: str, options: ClientOptions) -> PipelineLayout:
    """The first plan in the topic holds, even if several workers start at once."""
    place = TopicPartition(topic, 0)
    # The embedded broker's settings suit any broker, for one small record.
    async with closing(create_consumer(options, embedded=True)) as consumer:
        await consumer.start()
        consumer.assign([place])
        if not (await consumer.end_offsets([place]))[place]:
            async with closing(AIOKafkaProducer(acks="all", **options)) as producer:
                await producer.start()
                value = msgspec.json.encode(proposal)
                await producer.send_and_wait(topic, value, proposal.id.encode(), partition=0)
        first = await consumer.getone()
    try:
        layout = msgspec.json.decode(first.value or b"", type=PipelineLayout)
    except msgspec.MsgspecError:
        layout = None
    if layout is None or layout.format != FORMAT:
        raise ReviewPulseError(
            f"{topic} is not in state format {FORMAT}, which this version of ReviewPulse needs"
        )
    return layout
