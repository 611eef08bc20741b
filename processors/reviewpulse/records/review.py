"""A review as it enters the product."""

from datetime import datetime
from typing import Literal

import msgspec

Polarity = Literal["positive", "neutral", "negative"]
Span = tuple[int, int]
"""[start, end) in code points of the text exactly as received."""

MAX_TEXT_LENGTH = 100_000
MAX_ATTRIBUTES = 16
MAX_ATTRIBUTE_LENGTH = 100
"""Of an attribute's name or value. A longer value is cut."""


class LabelledMention(msgspec.Struct, kw_only=True, frozen=True):
    """A known answer in a training file."""

    polarity: Polarity
    aspect_span: Span | None = None
    opinion_span: Span | None = None
    group: str | None = None


class Review(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """One review, or one change to a review. Times carry a time zone."""

    text: str
    id: str | None = None
    product_id: str | None = None
    product_name: str | None = None
    timestamp: datetime | None = None
    rating: float | None = None
    category: str | None = None
    attributes: dict[str, str] = {}
    """What reviews can be split by, such as {"version": "5.3", "region": "CA"}."""
    updated_at: datetime | None = None
    """Orders the versions of one review."""
    follow_up: bool = False
    """A later addition to the review with this id. It counts beside it, at its own time."""
    deleted: bool = False
    sentiment: Polarity | None = None
    mentions: list[LabelledMention] | None = None
