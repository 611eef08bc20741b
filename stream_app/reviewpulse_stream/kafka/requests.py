"""What aiokafka's public interface cannot ask of a broker. All use of its insides is here."""

from io import BytesIO

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResourceType
from aiokafka.errors import for_code
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Array,
    Boolean,
    CompactArray,
    CompactString,
    Int8,
    Int16,
    Int32,
    Schema,
    String,
    TaggedFields,
)
from aiokafka.record.default_records import DefaultRecordBase
from aiokafka.structs import OffsetAndMetadata

_TEXT, _COMPACT_TEXT = String("utf-8"), CompactString("utf-8")
_TAGS = ("tags", TaggedFields)
_NO_ID = bytes(16)
_SET = 0


class _Uuid:
    """The protocol's type for a topic id."""

    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> bytes:
        return data.read(16)


class _MetadataResponse(Response):  # type: ignore[misc]
    """Version 10 is the first with topic ids. It is read only as far as its one topic's id."""

    API_KEY, API_VERSION = 3, 10
    _BROKER = ("id", Int32), ("host", _COMPACT_TEXT), ("port", Int32), ("rack", _COMPACT_TEXT)
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(*_BROKER, _TAGS)),
        ("cluster_id", _COMPACT_TEXT),
        ("controller_id", Int32),
        ("topic_count", Int8),
        ("error_code", Int16),
        ("name", _COMPACT_TEXT),
        ("topic_id", _Uuid),
    )


class _MetadataFields(RequestStruct):  # type: ignore[misc]
    """The body of a Metadata request."""

    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _MetadataResponse
    SCHEMA = Schema(
        ("topics", CompactArray(("topic_id", _Uuid), ("name", _COMPACT_TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        _TAGS,
    )


class _Metadata(Request[_MetadataFields]):  # type: ignore[misc]
    """Asks about one topic, and never creates it."""

    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, fields: type[_MetadataFields]) -> _MetadataFields:
        return fields([(_NO_ID, self._topic, {})], False, False, False, {})


class _AlterResponse(Response):  # type: ignore[misc]
    """The answer to IncrementalAlterConfigs."""

    API_KEY, API_VERSION = 44, 0
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("results", Array(("code", Int16), ("message", _TEXT), ("type", Int8), ("name", _TEXT))),
    )


class _AlterFields(RequestStruct):  # type: ignore[misc]
    """The body of an IncrementalAlterConfigs request."""

    API_KEY, API_VERSION, RESPONSE_TYPE = 44, 0, _AlterResponse
    _CHANGES = Array(("name", _TEXT), ("operation", Int8), ("value", _TEXT))
    SCHEMA = Schema(
        ("resources", Array(("type", Int8), ("name", _TEXT), ("changes", _CHANGES))),
        ("validate_only", Boolean),
    )


class _Alter(Request[_AlterFields]):  # type: ignore[misc]
    """Sets some of a topic's settings. aiokafka's own request would reset all the others."""

    API_KEY = 44

    def __init__(self, topic: str, values: dict[str, str], validate_only: bool) -> None:
        changes = [(name, _SET, value) for name, value in values.items()]
        self._fields = [(ConfigResourceType.TOPIC, topic, changes)], validate_only

    def build(self, fields: type[_AlterFields]) -> _AlterFields:
        return fields(*self._fields)


async def topic_id(producer: AIOKafkaProducer, topic: str) -> str | None:
    """It differs for a topic that was deleted and created again. None before Kafka 2.8."""
    client = producer.client
    try:
        response = await client.send(client.get_random_node(), _Metadata(topic))
    except NotImplementedError:
        return None
    if response.error_code:
        raise for_code(response.error_code)(topic)
    return None if response.topic_id == _NO_ID else str(response.topic_id.hex())


async def alter_topic(
    admin: AIOKafkaAdminClient, topic: str, values: dict[str, str], *, validate_only: bool
) -> bool:
    """Whether the cluster accepts the change."""
    try:
        response = await admin._send_request(_Alter(topic, values, validate_only))
    except NotImplementedError:
        return False
    ((code, *_),) = response.results
    return not code


async def committed(consumer: AIOKafkaConsumer, place: TopicPartition) -> OffsetAndMetadata | None:
    """The group's offset, with the note that was committed beside it."""
    found = (await consumer._coordinator.fetch_committed_offsets([place])).get(place)
    return found if found and found.offset >= 0 else None


def new_batch(producer: AIOKafkaProducer, size: int, *, compressed: bool) -> BatchBuilder:
    """A record batch with a size and a codec of its own, where aiokafka has one for a producer."""
    # aiokafka's LZ4 is its slow variant, at a tenth of the speed.
    codec = DefaultRecordBase.CODEC_SNAPPY if compressed else DefaultRecordBase.CODEC_NONE
    transactional = producer._txn_manager.transactional_id is not None
    return BatchBuilder(size, codec, is_transactional=transactional)


def join_transaction(producer: AIOKafkaProducer, place: TopicPartition) -> None:
    """The partition gets the transaction's commit marker, even if it gets no record."""
    producer._txn_manager.maybe_add_partition_to_txn(place)


def read_only_committed(consumer: AIOKafkaConsumer) -> AIOKafkaConsumer:
    """For a consumer that someone else has created, and not yet started."""
    consumer._isolation_level = "read_committed"
    return consumer
