"""The pipeline's outputs as Faust topics, for the agents of the app that it is installed in."""

from dataclasses import dataclass
from typing import Any

import faust
import msgspec
from faust.serializers.codecs import Codec
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread
from faust.types import TopicT

from reviewpulse.records.aggregate import Aggregate, Counts
from reviewpulse.records.alert import Alert
from reviewpulse.records.result import Result
from reviewpulse_stream.kafka.requests import read_only_committed
from reviewpulse_stream.kafka.topics import KafkaTopic, PipelineTopics


@dataclass(frozen=True)
class OutputTopics:
    """Faust topics whose values are `Result`, `Aggregate`, `Counts` and `Alert` records."""

    results: TopicT
    aggregates: TopicT
    counts: TopicT
    alerts: TopicT


class _RecordCodec(Codec):
    """Reads JSON into the record type given as `kind`."""

    def _loads(self, s: bytes) -> Any:
        return msgspec.json.decode(s, type=self.kwargs["kind"])

    def _dumps(self, s: Any) -> bytes:
        return msgspec.json.encode(s)


def output_topics(app: faust.App, topics: PipelineTopics) -> OutputTopics:
    def typed(topic: KafkaTopic, kind: type) -> TopicT:
        codec = _RecordCodec(kind=kind)
        return app.topic(topic.name, key_type=str, key_serializer="raw", value_serializer=codec)

    return OutputTopics(
        typed(topics.analyzed, Result),
        typed(topics.metrics, Aggregate),
        typed(topics.counts, Counts),
        typed(topics.alerts, Alert),
    )


def skip_aborted_records(app: faust.App, outputs: OutputTopics) -> None:
    """If an agent reads an output, make the app's consumer read only committed records.

    Faust has no setting for that alone, and an aborted record would come twice.
    """
    names = {name for topic in vars(outputs).values() for name in topic.topics}
    read = {name for agent in app.agents.values() for name in agent.get_topic_names()}
    thread = getattr(app.consumer, "_thread", None)
    if names & read and isinstance(thread, AIOKafkaConsumerThread):
        create = thread._create_worker_consumer
        thread._create_worker_consumer = lambda transport: read_only_committed(create(transport))  # type: ignore[method-assign]
