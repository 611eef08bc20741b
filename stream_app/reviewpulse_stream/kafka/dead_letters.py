"""A refused record as the dead-letter topic holds it: the original, and headers that say why."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aiokafka import ConsumerRecord

CAUSE = "reviewpulse.cause"
MESSAGE = "reviewpulse.message"
TOPIC = "reviewpulse.topic"
PARTITION = "reviewpulse.partition"
OFFSET = "reviewpulse.offset"
TIMESTAMP = "reviewpulse.timestamp"
POSITION = "reviewpulse.position"
"""The identity of a review without an id. A replayed record carries it, and so counts once."""
TRUNCATED = "reviewpulse.truncated"
"""The value's original size, if the record had to be cut to fit the dead-letter topic."""

SCHEMA_HEADERS = {
    name: (part, kind)
    for part in ("key", "value")
    for name, kind in (
        (f"__{part}_schema_id", "confluent"),
        (f"apicurio.{part}.globalId", "globalId"),
        (f"apicurio.{part}.contentId", "contentId"),
    )
}
"""The headers that can name a schema: what each is for, and the kind of its id."""

_LONGEST_POSITION = 256
_HEADER_FRAMING = 8


def replayed_from(record: "ConsumerRecord") -> str | None:
    for name, value in record.headers:
        if name == POSITION and value and len(value) <= _LONGEST_POSITION:
            return str(value.decode(errors="replace"))
    return None


def position(record: "ConsumerRecord", generation: int) -> str:
    """A topic that is created again repeats its offsets, so its generation tells them apart."""
    place = f"{record.topic}-{record.partition}-{record.offset}"
    return replayed_from(record) or (f"{place}~{generation}" if generation else place)


def schema_headers(record: "ConsumerRecord") -> list[tuple[str, bytes]]:
    """The headers without which its key and value cannot be read."""
    return [
        (name, value)
        for name, value in record.headers
        if name in SCHEMA_HEADERS and value and len(value) <= _LONGEST_POSITION
    ]


def dead_letter(
    record: "ConsumerRecord", identity: str, cause: str, message: str, room: int
) -> tuple[bytes, bytes | None, list[tuple[str, bytes]]]:
    """The key, value and headers, in at most `room` bytes."""
    facts = {
        CAUSE: cause,
        MESSAGE: message,
        TOPIC: record.topic,
        PARTITION: record.partition,
        OFFSET: record.offset,
        TIMESTAMP: record.timestamp,
        POSITION: identity,
    }
    headers = [(name, str(fact).encode(errors="replace")) for name, fact in facts.items()]
    headers += schema_headers(record)
    # A compacted topic refuses a record without a key.
    key = record.key or identity.encode()
    value = record.value
    truncated = (TRUNCATED, b"%d" % len(value or b""))
    room -= sum(len(name) + len(fact) + _HEADER_FRAMING for name, fact in [*headers, truncated])
    if len(key) + len(value or b"") > room:
        headers.append(truncated)
        key = key[: room // 2]
        value = value and value[: room - len(key)]
    return key, value, headers
