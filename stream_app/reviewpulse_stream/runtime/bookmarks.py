"""Where a task without state stands in its source: kept beyond the life of the consumer group.

Kafka forgets the offsets of a group that has been stopped for a week. So each transaction also
writes its offset to the positions topic, which is read when the group has none.
"""

from contextlib import suppress

import msgspec
from aiokafka import TopicPartition
from aiokafka.structs import OffsetAndMetadata

from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.kafka.connection import closing


class Bookmark(msgspec.Struct):
    """An offset, and the topic that it belongs to. A topic of the same name may be another."""

    offset: int
    topic_id: str | None
    generation: int = 0
    """How often the topic has been created again. Its offsets then start again from 0."""


_decode = msgspec.json.Decoder(Bookmark).decode


async def find_bookmark(
    cluster: Cluster, task: str, committed: OffsetAndMetadata | None, topic_id: str | None
) -> Bookmark | None:
    """None if the task has never run. An offset that an operator has set for the group holds."""
    noted = None
    with suppress(msgspec.MsgspecError):
        noted = _decode(committed.metadata or "") if committed else None
    last = noted or await _last_written(cluster, task.encode())
    if last is None:
        return Bookmark(committed.offset, topic_id) if committed else None
    if topic_id and last.topic_id not in (None, topic_id):
        offset = committed.offset if committed and not noted else 0
        return Bookmark(offset, topic_id, last.generation + 1)
    return Bookmark(committed.offset if committed else last.offset, topic_id, last.generation)


async def _last_written(cluster: Cluster, key: bytes) -> Bookmark | None:
    place, value, end = TopicPartition(cluster.topics.positions.name, 0), None, None
    async with closing(cluster.consumer()) as consumer:
        await consumer.start()
        consumer.assign([place])
        # Another task's open transaction hides all that follows it, so this waits for the true end.
        while end is None or await consumer.position(place) < end:
            for record in (await consumer.getmany(timeout_ms=50, max_records=5000)).get(place, ()):
                if record.key == key:
                    value = record.value
            end = consumer.highwater(place) if end is None else end
    return _decode(value) if value else None
