"""Keeps a store of reviews up to date with the pipeline's topic of reviews."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from aiokafka import ConsumerRecord, TopicPartition

from reviewpulse.epoch import DAY
from reviewpulse.errors import ReviewPulseError
from reviewpulse.reporting.filling import BATCH_BYTES, BATCH_CHANGES
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.kafka.connection import REQUEST_SECONDS, ClientOptions
from reviewpulse_stream.kafka.tail import Tail, open_tail
from reviewpulse_stream.kafka.topics import PipelineTopics

STALE_AFTER = 2 * DAY
"""Kafka forgets a deletion after three days, so a store that is further behind starts again."""
_NEWEST_RECORDS = 300_000
"""The most that are read ahead of their turn. Their keys are held in memory meanwhile."""

Offsets = dict[TopicPartition, int]
AfterBatch = Callable[[float], Awaitable[None]]


class StoreFeed:
    """Reads the topic into a store, from the offsets that the store has applied."""

    def __init__(self, store: ReviewStore, tail: Tail, source: str) -> None:
        self.progress = 0.0
        """The share of the running catch-up that is done."""
        self.has_newest = False
        """Whether the store holds the reviews that came last, even if older ones still load."""
        self._store, self._tail, self._source = store, tail, source
        self._places = sorted(tail.consumer.assignment())
        self._done = self._total = 0

    async def catch_up(self, after_batch: AfterBatch | None = None) -> None:
        """Apply all that has been published so far, and of a long backlog the newest day first.

        `after_batch` gets the seconds that each batch took to write, and may rest.
        """
        consumer, store, now = self._tail.consumer, self._store, _now()
        ends = await consumer.end_offsets(self._places)
        if not self._can_resume(ends, now):
            self.has_newest = False
            await in_thread(store.clear)
            await in_thread(partial(store.apply, [], now, source=self._source, caught_up=now))
        starts = {place: store.progress.offsets.get(place.partition, 0) for place in ends}
        self._done, self._total = 0, sum(ends[place] - starts[place] for place in ends)

        middles, newest = ends, set[bytes]()
        if self._total > BATCH_CHANGES:
            middles = await self._newest_day(starts, ends, now)
            async for records, _ in self._batches(middles, ends):
                newest.update(record.key for record in records)
                await self._apply(records, after_batch)
            self.has_newest = True
        async for records, reached in self._batches(starts, middles):
            older = [record for record in records if record.key not in newest]
            await self._apply(older, after_batch, offsets=_numbered(reached))
        if self._total or now - (store.progress.caught_up or 0) > DAY // 24:
            await self._apply([], None, offsets=_numbered(ends), caught_up=now)
        self.progress, self.has_newest = 1, True

    def _can_resume(self, ends: Offsets, now: int) -> bool:
        held = self._store.progress
        return (
            held.source == self._source
            and now - (held.caught_up or 0) < STALE_AFTER
            and all(held.offsets.get(place.partition, 0) <= end for place, end in ends.items())
        )

    async def _newest_day(self, starts: Offsets, ends: Offsets, now: int) -> Offsets:
        first = await self._tail.consumer.offsets_for_times(dict.fromkeys(ends, now - DAY))
        most = _NEWEST_RECORDS // len(ends)
        return {
            place: min(end, max(starts[place], end - most, found.offset if found else end))
            for place, end in ends.items()
            for found in [first[place]]
        }

    async def _batches(
        self, starts: Offsets, ends: Offsets
    ) -> AsyncIterator[tuple[list[ConsumerRecord], Offsets]]:
        """The records between these offsets, and the offsets that each batch reaches."""
        consumer, reached, done = self._tail.consumer, dict(starts), self._done
        waiting = [place for place in ends if starts[place] < ends[place]]
        for place in waiting:
            if await consumer.position(place) != starts[place]:
                consumer.seek(place, starts[place])
        batch, size, heard = list[ConsumerRecord](), 0, time.monotonic()
        while waiting:
            found = await consumer.getmany(*waiting, timeout_ms=200, max_records=2_000)
            await asyncio.sleep(0)
            for place in waiting:
                records = [each for each in found.get(place, ()) if each.offset < ends[place]]
                batch += records
                size += sum(record.serialized_value_size for record in records)
                reached[place] = min(ends[place], await consumer.position(place))
            waiting = [place for place in waiting if reached[place] < ends[place]]
            self._done = done + sum(reached[place] - starts[place] for place in ends)
            self.progress = self._done / self._total
            if found:
                if len(batch) >= BATCH_CHANGES or size >= BATCH_BYTES:
                    yield batch, reached
                    batch, size = [], 0
                heard = time.monotonic()
            elif time.monotonic() - heard > 4 * REQUEST_SECONDS:
                raise ReviewPulseError("Kafka stopped answering")
        if batch:
            yield batch, reached

    async def _apply(
        self, records: list[ConsumerRecord], after_batch: AfterBatch | None, **progress: object
    ) -> None:
        started, changes = time.monotonic(), [(record.key, record.value) for record in records]
        await in_thread(partial(self._store.apply, changes, _now(), **progress))
        if after_batch:
            await after_batch(time.monotonic() - started)


@asynccontextmanager
async def open_store_feed(
    store: ReviewStore, options: ClientOptions, topics: PipelineTopics, *, embedded: bool = False
) -> AsyncIterator[StoreFeed]:
    async with open_tail(options, topics.layout.name, embedded=embedded) as layout:
        # The first record's key is the pipeline's id, which changes if its topics are made anew.
        ids = [record.key.decode() async for batch in layout.batches() for record in batch]
    if not ids:
        raise ReviewPulseError(f"no worker has run this pipeline: {topics.layout.name} is empty")
    async with open_tail(options, topics.reviews.name, embedded=embedded) as tail:
        yield StoreFeed(store, tail, ids[0])


async def in_thread(write: Callable[[], None]) -> None:
    """A cancelled caller waits for the write, so that the store is not closed under it."""
    work = asyncio.ensure_future(asyncio.to_thread(write))
    try:
        await asyncio.shield(work)
    finally:
        await asyncio.wait([work])


def _numbered(offsets: Offsets) -> dict[int, int]:
    return {place.partition: offset for place, offset in offsets.items()}


def _now() -> int:
    return round(time.time() * 1000)
