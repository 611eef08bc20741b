"""Everything that one batch produces, held until it can be sent in one transaction."""

import asyncio
from collections.abc import Callable, Iterable, Sequence

import msgspec
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import BrokerResponseError
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder
from prometheus_client import Counter

from reviewpulse_stream.kafka.cluster import DEFAULT_RECORD_LIMIT, Cluster
from reviewpulse_stream.kafka.requests import join_transaction, new_batch
from reviewpulse_stream.kafka.topics import KafkaTopic

Headers = Sequence[tuple[str, bytes]]

_pack = msgspec.msgpack.Encoder().encode
_PACKED_BYTES = 256 << 10
"""A packed record is the smallest batch that the next stage can take."""
_REFUSALS = {2: "malformed", 10: "too large", 18: "too large", 32: "wrongly dated", 87: "invalid"}
"""By Kafka's error code."""


class RecordsRefused(Exception):
    """A broker refused records for what they are, so the same ones would be refused again."""


class Outbox:
    """The records and metric counts of one batch, held until its transaction.

    It is filled in a stage's thread, and delivered on the event loop.
    """

    def __init__(self, producer: AIOKafkaProducer, cluster: Cluster) -> None:
        self._producer = producer
        self._cluster = cluster
        self._batches: dict[tuple[str, int], list[BatchBuilder]] = {}
        self._counts: list[tuple[Counter, float]] = []
        self._touched: list[TopicPartition] = []
        self._now = int(cluster.clock() * 1000)
        self.ends: dict[str, int] = {}
        """After delivery, the offset that follows the last record sent to each topic."""

    def __bool__(self) -> bool:
        return bool(self._batches or self._touched)

    def send(
        self,
        topic: KafkaTopic,
        partition: int,
        key: bytes | None,
        value: bytes | None,
        headers: Headers | None = None,
    ) -> None:
        batches = self._batches.setdefault((topic.name, partition), [])
        # A new batch takes one record of any size.
        while not batches or not batches[-1].append(
            timestamp=self._now, key=key, value=value, headers=headers
        ):
            size = min(DEFAULT_RECORD_LIMIT, self._cluster.room(topic))
            # Readers of the public topics may lack the codec.
            batches.append(new_batch(self._producer, size, compressed=topic.internal))

    def send_all(
        self, topic: KafkaTopic, partition: int, records: Iterable[tuple[bytes, bytes | None]]
    ) -> None:
        """Keys and values. It is `send` for each, with less work for a record."""
        append, now = None, self._now
        for key, value in records:
            if not append or not append(timestamp=now, key=key, value=value):
                self.send(topic, partition, key, value)
                append = self._batches[topic.name, partition][-1].append

    def send_packed(
        self, topic: KafkaTopic, partition: int, items: Sequence[object], key: bytes | None = None
    ) -> None:
        """Send many items as few records, which costs far less than a record for each."""
        value = _pack(items)
        if len(value) > min(_PACKED_BYTES, self._cluster.room(topic)) and len(items) > 1:
            half = len(items) // 2
            self.send_packed(topic, partition, items[:half], key)
            self.send_packed(topic, partition, items[half:], key)
        else:
            self.send(topic, partition, key, value)

    def touch(self, topic: KafkaTopic) -> None:
        """Give each partition in use a commit marker, which no reader sees.

        Kafka erases nothing from a partition's open segment, and closes it only on a write.
        """
        partitions = self._producer.client.cluster.partitions_for_topic(topic.name) or ()
        if topic.internal:
            # No task reads a partition that was added later, so a marker there is lag for ever.
            partitions = range(1 if topic.single else self._cluster.layout.shards)
        self._touched += [TopicPartition(topic.name, partition) for partition in partitions]

    def partitioner(self, topic: KafkaTopic) -> Callable[[bytes], int]:
        """Places keys as Kafka's own clients do, so that users can join on them."""
        count = len(self._producer.client.cluster.partitions_for_topic(topic.name) or [0])
        return lambda key: (murmur2(key) & 0x7FFFFFFF) % count

    def count(self, counter: Counter, amount: float = 1) -> None:
        """Add to a metric if the batch commits, so that a retry is not counted twice."""
        self._counts.append((counter, amount))

    async def deliver(self) -> None:
        """Waits for every record: aiokafka would commit a transaction after a failed send."""
        for place in self._touched:
            join_transaction(self._producer, place)
        sends = [self._deliver(*place, batches) for place, batches in self._batches.items()]
        for outcome in await asyncio.gather(*sends, return_exceptions=True):
            if outcome is not None:
                raise outcome

    async def _deliver(self, topic: str, partition: int, batches: list[BatchBuilder]) -> None:
        for batch in batches:
            try:
                receipt = await (await self._producer.send_batch(batch, topic, partition=partition))
            except BrokerResponseError as error:
                if reason := _REFUSALS.get(error.errno):
                    raise RecordsRefused(f"{topic} refuses records as {reason}") from error
                raise
            self.ends[topic] = receipt.offset + batch.record_count()

    def apply_counts(self) -> None:
        for counter, amount in self._counts:
            counter.inc(amount)
