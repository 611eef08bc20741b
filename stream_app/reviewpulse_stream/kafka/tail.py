"""Reads a topic from outside the pipeline's consumer group, so that no worker is disturbed."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.cluster import Cluster, create_consumer
from reviewpulse_stream.kafka.connection import (
    DENIED,
    REQUEST_SECONDS,
    ClientOptions,
    closing,
    connect,
)
from reviewpulse_stream.kafka.topics import KafkaTopic

_FETCH_RECORDS = 1_000

log = logging.getLogger(__name__)


class MissingTopic(ReviewPulseError):
    """A topic to read does not exist, or may not be read."""


class Tail:
    """A reader of all the partitions of one topic.

    It starts at the beginning, or where its group last committed.
    """

    def __init__(self, consumer: AIOKafkaConsumer, ends: dict[TopicPartition, int]) -> None:
        self.consumer = consumer
        self.ends = ends

    async def skip_to_last(self, count: int) -> bool:
        """Leave about `count` of the records that are there now. True if any were skipped."""
        starts = await self.consumer.beginning_offsets(list(self.ends))
        filled = [place for place, end in self.ends.items() if end > starts[place]]
        skipped = False
        for place in filled:
            offset = self.ends[place] - max(2, count // len(filled))
            skipped |= offset > starts[place]
            self.consumer.seek(place, max(offset, starts[place]))
        return skipped

    async def skip_to_time(self, milliseconds: int) -> None:
        """Go on from each partition's first record of this Kafka time or later."""
        times = dict.fromkeys(self.ends, max(0, milliseconds))
        for place, first in (await self.consumer.offsets_for_times(times)).items():
            self.consumer.seek(place, first.offset if first else self.ends[place])

    async def fetch(self, seconds: float = 0.5) -> list[ConsumerRecord]:
        timeout = int(seconds * 1000)
        found = await self.consumer.getmany(timeout_ms=timeout, max_records=_FETCH_RECORDS)
        # Buffered records come without a pause, which would starve the worker on this loop.
        await asyncio.sleep(0)
        return [record for records in found.values() for record in records]

    async def caught_up(self) -> bool:
        """Whether all that was there at the start has been fetched."""
        return all([await self.consumer.position(p) >= end for p, end in self.ends.items()])

    async def batches(self) -> AsyncIterator[list[ConsumerRecord]]:
        """The records that were there at the start, and no later ones. No batch is empty."""
        clock = asyncio.get_running_loop().time
        ends = {place.partition: end for place, end in self.ends.items()}
        deadline = clock() + 4 * REQUEST_SECONDS
        while not await self.caught_up():
            if records := await self.fetch(0.2):
                if batch := [each for each in records if each.offset < ends[each.partition]]:
                    yield batch
                deadline = clock() + 4 * REQUEST_SECONDS
            elif clock() > deadline:
                raise ReviewPulseError("Kafka stopped answering")


@asynccontextmanager
async def open_tail(
    options: ClientOptions, topic: str, *, embedded: bool = False, group: str | None = None
) -> AsyncIterator[Tail]:
    async with connect(options) as admin:
        # Asking about a missing topic by name could create it, with the wrong settings.
        if not embedded and topic not in await admin.list_topics():
            raise MissingTopic(f"the topic {topic} does not exist, or may not be read")
        (found,) = await admin.describe_topics([topic])
    places = [TopicPartition(topic, entry["partition"]) for entry in found["partitions"]]
    async with closing(create_consumer(options | {"group_id": group}, embedded)) as consumer:
        await consumer.start()
        consumer.assign(places)
        yield Tail(consumer, await consumer.end_offsets(places))


async def follow(
    cluster: Cluster,
    topic: KafkaTopic,
    take: Callable[[list[ConsumerRecord], bool], Awaitable[None]],
) -> None:
    """Passes on a one-partition topic for ever, and whether all that was there has been read."""
    place = TopicPartition(topic.name, 0)
    async with _reader(cluster, place) as (consumer, end):
        records, caught_up = list[ConsumerRecord](), False
        while True:
            if records or not caught_up:
                caught_up = caught_up or await consumer.position(place) >= end
                await take(records, caught_up)
            try:
                fetched = await consumer.getmany(timeout_ms=1000 if caught_up else 100)
                records = fetched.get(place, [])
            except DENIED:
                raise
            except KafkaError as error:
                log.warning("Reading %s gave %r", place.topic, error)
                records = []
                await asyncio.sleep(1)


@asynccontextmanager
async def _reader(
    cluster: Cluster, place: TopicPartition
) -> AsyncIterator[tuple[AIOKafkaConsumer, int]]:
    """A consumer and the partition's end. It waits for brokers that went away after `prepare`."""
    while True:
        async with closing(cluster.consumer()) as consumer:
            try:
                await consumer.start()
                consumer.assign([place])
                end = (await consumer.end_offsets([place]))[place]
            except KafkaError as error:
                if not error.retriable or isinstance(error, DENIED):
                    raise
                log.warning("Reading %s gave %r", place.topic, error)
            else:
                yield consumer, end
                return
        await asyncio.sleep(1)
