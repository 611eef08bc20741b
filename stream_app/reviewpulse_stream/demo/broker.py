"""librdkafka's mock cluster, which needs no Java.

It keeps about 5 MB of each partition in memory, and has no compaction or fencing. So it shows
the pipeline, and proves nothing about delivery.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from reviewpulse_stream.kafka.topics import PipelineTopics


@contextmanager
def embedded_broker(topics: PipelineTopics) -> Iterator[str]:
    """Its address, on loopback. The cluster lives as long as the client that holds it."""
    holder = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    for topic in topics.all():
        # Asking about a topic is the only way to create it.
        metadata = holder.list_topics(topic.name, timeout=30)
    (broker,) = metadata.brokers.values()
    yield f"{broker.host}:{broker.port}"
