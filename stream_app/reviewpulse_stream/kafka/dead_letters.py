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

_LONGEST_POSITION = 256
_HEADER_FRAMING = 8


def replayed_from(record: "ConsumerRecord") -> str | None:
    for name, value in record.headers:
        if name == POSITION and value and len(value) <= _LONGEST_POSITION:
            return str(value.decode(errors="replace"))
    return None


def position(record: "ConsumerRecord") -> str:
    return replayed_from(record) or f"{record.topic}-{record.partition}-{record.offset}"


def dead_letter(
    record: "ConsumerRecord", cause: str, message: str, room: int
) -> tuple[bytes, bytes | None, list[tuple[str, bytes]]]:
    """The key, value and headers, in at most `room` bytes."""
    facts = {
        CAUSE: cause,
        MESSAGE: message,
        TOPIC: record.topic,
        PARTITION: record.partition,
        OFFSET: record.offset,
        TIMESTAMP: record.timestamp,
        POSITION: position(record),
    }
    headers = [(name, str(fact).encode(errors="replace")) for name, fact in facts.items()]
    # A compacted topic refuses a record without a key.
    key = record.key or position(record).encode()
    value = record.value
    truncated = (TRUNCATED, b"%d" % len(value or b""))
    room -= sum(len(name) + len(fact) + _HEADER_FRAMING for name, fact in [*headers, truncated])
    if len(key) + len(value or b"") > room:
        headers.append(truncated)
        key = key[: room // 2]
        value = value and value[: room - len(key)]
    return key, value, headers
