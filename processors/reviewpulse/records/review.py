"""A review as it enters the product."""

from datetime import datetime
from typing import Literal

import msgspec

Polarity = Literal["positive", "neutral", "negative"]
Span = tuple[int, int]
"""[start, end) in code points of the text exactly as received."""

MAX_TEXT_LENGTH = 100_000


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
    timestamp: datetime | None = None
    rating: float | None = None
    category: str | None = None
    updated_at: datetime | None = None
    """Orders the versions of one review."""
    follow_up: bool = False
    """A later addition to the review with this id. It counts beside it, at its own time."""
    deleted: bool = False
    sentiment: Polarity | None = None
    mentions: list[LabelledMention] | None = None
