"""Keeps a local table up to date with one Kafka topic, for as long as somebody is looking."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.connection import ClientOptions
from reviewpulse_stream.kafka.tail import Tail, open_tail
from reviewpulse_stream.page.database import Database
from reviewpulse_stream.page.tables import Reply

IDLE_SECONDS = 300
KEEP_SECONDS = 6 * 3600
"""A table is dropped after this long unseen: well before Kafka forgets deletions that it missed."""
_ROUND_SECONDS = 1
_RETRY_SECONDS = 10
_TIDY_SECONDS = 3600
_REST = 9
"""While the worker is behind, reading rests for this many times what it worked."""
_REUSE = 20
"""An answer is reused for this many times what it cost, which caps its share of the CPU."""


class FollowedTable(Protocol):
    """A local table that is filled from the records of a topic."""

    def take(self, records: list[ConsumerRecord]) -> None: ...

    def tidy(self) -> float:
        """Drops what is too old. Returns the Kafka time before which no record matters."""


Held = TypeVar("Held", bound=FollowedTable)
Answer = TypeVar("Answer")


@dataclass
class Source:
    """The cluster that the page reads from, and the folder for its tables.

    Followers that share one take turns, and rest together.
    """

    options: ClientOptions
    folder: Path
    embedded: bool = False
    """The demo's broker keeps too short a log to be read later."""
    worker_is_behind: Callable[[], bool] = lambda: False
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Follower(Generic[Held]):
    """Reads one topic into a local table while the page is in use."""

    def __init__(self, source: Source, topic: str, table: Callable[[Database], Held]) -> None:
        self.newest = 0.0
        """The Kafka time of the last record."""
        self._source = source
        self._topic = topic
        self._create = table
        self._thread = ThreadPoolExecutor(1)
        self._job: asyncio.Task[None] | None = None
        self._visited, self._hurry = asyncio.Event(), asyncio.Event()
        self._asked_at = self._retry_at = 0.0
        self._error: str | None = None
        self._table: Held | None = None
        self._read_at = self._progress = 0.0
        self._answers: dict[tuple[Any, ...], tuple[float, float, Reply]] = {}

    @property
    def loaded(self) -> bool:
        return bool(self._read_at)

    async def ask(self, question: Callable[..., Reply], *arguments: object) -> Reply:
        """The question is a method of the table. Its answer is as old as `age_seconds`."""
        self.wake()
        if not (self._table and self.loaded):
            # Half-read history would give numbers that were never true.
            return {"loading": True, "progress": round(self._progress, 2), "error": self._error}
        read_at, answer = await self._run(self._answer, self._table, question, arguments)
        age = round(time.time() - read_at)
        return {"loading": False, "age_seconds": age, "error": self._error} | answer

    def wake(self) -> None:
        self._asked_at = time.monotonic()
        self._visited.set()
        if self._job is None or (self._job.done() and self._asked_at > self._retry_at):
            self._job = asyncio.create_task(self._follow())

    async def catch_up(self) -> None:
        """Returns when all that has been published so far is in the table."""
        now = time.time()
        while self._read_at < now:
            self.wake()
            self._hurry.set()
            await asyncio.sleep(0.05)
            if self._error:
                raise ReviewPulseError(self._error)
        self._answers = {}

    async def stop(self) -> None:
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])

    def _answer(
        self, table: Held, question: Callable[..., Reply], arguments: tuple[object, ...]
    ) -> tuple[float, Reply]:
        now, key = time.monotonic(), (question, *arguments)
        answers = self._answers = {k: held for k, held in self._answers.items() if held[0] > now}
        if key not in answers:
            read_at, started = self._read_at, time.thread_time()
            answer = question(table, *arguments)
            answers[key] = now + _REUSE * (time.thread_time() - started), read_at, answer
        return answers[key][1:]

    async def _run(self, function: Callable[..., Answer], *arguments: object) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    async def _follow(self) -> None:
        source, database, rest = self._source, None, _RETRY_SECONDS
        try:
            database = await self._run(Database.on_disk, source.folder)
            table = self._table = await self._run(self._create, database)
            async with open_tail(source.options, self._topic, embedded=source.embedded) as tail:
                await self._read(tail, table)
        except (ReviewPulseError, KafkaError) as error:
            self._error = f"Cannot read {self._topic}: {error}"
        except (sqlite3.Error, OSError) as error:
            self._error = f"Cannot hold {self._topic} for this period in state_dir: {error}."
            rest = IDLE_SECONDS
        finally:
            self._retry_at = time.monotonic() + rest
            self._table, self._read_at, self._progress = None, 0, 0
            if database:
                self._thread.submit(database.close)

    async def _read(self, tail: Tail, table: Held) -> None:
        consumer = tail.consumer
        places = list(consumer.assignment())
        tidied = time.monotonic()
        if (start := await self._run(table.tidy)) > 0 and not self._source.embedded:
            await tail.skip_to_time(int(start * 1000))

        while await self._wait_for_a_visitor():
            self._hurry.clear()
            started = time.time()
            if time.monotonic() - tidied > _TIDY_SECONDS:
                tidied = time.monotonic()
                await self._run(table.tidy)
            try:
                ends = await consumer.end_offsets(places)
            except KafkaError:
                # What is held stays on show, with its age.
                self._error = "Kafka does not answer."
            else:
                self._error = None
                if await self._read_until(ends, tail, table):
                    self._read_at = started
            await _wait(self._hurry, _ROUND_SECONDS)

    async def _read_until(self, ends: dict[TopicPartition, int], tail: Tail, table: Held) -> bool:
        async def left() -> int:
            return sum([max(0, end - await tail.consumer.position(p)) for p, end in ends.items()])

        total = waiting = await left()
        while waiting and not self._idle:
            if records := await tail.fetch(0.1):
                await self._take(table, records)
            waiting = await left()
            self._progress = 1 - waiting / total
        return not waiting

    async def _take(self, table: Held, records: list[ConsumerRecord]) -> None:
        async with self._source.turn:
            started = time.monotonic()
            await self._run(table.take, records)
            if self._source.worker_is_behind():
                await asyncio.sleep(_REST * (time.monotonic() - started))
        self.newest = max(self.newest, records[-1].timestamp / 1000)

    @property
    def _idle(self) -> bool:
        return not self._source.embedded and time.monotonic() - self._asked_at > IDLE_SECONDS

    async def _wait_for_a_visitor(self) -> bool:
        if self._idle:
            # The next visitor must not see a review that was deleted in the meantime.
            self._read_at = self._progress = 0
            self._visited.clear()
            await _wait(self._visited, KEEP_SECONDS)
        return not self._idle


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
