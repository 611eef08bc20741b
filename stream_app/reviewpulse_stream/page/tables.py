"""How the page holds the published aggregates and topics, and what it asks of them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.monitor.ballots import CLOCK_ERROR
from reviewpulse.privacy import mask
from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.topic import Topic
from reviewpulse_stream.page.board import Board
from reviewpulse_stream.page.database import Database

Record = TypeVar("Record")
Reply = dict[str, Any]

_TOPIC_WORDS = 8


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


class VoteTable(Board):
    def __init__(self, period: Period, database: Database) -> None:
        super().__init__(database)
        self._period = period

    def take(self, records: list[ConsumerRecord]) -> None:
        self.update(decoded(records, Aggregate))

    def tidy(self) -> float:
        self.forget_before(self._period.start())
        return self._period.first_news()

    def overview(self, since: int, category: str | None) -> Reply:
        return {"aspects": self.aspects(since, "category", category)}

    def product(self, since: int, product: str) -> Reply:
        return {"aspects": self.aspects(since, "product", product)}

    def worst(self, since: int, group: str | None) -> Reply:
        return {"products": self.products(since, group), "count": self.count_products(since)}

    def matches(self, since: int, text: str) -> Reply:
        names = "product_id", "negative", "votes"
        return {"matches": [dict(zip(names, row, strict=True)) for row in self.search(since, text)]}


class TopicTable:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.run("CREATE TABLE topics (key PRIMARY KEY, emerging, weight, body)")

    def take(self, records: list[ConsumerRecord]) -> None:
        rows: dict[bytes, tuple[object, ...]] = {}
        for record in records:
            rows[record.key] = record.key, False, 0.0, None
            for topic in decoded([record], Topic):
                weight = topic.share * (1 - topic.membership) * topic.trend
                rows[record.key] = record.key, topic.emerging, weight, as_json(_card(topic))
        self._database.write("REPLACE INTO topics {rows}", list(rows.values()))

    def tidy(self) -> float:
        self._database.run("DELETE FROM topics WHERE body IS NULL")
        return 0

    def leading(self, limit: int) -> Reply:
        """Emerging topics, then those that are large, negative and growing."""
        query = "SELECT body FROM topics WHERE body NOT NULL ORDER BY emerging DESC, weight DESC"
        found = [
            msgspec.Raw(row[0]) for row in self._database.read(1, f"{query} LIMIT {limit + 1}")
        ]
        return {"topics": found[:limit], "more": len(found) > limit}


def _card(topic: Topic) -> Reply:
    return {
        "name": mask(topic.name),
        "category": topic.category,
        "words": [mask(entry.word) for entry in topic.words[:_TOPIC_WORDS]],
        "polarity": topic.polarity,
        "share": topic.share,
        "trend": topic.trend,
        "emerging": topic.emerging,
    }
