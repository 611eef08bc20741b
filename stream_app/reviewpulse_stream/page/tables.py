"""What the page's tables share: their periods, and how records are read and replies written."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.counting.versions import CLOCK_ERROR

Record = TypeVar("Record")
Reply = dict[str, Any]


@dataclass(frozen=True)
class Period:
    """The last few days in whole windows, the current one included. Times are in seconds."""

    days: int
    window: int

    def start(self) -> int:
        current = int(time.time()) // self.window
        return (current + 1 - max(1, self.days * 86_400 // self.window)) * self.window

    def first_news(self) -> float:
        """A review may be dated ahead of the clock, so news of a window comes before it starts."""
        return self.start() - CLOCK_ERROR / 1000


def decoded(records: list[ConsumerRecord], kind: type[Record]) -> Iterator[Record]:
    """Without tombstones, and what no worker wrote."""
    decode = msgspec.json.Decoder(kind).decode
    for record in records:
        try:
            yield decode(record.value or b"")
        except (msgspec.MsgspecError, UnicodeError):
            continue


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
