"""Why a record was refused."""

from typing import Literal

from reviewpulse.errors import ReviewPulseError
from reviewpulse.privacy import mask

Cause = Literal[
    "bad_encoding",
    "bad_field",
    "bad_file",
    "bad_row",
    "bad_timestamp",
    "malformed_avro",
    "malformed_json",
    "missing_id",
    "missing_text",
    "not_an_object",
    "oversized",
    "too_deep",
]
"""Few and fixed, so that a cause can be a metric's label."""


class BadRecord(ReviewPulseError):
    """A record that cannot be a review. The message is one line, with personal details masked."""

    def __init__(self, cause: Cause, message: str, place: str = "") -> None:
        super().__init__(cause, message, place)
        self.cause = cause
        self.message = message
        self.place = place

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message

    def at(self, place: str) -> "BadRecord":
        return BadRecord(self.cause, self.message, place)


def bad_encoding(encoding: str) -> BadRecord:
    return BadRecord(
        "bad_encoding",
        f"not valid {encoding} text; set encoding (--encoding) to the one it was saved in, "
        "such as gb18030 for GBK and Chinese Excel, or utf-16",
    )


def oversized(limit: int) -> BadRecord:
    return BadRecord("oversized", f"the record is larger than max_record_bytes ({limit:,})")


def shortened(value: object, length: int) -> str:
    """The start of a value, with personal details masked."""
    # Masking comes first, or a cut number would show its start.
    text = mask(str(value)[: length + 300])
    return text if len(text) <= length else text[:length] + "…"


def excerpt(value: object, length: int = 40) -> str:
    """A value as a message may show it: short, masked and free of control characters."""
    return repr(shortened(value, length))
