"""Gathers a task's records into batches.

A transaction costs milliseconds whatever its size, and so does every fetch. So a task that has
caught up rests between batches, and then takes all that has come in two fetches.
"""

import logging
import time
from collections.abc import Awaitable, Callable

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

_IDLE_SECONDS = 1
_FETCH_SECONDS = 0.02
"""How long to wait for records that may have come since the last fetch."""
_KNOWN_FETCH_SECONDS = 0.25
"""The same for records that the broker is known to have."""

log = logging.getLogger(__name__)


class Fetcher:
    """Takes one partition's records from a consumer, a batch at a time."""

    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        place: TopicPartition,
        linger: Callable[[float], Awaitable[None]],
    ) -> None:
        """`linger` waits for a fuller batch, counting from the time that it is given."""
        self.is_full = True
        """The last batch reached a limit, so more records probably wait."""
        self.lost = 0
        """How many offsets before the last batch Kafka no longer had."""
        self.rests_from = 0.0
        """When the last batch that had records was begun."""
        self._consumer, self._place, self._linger = consumer, place, linger
        self._records: list[ConsumerRecord] = []

    async def batch(self, most_records: float, most_bytes: float, few: int) -> list[ConsumerRecord]:
        """Empty after a second without records. The limits are checked every `few` records."""
        self._room, self._bytes_room, self._few = most_records, most_bytes, few
        if not self.is_full:
            await self._linger(self.rests_from)
        self.is_full, self.lost = False, 0
        try:
            await self._take_all()
            if not self._records and await self._take(_IDLE_SECONDS):
                arrived = time.monotonic()
                await self._take_all(refresh=False)
                if not self.is_full:
                    await self._linger(arrived)
                    await self._take_all()
        except OffsetOutOfRangeError:
            if not self._records:
                await self._go_to_start()
        records, self._records = self._records, []
        return records

    async def _take_all(self, refresh: bool = True) -> None:
        """What the consumer has fetched ahead, which is old after a rest, and what came since."""
        while not self.is_full:
            if await self._take(0):
                continue
            if not self._records:
                return
            if await self._has_more():
                wait = _KNOWN_FETCH_SECONDS
            elif refresh:
                wait = _FETCH_SECONDS
            else:
                return
            refresh = False
            if not await self._take(wait):
                return

    async def _take(self, seconds: float) -> bool:
        fetched = await self._consumer.getmany(timeout_ms=seconds * 1000, max_records=self._few)
        records = fetched.get(self._place, ())
        self._records += records
        self._room -= len(records)
        self._bytes_room -= sum(record.serialized_value_size for record in records)
        self.is_full = self._room <= 0 or self._bytes_room <= 0
        return bool(records)

    async def _has_more(self) -> bool:
        position: int = await self._consumer.position(self._place)
        return position < (self._consumer.last_stable_offset(self._place) or 0)

    async def _go_to_start(self) -> None:
        consumer, place = self._consumer, self._place
        offset = await consumer.position(place)
        first = (await consumer.beginning_offsets([place]))[place]
        if first < offset:
            log.warning("%s-%d has become shorter, so it is read from its start", *place)
        consumer.seek(place, first)
        self.lost = max(0, first - offset)
