"""What the analysis says about one review."""

from datetime import datetime
from typing import Literal

import msgspec

from reviewpulse.records.review import DangerKind, Polarity, Severity, Span

OTHER = "other"
"""The group of an unknown aspect, and the category of a review that fits none."""
FOLLOW_UP = "follow_up"
"""The flag of a result that adds to the review with its id."""


class Sentiment(msgspec.Struct, gc=False):
    """The review's overall sentiment, predicted from its text."""

    label: Polarity
    score: float
    stars: int
    key_sentence: Span


class Category(msgspec.Struct, gc=False):
    """The kind of product, predicted from the review's text."""

    label: str
    confidence: float


class Mention(msgspec.Struct, gc=False):
    """One opinion about one aspect. An implied aspect has no span."""

    aspect: str | None
    aspect_span: Span | None
    opinion: str
    opinion_span: Span
    group: str
    polarity: Polarity
    intensity: float
    confidence: float
    problem: str | None = None
    """For a complaint, what exactly is wrong: an id from the taxonomy's catalogue."""
    clause_span: Span | None = None
    """The clause that states it."""


class Danger(msgspec.Struct, gc=False):
    """The gravest danger that a review reports, and the clause that reports it."""

    kind: DangerKind
    severity: Severity
    span: Span


class TopicWeight(msgspec.Struct, gc=False):
    """A topic of a review, and its share of the review."""

    id: int
    weight: float


class Result(msgspec.Struct, kw_only=True, gc=False):
    """All that the analysis says about one review."""

    schema: Literal[1] = 1
    id: str | None = None
    product_id: str | None = None
    product_name: str | None = None
    timestamp: datetime | None = None
    updated_at: datetime | None = None
    rating: float | None = None
    """The review's own. `sentiment.stars` is the prediction."""
    attributes: dict[str, str] = {}
    appended: dict[str, Span] = {}
    """Input fields that were read after the text, such as the title, and the span of each."""
    language: str | None = None
    sentiment: Sentiment | None = None
    category: Category | None = None
    grouping_category: str = OTHER
    """The input's category if it has one, else the predicted one, or `other` if that is unsure."""
    mentions: list[Mention] = []
    topics: list[TopicWeight] = []
    flags: list[str] = []
    danger: Danger | None = None
    """Harm and hazards also give the flag `safety`, and everyday ailments do not."""
    danger_span: Span | None = None
    """The words that earned the flag `safety`."""
    model: str
