"""Follows the published aggregates and topics, for as long as somebody is looking."""

import asyncio
import time
from contextlib import suppress

import msgspec
from aiokafka.errors import KafkaError

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.topic import Topic
from reviewpulse_stream.connection import ClientOptions
from reviewpulse_stream.layout import Topics
from reviewpulse_stream.page.overview import Ranking, Standings, TopicCard, topic_cards
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.tail import open_tail

PERIOD_DAYS = 14
MAX_HISTORY = 1_000_000
"""The most aggregates read back when the page is opened."""
IDLE_SECONDS = 300
_MAX_TOPICS = 10_000
_REST = 20
"""A ranking is reused for this many times what it cost, which caps its share of the CPU."""


class Overview(msgspec.Struct, kw_only=True):
    pipeline: str
    loading: bool
    error: str | None
    aspects: Ranking | None
    products: Ranking | None
    topics: list[TopicCard]


class Watcher:
    def __init__(self, settings: Settings, options: ClientOptions, embedded: bool) -> None:
        self._settings = settings
        self._options = options
        self._embedded = embedded
        self._names = Topics(settings)
        self._job: asyncio.Task[None] | None = None
        self._error: str | None = None
        self._asked = self._stale_at = 0.0
        self._encoded = b""
        self._ranking = asyncio.Lock()
        self._forget()

    async def overview(self) -> bytes:
        self.wake()
        async with self._ranking:
            started = time.monotonic()
            if started >= self._stale_at:
                loading = self._loading
                # Half-read history would show numbers that were never true.
                shown = Standings() if loading else self._standings.copy()
                overview = Overview(
                    pipeline=self._settings.pipeline,
                    loading=loading,
                    error=self._error,
                    aspects=await asyncio.to_thread(shown.aspects),
                    products=await asyncio.to_thread(shown.products),
                    topics=topic_cards(self._topics.values()),
                )
                self._encoded = msgspec.json.encode(overview)
                self._stale_at = started + _REST * (time.monotonic() - started)
            return self._encoded

    def wake(self) -> None:
        self._asked = time.monotonic()
        if self._job is None or self._job.done():
            self._job = asyncio.create_task(self._follow())

    async def stop(self) -> None:
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])

    def _forget(self) -> None:
        self._standings = Standings()
        self._topics: dict[bytes, Topic] = {}
        self._loading = True
        self._stale_at = 0.0

    def _wanted(self) -> bool:
        # The embedded broker's log is too short to read back later.
        return self._embedded or time.monotonic() - self._asked < IDLE_SECONDS

    async def _follow(self) -> None:
        try:
            async with asyncio.TaskGroup() as jobs:
                jobs.create_task(self._follow_aggregates())
                jobs.create_task(self._follow_topics())
        except* (ReviewPulseError, KafkaError) as failures:
            self._error = str(failures.exceptions[0])
        finally:
            self._forget()

    async def _follow_aggregates(self) -> None:
        decode = msgspec.json.Decoder(Aggregate).decode
        retention = self._settings.retention_days
        period = (retention if self._embedded else min(retention, PERIOD_DAYS)) * 86_400
        boards = self._standings.boards.values()
        name = self._names.metrics.name
        async with open_tail(self._options, name, embedded=self._embedded) as tail:
            self._error = None
            cut = await tail.skip_to_last(MAX_HISTORY)
            read_from: dict[int, float] = {}
            while self._wanted():
                for record in await tail.fetch():
                    read_from.setdefault(record.partition, record.timestamp / 1000)
                    with suppress(msgspec.MsgspecError):  # A tombstone, or not ours.
                        self._standings.update(decode(record.value or b""))
                # Windows that ended before the part that was read have lost most of their cells.
                unread = max(read_from.values()) if cut and read_from else 0
                for board in boards:
                    board.forget_before(max(unread, time.time() - period))
                    board.partial |= bool(board.windows) and min(board.windows) < unread
                self._loading = self._loading and not await tail.caught_up()

    async def _follow_topics(self) -> None:
        decode = msgspec.json.Decoder(Topic).decode
        name = self._names.topics.name
        async with open_tail(self._options, name, embedded=self._embedded) as tail:
            await tail.skip_to_last(MAX_HISTORY)
            while self._wanted():
                for record in await tail.fetch():
                    self._topics.pop(record.key, None)
                    if len(self._topics) < _MAX_TOPICS:
                        with suppress(msgspec.MsgspecError):
                            self._topics[record.key] = decode(record.value or b"")
