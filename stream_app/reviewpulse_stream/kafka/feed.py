"""Writes to the input topic, and returns only once Kafka has confirmed it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.decoder import encode_review
from reviewpulse.records.review import Review
from reviewpulse_stream.kafka.connection import REQUEST_SECONDS, client_options, closing, connect
from reviewpulse_stream.kafka.topic_setup import create_missing
from reviewpulse_stream.kafka.topics import LARGEST_RECORD, PipelineTopics
from reviewpulse_stream.settings import Settings

_PATIENCE_SECONDS = 4 * REQUEST_SECONDS


class InputMessage(NamedTuple):
    """One record for the input topic."""

    value: bytes | None
    key: bytes | None
    timestamp_ms: int | None = None
    headers: list[tuple[str, bytes]] | None = None


class Feed:
    """Writes records to the input topic, and counts those that Kafka has confirmed."""

    def __init__(self, producer: AIOKafkaProducer, topic: str) -> None:
        self.topic = topic
        self.confirmed = 0
        self._producer = producer

    async def send_reviews(self, reviews: Iterable[Review]) -> None:
        """Keyed by id, so that the versions of a review stay in order."""
        await self.send(
            InputMessage(encode_review(review), review.id.encode() if review.id else None)
            for review in reviews
        )

    async def send(self, messages: Iterable[InputMessage]) -> None:
        send = self._producer.send
        try:
            # An idempotent producer would otherwise retry for ever.
            async with asyncio.timeout(_PATIENCE_SECONDS):
                receipts = [
                    await send(self.topic, value, key, timestamp_ms=time, headers=headers)
                    for value, key, time, headers in messages
                ]
                await asyncio.gather(*receipts)
        except (KafkaError, TimeoutError) as error:
            cause = str(error) or f"no answer in {_PATIENCE_SECONDS} s"
            raise ReviewPulseError(
                f"cannot write to {self.topic} ({self.confirmed:,} records confirmed): {cause}"
            ) from None
        self.confirmed += len(receipts)


@asynccontextmanager
async def open_feed(settings: Settings, *, embedded: bool = False) -> AsyncIterator[Feed]:
    options, topic = client_options(settings), PipelineTopics(settings).input
    if not embedded:
        async with connect(options) as admin:
            await create_missing(admin, [topic], settings.replication)
    producer = AIOKafkaProducer(
        enable_idempotence=True,
        compression_type="lz4",
        max_batch_size=256 << 10,
        max_request_size=LARGEST_RECORD,
        **options,
    )
    async with closing(producer):
        try:
            await asyncio.wait_for(producer.start(), _PATIENCE_SECONDS)
        except TimeoutError:
            raise ReviewPulseError(f"Kafka did not answer in {_PATIENCE_SECONDS} s") from None
        yield Feed(producer, topic.name)
