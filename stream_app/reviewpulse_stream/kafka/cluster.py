"""A Kafka cluster that is ready for a pipeline."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer

from reviewpulse_stream.kafka.clock import BrokerClock
from reviewpulse_stream.kafka.connection import ClientOptions, connect
from reviewpulse_stream.kafka.topic_setup import TopicSettings, describe
from reviewpulse_stream.kafka.topics import KafkaTopic, PipelineTopics

FORMAT = 1
"""The version of everything in the internal topics and the state folder."""

DEFAULT_RECORD_LIMIT = 1 << 20
_FRAMING = 256


class PipelineLayout(msgspec.Struct, frozen=True):
    """The window length and partition counts that all workers of a pipeline use.

    The first worker fixes them, so that adding partitions later moves no key.
    """

    format: int
    id: str
    window_minutes: int
    shards: int
    metrics_partitions: int
    counts_partitions: int = 0
    """0 in a layout from before that topic, which then has one for each shard."""


class Upgrade(msgspec.Struct, frozen=True):
    """Where release 0.2.0 left a pipeline. All zeros if it never ran there."""

    time: int = 0
    review_changes_end: int = 0
    """The offset up to which it wrote review changes, in the queue that now has alert updates."""


@dataclass
class Cluster:
    """A Kafka cluster that is ready for a pipeline: how to connect, its topics and their limits."""

    options: ClientOptions
    topics: PipelineTopics
    embedded: bool
    """The demo's broker has no admin interface, and writes wrong checksums."""
    limits: dict[str, int]
    layout: PipelineLayout
    clock: BrokerClock = field(default_factory=BrokerClock)
    upgrade: Upgrade = field(default_factory=Upgrade)

    def room(self, topic: KafkaTopic) -> int:
        """The most bytes of key, value and headers that one record of this topic can hold."""
        limit = self.limits.get(topic.name, DEFAULT_RECORD_LIMIT)
        # Internal topics are compressed, which can make bytes that were compressed already longer.
        return limit - _FRAMING - (limit // 50 if topic.internal else 0)

    def consumer(self, **options: Any) -> AIOKafkaConsumer:
        return create_consumer(self.options | options, self.embedded)

    async def refresh(self) -> None:
        """Read the brokers' time and the topics' size limits again."""
        if not self.embedded:
            await self.clock.set(self.options, self.topics.positions)
            async with connect(self.options) as admin:
                self.limits = size_limits(await describe(admin, self.topics.written()))


def size_limits(found: list[TopicSettings]) -> dict[str, int]:
    return {each.topic.name: int(each.values["max.message.bytes"]) for each in found}


def create_consumer(options: ClientOptions, embedded: bool) -> AIOKafkaConsumer:
    # Kafka answers as soon as there is data. The embedded broker always waits this out.
    defaults = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 100 if embedded else 1000}
    return AIOKafkaConsumer(
        isolation_level="read_committed",
        enable_auto_commit=False,
        check_crcs=not embedded,
        **defaults | options,
    )
