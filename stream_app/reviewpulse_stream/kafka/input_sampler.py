"""Reads a sample of the input topic, for training and for the gate."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from reviewpulse.epoch import milliseconds
from reviewpulse.intake.errors import BadRecord
from reviewpulse_stream.kafka.avro import decoder_for, key_and_value
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.dead_letters import position, replayed_from
from reviewpulse_stream.kafka.tail import Tail, open_tail
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings
from reviewpulse_train.data.sampling import ReviewSample

OnBatch = Callable[[int], None]
"""Is told how many records each batch had."""


class InputSampler:
    """Fills `sample` with up to `limit` reviews of the input topic, each in its last version."""

    def __init__(self, settings: Settings, limit: int) -> None:
        self.topic = PipelineTopics(settings).input.name
        self.sample = ReviewSample(limit)
        self.refused: Counter[str] = Counter()
        """How many records could not be read, by cause."""
        self._decoder = decoder_for(settings)
        self._options = client_options(settings)

    async def read_range(self, since: datetime, until: datetime | None, on_batch: OnBatch) -> None:
        """Takes the reviews that reached Kafka in this range, as they stand now."""
        start, end = milliseconds(since), milliseconds(until) if until else None
        async with open_tail(self._options, self.topic) as tail:
            await tail.skip_to_time(start)
            await self._read(tail, start, end, on_batch)
            if end is not None:
                # Later edits and deletions count too, whichever partition they are on.
                await tail.skip_to_time(end)
                async for records in tail.batches():
                    for record in records:
                        self._take(record, in_range=False)

    async def read_newest(self, count: int, on_batch: OnBatch) -> None:
        async with open_tail(self._options, self.topic) as tail:
            await tail.skip_to_last(count)
            await self._read(tail, -1, None, on_batch)

    async def _read(self, tail: Tail, start: int, end: int | None, on_batch: OnBatch) -> None:
        async for records in tail.batches():
            for record in records:
                if end is None or record.timestamp < end:
                    self._take(record, in_range=record.timestamp >= start)
            on_batch(len(records))

    def _take(self, record: ConsumerRecord, in_range: bool) -> None:
        """A record outside the range can only change a review that is already in the sample."""
        try:
            key, value = key_and_value(self._decoder, record)
            review = self._decoder.decode(value, key)
        except BadRecord as error:
            self.refused[error.cause] += in_range
            return
        review = review if review.id else replace(review, id=position(record, generation=0))
        partition = None if replayed_from(record) else record.partition
        (self.sample.add if in_range else self.sample.amend)(review, partition, record.timestamp)
