"""The settings that say how input is read."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import MAX_ATTRIBUTES


class InputOptions(msgspec.Struct, kw_only=True):
    """Each `*_field` is a name or a dotted path. None tries the usual names; "" reads nothing."""

    text_field: str | None = None
    id_field: str | None = None
    product_id_field: str | None = None
    product_name_field: str | None = None
    timestamp_field: str | None = None
    rating_field: str | None = None
    category_field: str | None = None
    updated_at_field: str | None = None
    follow_up_field: str | None = None
    deleted_field: str | None = None
    sentiment_field: str | None = None
    mentions_field: str | None = None
    attribute_fields: tuple[str, ...] = ()
    """Further attributes to keep, each as NAME or NAME=PATH. `region=` turns a usual one off."""

    timezone: str | None = None
    """The zone of times that name none, such as Asia/Shanghai. Without it they are UTC."""
    time_format: str | None = None
    """A strptime pattern, for dates such as 01/02/2027 that can be read two ways."""
    encoding: str = "utf-8"
    max_record_bytes: int = 1 << 20

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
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
        if len(self.attribute_fields) > MAX_ATTRIBUTES:
            raise ReviewPulseError(f"attribute_fields: name at most {MAX_ATTRIBUTES}")
        if self.max_record_bytes < 1:
            raise ReviewPulseError("max_record_bytes must be at least 1")
