"""A review as it enters the product."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

Polarity = Literal["positive", "neutral", "negative"]
Severity = Literal["harm", "hazard", "ailment"]
"""Somebody was hurt; somebody could have been; or an everyday ailment, such as a rash."""
DangerLabel = Literal["harm", "hazard", "ailment", "yes", "none"]
"""A review's known danger: its severity, `yes` for harm or a hazard, or `none`."""
DangerKind = Literal[
    "fire",
    "explosion",
    "shock",
    "burn",
    "cut",
    "choking",
    "fall",
    "crush",
    "poisoning",
    "reaction",
    "vehicle",
    "other",
]
Span = tuple[int, int]
"""[start, end) in code points of the text exactly as received."""

MAX_TEXT_LENGTH = 100_000
MAX_NAME_LENGTH = 256
"""Of an id or a category."""
USUAL_ATTRIBUTES = ("version", "region", "seller", "variant", "channel")
MAX_ATTRIBUTES = 20
MAX_ATTRIBUTE_LENGTH = 100
"""Of an attribute's name or value. A longer value is cut."""

_Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)]
_Label = Annotated[str, msgspec.Meta(max_length=MAX_ATTRIBUTE_LENGTH)]
_Time = Annotated[datetime, msgspec.Meta(tz=True)]


class LabelledMention(msgspec.Struct, kw_only=True, frozen=True):
    """A known answer in a training file."""

    polarity: Polarity
    aspect_span: Span | None = None
    opinion_span: Span | None = None
    group: str | None = None
    problem: str | None = None


class Review(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """One review, or one change to a review. Times carry a time zone."""

    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT_LENGTH)]
    appended: dict[str, Span] = {}
    """Where `text` goes on with other fields of the input, such as the title, by their names."""
    id: _Name | None = None
    product_id: _Name | None = None
    product_name: _Name | None = None
    timestamp: _Time | None = None
    rating: float | None = None
    category: _Name | None = None
    attributes: Annotated[dict[_Label, _Label], msgspec.Meta(max_length=MAX_ATTRIBUTES)] = {}
    """What reviews can be split by, such as {"version": "5.3", "region": "CA"}."""
    updated_at: _Time | None = None
    """Orders the versions of one review."""
    follow_up: bool = False
    """A later addition to the review with this id. It counts beside it, at its own time."""
    deleted: bool = False
    sentiment: Polarity | None = None
    mentions: list[LabelledMention] | None = None
    danger: DangerLabel | None = None
