"""Everything that one batch produces, held until it can be sent in one transaction."""

import asyncio
from collections.abc import Callable, Sequence

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.partitioner import murmur2
from aiokafka.producer.message_accumulator import BatchBuilder
from prometheus_client import Counter

from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.kafka.topics import KafkaTopic

Headers = Sequence[tuple[str, bytes]]

_pack = msgspec.msgpack.Encoder().encode


class Outbox:
    """The records and metric counts of one batch, held until its transaction.

    It is filled in a stage's thread, and delivered on the event loop.
    """

    def __init__(self, producer: AIOKafkaProducer, cluster: Cluster) -> None:
        self._producer = producer
        self._cluster = cluster
        self._batches: dict[tuple[str, int], list[BatchBuilder]] = {}
        self._counts: list[tuple[Counter, float]] = []
        self.ends: dict[str, int] = {}
        """After delivery, the offset that follows the last record sent to each topic."""

    def __bool__(self) -> bool:
        return bool(self._batches)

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
            timestamp=None, key=key, value=value, headers=headers
        ):
            batches.append(self._producer.create_batch())

    def send_packed(self, topic: KafkaTopic, partition: int, items: Sequence[object]) -> None:
        """Send many items as few records, which costs far less than a record for each."""
        value = _pack(items)
        if len(value) > self._cluster.room(topic) and len(items) > 1:
            half = len(items) // 2
            self.send_packed(topic, partition, items[:half])
            self.send_packed(topic, partition, items[half:])
        else:
            self.send(topic, partition, None, value)

    def partitioner(self, topic: KafkaTopic) -> Callable[[bytes], int]:
        """Places keys as Kafka's own clients do, so that users can join on them."""
        count = len(self._producer.client.cluster.partitions_for_topic(topic.name) or [0])
        return lambda key: (murmur2(key) & 0x7FFFFFFF) % count

    def count(self, counter: Counter, amount: float = 1) -> None:
        """Add to a metric if the batch commits, so that a retry is not counted twice."""
        self._counts.append((counter, amount))

    async def deliver(self) -> None:
        """Waits for every record: aiokafka would commit a transaction after a failed send."""
        sends = [self._deliver(*place, batches) for place, batches in self._batches.items()]
        for outcome in await asyncio.gather(*sends, return_exceptions=True):
            if outcome is not None:
                raise outcome

    async def _deliver(self, topic: str, partition: int, batches: list[BatchBuilder]) -> None:
        for batch in batches:
            receipt = await (await self._producer.send_batch(batch, topic, partition=partition))
            self.ends[topic] = receipt.offset + batch.record_count()

    def apply_counts(self) -> None:
        for counter, amount in self._counts:
            counter.inc(amount)
