"""Following a topic from a worker that is still starting."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import KafkaConnectionError, TopicAuthorizationFailedError

from reviewpulse_stream.kafka.tail import follow


class Taken(Exception):
    pass


@pytest.mark.parametrize(
    ("error", "outcome"),
    [(KafkaConnectionError, Taken), (TopicAuthorizationFailedError, TopicAuthorizationFailedError)],
)
def test_it_waits_for_a_broker_but_not_for_rights(error, outcome):
    consumer = AsyncMock(assign=Mock())
    consumer.start.side_effect = [error(), None]
    consumer.end_offsets.return_value = {TopicPartition("models", 0): 0}
    consumer.position.return_value = 0
    cluster, topic = SimpleNamespace(consumer=lambda: consumer), SimpleNamespace(name="models")
    with pytest.raises(outcome):
        asyncio.run(follow(cluster, topic, AsyncMock(side_effect=Taken)))
