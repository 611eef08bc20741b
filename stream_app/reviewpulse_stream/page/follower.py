"""Reads one of the pipeline's topics for the page, and says how fresh the copy is."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiokafka import ConsumerRecord
from aiokafka.errors import KafkaError

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.connection import ClientOptions
from reviewpulse_stream.kafka.tail import open_tail

Reply = dict[str, Any]
Record = TypeVar("Record")

RETRY_SECONDS = 5
_CHECK_SECONDS = 10

log = logging.getLogger(__name__)


@dataclass
class Source:
    """The cluster that the page reads from."""

    options: ClientOptions
    embedded: bool = False
    """The demo's broker keeps too short a log to be read later."""


class Follower:
    """A reader that starts again after any failure. What it holds stays on show, with its age."""

    def __init__(self, source: Source, topic: str) -> None:
        self.read_at = 0.0
        """When it last held all that had been published. 0 until it has."""
        self.error: str | None = None
        self._source, self._topic = source, topic
        self._hurry = asyncio.Event()

    async def run(self) -> None:
        while True:
            try:
                await self._read()
            except (ReviewPulseError, KafkaError, OSError) as error:
                self.error = f"Cannot read {self._topic}: {error}"
            except Exception as error:
                # A fault of the page must not stop the worker. The message might quote a review.
                self.error = f"Cannot read {self._topic}: {type(error).__name__}"
                log.warning("%s", self.error)
            await asyncio.sleep(RETRY_SECONDS)

    async def catch_up(self) -> None:
        """Returns when it holds all that has been published so far."""
        now = time.time()
        while self.read_at < now:
            self._hurry.set()
            await asyncio.sleep(0.02)
            if self.error:
                raise ReviewPulseError(self.error)

    def reply(self, content: Callable[[], Reply]) -> Reply:
        if not self.read_at:
            return {"loading": True, "progress": 0, "error": self.error}
        return self.state(self.read_at) | content()

    def state(self, as_of: float) -> Reply:
        return {"loading": False, "age_seconds": round(time.time() - as_of), "error": self.error}

    async def _read(self) -> None:
        raise NotImplementedError

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._hurry.wait()
        self._hurry.clear()


class TopicFollower(Follower):
    """Passes every record of a small topic to a table in memory."""

    def __init__(
        self, source: Source, topic: str, take: Callable[[list[ConsumerRecord]], None]
    ) -> None:
        super().__init__(source, topic)
        self._take = take

    async def _read(self) -> None:
        source = self._source
        async with open_tail(source.options, self._topic, embedded=source.embedded) as tail:
            consumer, places = tail.consumer, list(tail.consumer.assignment())
            while True:
                self._hurry.clear()
                started = time.time()
                # Silence proves nothing, so the brokers are asked where the topic ends.
                for place, end in (await consumer.end_offsets(places)).items():
                    while await consumer.position(place) < end:
                        self._take(await tail.fetch(0.1))
                self.read_at, self.error = started, None
                while time.time() < started + _CHECK_SECONDS and not self._hurry.is_set():
                    self._take(await tail.fetch(0.1 if source.embedded else 1))


def decoded(value: bytes | None, kind: type[Record]) -> Iterator[Record]:
    """Nothing for a tombstone, or for what no worker wrote."""
    with suppress(msgspec.MsgspecError, UnicodeError):
        record = msgspec.json.decode(value or b"", type=kind)
        yield record
