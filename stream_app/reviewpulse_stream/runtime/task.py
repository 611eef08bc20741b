"""One stage on one partition: fence, restore, then fetch, compute and commit for ever."""

import asyncio
import logging
import time
from contextlib import suppress

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, ProducerFenced
from aiokafka.structs import OffsetAndMetadata

from reviewpulse.errors import ReviewPulseError
from reviewpulse.state.keys import CommonKeys
from reviewpulse.state.tables import StoredInteger
from reviewpulse_stream.kafka import requests
from reviewpulse_stream.kafka.avro import RegistryUnavailable
from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.kafka.connection import DENIED, REQUEST_SECONDS, Unreachable, closing
from reviewpulse_stream.kafka.topics import KafkaTopic
from reviewpulse_stream.metrics.counters import Metrics
from reviewpulse_stream.runtime.bookmarks import Bookmark, find_bookmark
from reviewpulse_stream.runtime.fetching import Fetcher
from reviewpulse_stream.runtime.joining import Batch
from reviewpulse_stream.runtime.outbox import Outbox, RecordsRefused
from reviewpulse_stream.runtime.pace import Pace
from reviewpulse_stream.runtime.stage import Process, Stage, timed
from reviewpulse_stream.runtime.store import StateStore, TaskState

POSITION = StoredInteger(CommonKeys.POSITION)
TOUCH_SECONDS = 3600
_BACKLOG_LINGER = 4
"""While reviews wait for the analysis, a later stage that hurried would only take its CPU."""
_MOST_REFUSALS = 2
"""In a row. After each, the task reads the size limits and the time again."""
# aiokafka's sequence numbers go wrong at 2**31 records, so a producer is renewed well before.
_PRODUCER_SECONDS = 6 * 3600

log = logging.getLogger(__name__)


class Task:
    """Runs one stage on one partition, with a transaction for each batch."""

    def __init__(
        self,
        stage: Stage,
        partition: int,
        cluster: Cluster,
        store: StateStore,
        metrics: Metrics,
        caught_up: asyncio.Event,
    ) -> None:
        """`caught_up` is set unless reviews wait for this worker's analysis."""
        self.stage = stage
        self.name = stage.task_name(partition)
        self.state: TaskState | None = None
        """Set while it is restored and up to date."""
        self.end = 0
        """Where its source was last known to end."""
        self.is_behind = False
        """Its last batch was full."""
        self.position = 0
        """The offset after the last batch that it committed."""
        self.place = TopicPartition(stage.source.name, partition)
        self._cluster = cluster
        self._store = store
        self._metrics = metrics
        self._caught_up = caught_up
        self._in_contact = False
        self._bookmark: Bookmark | None = None
        self._pace = Pace(stage.batch_seconds)
        self._refusals = 0

    @property
    def lag(self) -> int:
        return max(0, self.end - self.position)

    @property
    def ready(self) -> bool:
        return self.state is not None and self._in_contact

    async def run(self, assigned: asyncio.Event) -> None:
        """Starts afresh after any failure. Only an error that is the user's to fix ends it."""
        pause = 0.5
        while True:
            # A task that was fenced must not fence the new owner in turn.
            await assigned.wait()
            started = time.monotonic()
            try:
                await self._attempt()
                continue
            except DENIED:
                raise
            except ProducerFenced:
                log.warning("%s was taken over by another worker", self.name)
            except RecordsRefused as error:
                self._refusals += 1
                if self._refusals > _MOST_REFUSALS:
                    raise ReviewPulseError(
                        f"{error}; check its settings, and this machine's clock"
                    ) from None
                log.warning("%s starts again, since %s", self.name, error)
            except (KafkaError, OSError, Unreachable, RegistryUnavailable) as error:
                log.warning("%s starts again after %r", self.name, error)
            except ReviewPulseError:
                raise
            except Exception:
                log.exception("%s starts again after an unexpected error", self.name)
            finally:
                self.state, self.is_behind = None, False
            self._metrics.restarts.labels(self.stage.name).inc()
            pause = 1 if time.monotonic() - started > 60 else min(2 * pause, 5)
            await asyncio.sleep(pause)

    async def _attempt(self) -> None:
        cluster, stage, place = self._cluster, self.stage, self.place
        written = [*stage.sinks, stage.changelog or cluster.topics.positions]
        self._patience = self._pace.patience
        producer = self._producer = AIOKafkaProducer(
            transactional_id=f"{cluster.topics.group}.{self.name}",
            transaction_timeout_ms=2 * self._patience * 1000,
            metadata_max_age_ms=30_000,
            **cluster.options | {"request_timeout_ms": self._patience * 1000},
        )
        # Kafka answers as soon as there is data, so a long wait only makes an idle task cheaper.
        polling = {} if cluster.embedded else {"fetch_max_wait_ms": 4000}
        consumer = cluster.consumer(
            group_id=cluster.topics.group, auto_offset_reset="none", **polling
        )
        async with closing(producer), closing(consumer):
            async with asyncio.timeout(2 * self._patience):
                if self._refusals:
                    await cluster.refresh()
                # This fences the last owner and settles its transaction. Reading comes after.
                await producer.start()
                await asyncio.gather(*(producer.partitions_for(topic.name) for topic in written))
                await consumer.start()
                consumer.assign([place])
                consumer.seek(place, 0)
                consumer.pause(place)
                committed = await requests.committed(consumer, place)

            state = TaskState(self._store, self.name)
            if stage.changelog:
                offset = committed.offset if committed else 0
                self.position = await self._restore(state, stage.changelog, offset)
            else:
                bookmark = self._bookmark = await self._find_bookmark(consumer, committed)
                self.position, state.generation = bookmark.offset, bookmark.generation
            if stage.reread_from and (early := stage.reread_from(state)) is not None:
                self.position = min(self.position, early)
            process = await stage.compute(stage.start, state, place.partition)
            consumer.seek(place, self.position)
            consumer.resume(place)
            self.state, self._next_touch = state, 0.0

            fetcher = Fetcher(consumer, place, self._linger)
            renewal = time.monotonic() + _PRODUCER_SECONDS
            while time.monotonic() < renewal:
                await self._step(consumer, fetcher, process, state)

    async def _linger(self, since: float) -> None:
        stage = self.stage
        if stage.linger and stage.source.internal and not self._caught_up.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(since + _BACKLOG_LINGER - time.monotonic()):
                    await self._caught_up.wait()
        await asyncio.sleep(since + stage.linger - time.monotonic())

    async def _step(
        self, consumer: AIOKafkaConsumer, fetcher: Fetcher, process: Process, state: TaskState
    ) -> None:
        """Outputs, state changes and the offset commit together, or not at all."""
        stage, place, start, pace = self.stage, self.place, self.position, self._pace
        # A few at a time, since one review may be ten thousand times the size of another.
        few = 1 if stage.source.internal and pace.share < 1 else 16
        records = await fetcher.batch(pace.most_records, pace.share * stage.batch_bytes, few)
        end: int = await consumer.position(place)
        self.is_behind, fetched_end = fetcher.is_full, consumer.highwater(place) or 0
        self.end = max(self.end, fetched_end) if self.is_behind else fetched_end
        polled = (consumer.last_poll_timestamp(place) or 0) / 1000
        self._in_contact = bool(records) or time.time() - polled < REQUEST_SECONDS
        outbox = Outbox(self._producer, self._cluster)
        if time.monotonic() >= self._next_touch:
            # It also commits the offset, which a group that was lost no longer has.
            self._next_touch = time.monotonic() + TOUCH_SECONDS
            for topic in (*stage.sinks, stage.changelog or self._cluster.topics.positions):
                outbox.touch(topic)

        def compute(_: list[Batch]) -> None:
            process(records, outbox)
            if stage.changelog:
                if end != start:
                    # Kafka forgets an idle group's offsets. The state keeps its own.
                    POSITION.set(state, end)
                outbox.send_all(stage.changelog, place.partition, state.pending.items())

        batch = Batch(records, outbox, state)
        if stage.joiner and records:
            await stage.joiner.compute(batch, pace.most_records)
        else:
            await stage.compute(timed, compute, [batch])
        self._measure(batch)
        if records:
            fetcher.rests_from = batch.started
        if outbox or end != start:
            commit = asyncio.create_task(self._commit(outbox, end))
            try:
                await asyncio.shield(commit)
            finally:
                # On a stop, an open transaction would hold up every reader until it timed out.
                await asyncio.wait([commit], timeout=2)
                commit.cancel()
            if stage.changelog and state.pending:
                await stage.compute(state.save, state.pending, outbox.ends[stage.changelog.name])
        outbox.apply_counts()
        # The notify stage may be added to an old pipeline, and has then lost nothing.
        if (lost := fetcher.lost) and (start or not stage.reread_from):
            self._metrics.lost.labels(stage.name).inc(lost)
            log.error("Kafka removed up to %d records of %s before they were read", lost, self.name)
        self.position = end

    def _measure(self, batch: Batch) -> None:
        metrics, name = self._metrics, self.stage.name
        self._pace.computed(len(batch.records), batch.cpu_seconds)
        metrics.compute_seconds.labels(name).observe(batch.seconds)
        metrics.cpu_seconds.labels(name).inc(batch.cpu_seconds)
        if batch.records and self.stage.shows_latency:
            times = (record.timestamp for record in batch.records)
            metrics.waited(name, times, self._cluster.clock())

    async def _commit(self, outbox: Outbox, end: int) -> None:
        producer, topics, note = self._producer, self._cluster.topics, b""
        started = time.monotonic()
        try:
            # Left alone, aiokafka retries for ever.
            async with asyncio.timeout(self._patience):
                if bookmark := self._bookmark:
                    if await self._source_id() != bookmark.topic_id:
                        raise KafkaError(f"{self.place.topic} was deleted and created again")
                    note = msgspec.json.encode(msgspec.structs.replace(bookmark, offset=end))
                    outbox.send(topics.positions, 0, self.name.encode(), note)
                await producer.begin_transaction()
                await outbox.deliver()
                offsets = {self.place: (end, note.decode())}
                await producer.send_offsets_to_transaction(offsets, topics.group)
                await producer.commit_transaction()
        except TimeoutError:
            self._pace.timed_out()
            raise
        self._pace.committed(time.monotonic() - started)
        self._refusals = 0

    async def _source_id(self) -> str | None:
        if self._cluster.embedded:
            return None
        return await requests.topic_id(self._producer, self.place.topic)

    async def _find_bookmark(
        self, consumer: AIOKafkaConsumer, committed: OffsetAndMetadata | None
    ) -> Bookmark:
        topic_id = await self._source_id()
        if bookmark := await find_bookmark(self._cluster, self.name, committed, topic_id):
            return bookmark
        return Bookmark((await consumer.beginning_offsets([self.place]))[self.place], topic_id)

    async def _restore(self, state: TaskState, changelog: KafkaTopic, committed: int) -> int:
        """Bring the local copy up to date. Returns the source offset that it stands at."""
        place = TopicPartition(changelog.name, self.place.partition)
        started = time.monotonic()
        async with closing(self._cluster.consumer()) as consumer:
            await consumer.start()
            consumer.assign([place])
            consumer.pause(place)
            end = (await consumer.end_offsets([place]))[place]
            offset = await self.stage.compute(state.resume, end)
            consumer.seek(place, offset)
            consumer.resume(place)
            while offset < end:
                fetched = await consumer.getmany(timeout_ms=200, max_records=10_000)
                changes = {record.key: record.value for record in fetched.get(place, ())}
                offset = await consumer.position(place)
                await self.stage.compute(state.save, changes, offset)
        self._metrics.restore_seconds.labels(self.stage.name).inc(time.monotonic() - started)

        position = await self.stage.compute(POSITION.get, state)
        if position < committed:
            raise ReviewPulseError(
                f"{changelog.name} has lost state: it stands at offset {position} of {self.name}, "
                f"but {committed} was committed; see the operations guide on counting afresh"
            )
        return position
