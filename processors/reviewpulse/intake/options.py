"""The settings that say how input is read."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import MAX_ATTRIBUTE_LENGTH, MAX_ATTRIBUTES, USUAL_ATTRIBUTES


class InputOptions(msgspec.Struct, kw_only=True):
    """How input is read.

    Each `*_field` is a name, a dotted path or a column's number, or several with `+` between.
    None lets the field be found, and "" reads nothing.
    """

    text_field: str | None = None
    title_field: str | None = None
    id_field: str | None = None
    product_id_field: str | None = None
    product_name_field: str | None = None
    timestamp_field: str | None = None
    rating_field: str | None = None
    category_field: str | None = None
    updated_at_field: str | None = None
    follow_up_field: str | None = None
    follow_up_text_field: str | None = None
    follow_up_timestamp_field: str | None = None
    deleted_field: str | None = None
    sentiment_field: str | None = None
    mentions_field: str | None = None
    danger_field: str | None = None
    attribute_fields: tuple[str, ...] = ()
    """Further attributes to keep, each as NAME or NAME=PATH. `region=` turns a usual one off."""

    timezone: str | None = None
    """The zone of times that name none, such as Asia/Shanghai. Without it they are UTC."""
    time_format: str | None = None
    """A strptime pattern, for dates such as 01/02/2027 that can be read two ways."""
    encoding: str | None = None
    """Without it, a file's encoding is recognised, and Kafka records are UTF-8."""
    max_record_bytes: int = 1 << 20

    def attribute_names(self) -> list[str]:
        own = [entry.partition("=")[0] for entry in self.attribute_fields]
        return list(dict.fromkeys([*USUAL_ATTRIBUTES, *own]))

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise ReviewPulseError(
                f"encoding: {self.encoding!r} is unknown; try utf-8, gb18030 or utf-16"
            ) from None
        try:
            ZoneInfo(self.timezone or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ReviewPulseError(
                f"timezone: {self.timezone!r} is unknown; use a name such as Asia/Shanghai"
            ) from None
        names = {entry.partition("=")[0] for entry in self.attribute_fields}
        if len(names | set(USUAL_ATTRIBUTES)) > MAX_ATTRIBUTES:
            raise ReviewPulseError(
                f"attribute_fields: a review keeps at most {MAX_ATTRIBUTES} attributes, "
                f"with {', '.join(USUAL_ATTRIBUTES)}"
            )
        if not all(0 < len(name) <= MAX_ATTRIBUTE_LENGTH for name in names):
            raise ReviewPulseError(
                f"attribute_fields: a name has 1 to {MAX_ATTRIBUTE_LENGTH} characters"
            )
        if self.max_record_bytes < 1:
            raise ReviewPulseError("max_record_bytes must be at least 1")
