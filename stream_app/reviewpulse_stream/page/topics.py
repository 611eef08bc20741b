"""The current topics, as the page's cards."""

from aiokafka import ConsumerRecord

from reviewpulse.privacy import mask
from reviewpulse.records.topic import Topic
from reviewpulse_stream.page.follower import Reply, decoded

_TOPIC_WORDS = 8


class TopicTable:
    """The page's copy of the current topics. They change often, so they are decoded when asked."""

    def __init__(self) -> None:
        self._unread: dict[bytes, bytes | None] = {}
        self._cards: dict[bytes, tuple[tuple[bool, float], Reply]] = {}

    def take(self, records: list[ConsumerRecord]) -> None:
        for record in records:
            self._cards.pop(record.key, None)
            self._unread[record.key] = record.value

    def leading(self, limit: int, category: str | None = None) -> Reply:
        """Emerging topics, then those that are large, negative and growing."""
        while self._unread:
            key, value = self._unread.popitem()
            for topic in decoded(value, Topic):
                weight = topic.share * (1 - topic.membership) * topic.trend
                self._cards[key] = (topic.emerging, weight), _card(topic)
        ranked = sorted(self._cards.values(), key=lambda entry: entry[0], reverse=True)
        found = [card for _, card in ranked if category in (None, card["category"])]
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
