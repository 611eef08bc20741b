"""The sessions that were signed out. They pass through Kafka, so that they end at every worker."""

import asyncio
import hashlib
from contextlib import suppress

from aiokafka import AIOKafkaProducer, ConsumerRecord
from aiokafka.errors import KafkaError

from reviewpulse_stream.kafka.connection import closing
from reviewpulse_stream.page.follower import RETRY_SECONDS, Source, TopicFollower

_PATIENCE_SECONDS = 3


class EndedSessions:
    """A set of cookies that no longer admit anyone. Only their digests are kept and sent."""

    def __init__(self, source: Source, topic: str) -> None:
        self._source, self._topic = source, topic
        self._digests: set[bytes] = set()
        self._unsent: asyncio.Queue[bytes] = asyncio.Queue()
        self._follower = TopicFollower(source, topic, self._take)

    def __contains__(self, session: str) -> bool:
        return _digest(session) in self._digests

    @property
    def are_known(self) -> bool:
        """Whether those that ended before this worker started have been read."""
        return bool(self._follower.read_at)

    async def end(self, session: str) -> None:
        """At once here. If Kafka does not answer, the other workers learn of it when it does."""
        if session not in self:
            self._digests.add(_digest(session))
            self._unsent.put_nowait(_digest(session))
        with suppress(TimeoutError):
            await asyncio.wait_for(self._unsent.join(), _PATIENCE_SECONDS)

    async def run(self) -> None:
        await asyncio.gather(self._follower.run(), self._send_all())

    def _take(self, records: list[ConsumerRecord]) -> None:
        self._digests.update(record.key for record in records)

    async def _send_all(self) -> None:
        while True:
            digest = await self._unsent.get()
            try:
                async with closing(
                    AIOKafkaProducer(acks="all", **self._source.options)
                ) as producer:
                    await producer.start()
                    await producer.send_and_wait(self._topic, b'{"schema":1}', digest, partition=0)
            except (KafkaError, OSError):
                self._unsent.put_nowait(digest)
                await asyncio.sleep(RETRY_SECONDS)
            self._unsent.task_done()


def _digest(session: str) -> bytes:
    return hashlib.sha256(session.encode()).hexdigest().encode()
