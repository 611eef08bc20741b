"""One topic of one model, as `reviews.topics` and `reviewpulse topics` give it."""

from datetime import datetime
from typing import Literal

import msgspec

from reviewpulse.records.result import OTHER
from reviewpulse.records.review import Polarity


def first_topic_id(category: str) -> int:
    """`other` also serves categories that have no model, so its ids must not look like theirs."""
    return 100 if category == OTHER else 0


class TopicWord(msgspec.Struct, gc=False):
    """A word of a topic, and its weight in it."""

    word: str
    weight: float
    """Its share of the topic's words."""


class TopicPair(msgspec.Struct, gc=False):
    """An aspect and an opinion that often go together in a topic."""

    aspect: str
    opinion: str
    """The head word, with its negation if it had one: 不耐用."""
    weight: float
    intensity: float
    """The mean, from -1 to 1."""


class EmergingWord(msgspec.Struct, gc=False):
    """A word that is used much more often than it was."""

    word: str
    recent_rate: float
    """The share of recent reviews that use it."""
    usual_rate: float
    """The same share before."""
    tone: float
    """From -1, if all of those recent reviews are negative, to 1."""


class Topic(msgspec.Struct, kw_only=True):
    """One topic: its words, its polarity, its share of the reviews and its trend."""

    schema: Literal[1] = 1
    language: str
    category: str
    id: int
    generation: int = 1
    """Rises when the id passes to another subject."""
    replaces: str | None = None
    """The leading words of the generation before."""
    name: str
    words: list[TopicWord]
    aspects: list[TopicWord]
    opinions: list[TopicWord]
    pairs: list[TopicPair]
    polarity: Polarity
    membership: float
    """The positive share of the topic's opinions, weighted by their strength."""
    level: int
    """The membership in six steps, from 1 (very negative) to 6 (very positive)."""
    relative_level: int
    """The same after stretching the model's memberships to fill the range."""
    share: float
    """Of the model's recent reviews."""
    trend: float
    """The recent share over the share before: 1 is steady."""
    emerging: bool
    emerging_words: list[EmergingWord]
    updated_at: datetime | None = None

    @property
    def key(self) -> str:
        return topic_key(self.language, self.category, self.id)


def topic_key(language: str, category: str, topic_id: int) -> str:
    return msgspec.json.encode([language, category, topic_id]).decode()
