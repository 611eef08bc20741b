"""The current topics, as the page's cards."""

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.privacy import mask
from reviewpulse.records.topic import Topic
from reviewpulse_stream.page.database import Database
from reviewpulse_stream.page.tables import Reply, as_json, decoded

_TOPIC_WORDS = 8


class TopicTable:
    """The page's copy of the current topics."""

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
