"""What is kept of a review's text, for quotes and for the page. It is masked and short."""

import msgspec

from reviewpulse.records.review import Polarity, Span


class Remark(msgspec.Struct, array_like=True, gc=False):
    """A mention, with its spans in the excerpt."""

    group: str
    polarity: Polarity
    aspect_span: Span | None
    opinion_span: Span


class Excerpt(msgspec.Struct, array_like=True, gc=False):
    text: str
    remarks: list[Remark]
    danger: Span | None
    words: list[str]
    """Its content words, if it is a complaint."""
    language: str | None
    model: str
    written: int
    """When this version was written, if that is later than the review's time."""
