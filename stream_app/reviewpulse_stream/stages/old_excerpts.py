"""Moves the excerpts that release 0.2.0 kept in a queue to the topic of reviews.

The queue is now trimmed, to erase deleted text. Each excerpt first goes back through the ledger,
which passes on only those whose review has not been edited or deleted since.
"""

import asyncio
import logging
from collections import defaultdict

import msgspec
from aiokafka import AIOKafkaProducer, ConsumerRecord
from aiokafka.errors import KafkaError

from reviewpulse.counting.versions import ReviewChange, ReviewVersion
from reviewpulse.epoch import moment
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.result import Mention, Result
from reviewpulse.records.review import Review
from reviewpulse.reporting.stored import attach_stored
from reviewpulse_stream.kafka.connection import closing
from reviewpulse_stream.kafka.tail import open_tail
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.group import WorkerGroup
from reviewpulse_stream.stages.upkeep import unpack

COPY_KEY = b"copy"
"""Marks a record of old versions, which the ledger has already counted."""

_REVIEW_CHANGES = msgspec.msgpack.Decoder(list[ReviewChange])
_PACKED = 100
_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


def store_excerpt(review_id: str, version: ReviewVersion) -> None:
    """Give a version from 0.2.0 its stored form. It has no rating, attributes or problems."""
    if version.stored or not (excerpt := version.excerpt) or version.time is None:
        return
    result = Result(
        id=review_id,
        product_id=version.product_id,
        timestamp=moment(version.time),
        language=excerpt.language,
        grouping_category=version.category,
        mentions=[
            Mention(None, m.aspect_span, "", m.opinion_span, m.group, m.polarity, 0, 1)
            for m in excerpt.remarks
        ],
        danger_span=excerpt.danger,
        model=excerpt.model,
    )
    review = Review(text=excerpt.text, follow_up=version.follow_up is not None)
    attach_stored([(review, result, version)], None)


def copies(context: StageContext, records: list[ConsumerRecord]) -> list[tuple[int, bytes]]:
    """The ledger's partition and the value of each record to send, for these of the old queue."""
    shards: dict[int, list[tuple[str, ReviewVersion]]] = defaultdict(list)
    for change in unpack(records, _REVIEW_CHANGES):
        if change.id is not None and change.added:
            shards[context.shard(change.id)].append((change.id, change.added))
    return [
        (shard, msgspec.msgpack.encode(items[start : start + _PACKED]))
        for shard, items in shards.items()
        for start in range(0, len(items), _PACKED)
    ]


async def copy_old_excerpts(context: StageContext, group: WorkerGroup) -> None:
    """Returns once they are all on their way. Sending one twice does no harm."""
    queue = context.cluster.topics.alert_updates
    while context.cluster.upgrade.review_changes_end:
        try:
            if any(task.stage.source == queue for task in group.tasks):
                return await _copy(context)
        except (KafkaError, ReviewPulseError) as error:
            log.warning("Copying the excerpts of release 0.2.0 starts again after %r", error)
        await asyncio.sleep(_RETRY_SECONDS)


async def _copy(context: StageContext) -> None:
    cluster, topics = context.cluster, context.cluster.topics
    producer = AIOKafkaProducer(acks="all", compression_type="lz4", **cluster.options)
    async with open_tail(cluster.options, topics.alert_updates.name) as tail, closing(producer):
        await producer.start()
        async for records in tail.batches():
            old = [
                record for record in records if record.offset < cluster.upgrade.review_changes_end
            ]
            now = int(context.clock() * 1000)
            receipts = [
                await producer.send(topics.versions.name, value, COPY_KEY, shard, now)
                for shard, value in await asyncio.to_thread(copies, context, old)
            ]
            await asyncio.gather(*receipts)
            if len(old) < len(records):
                return
