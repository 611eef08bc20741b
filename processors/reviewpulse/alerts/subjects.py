"""What the alert engine knows of one product, or of one category."""

from typing import Any, cast

import msgspec

from reviewpulse.alerts.series import Series
from reviewpulse.records.result import OTHER

_MOST_MARGIN = 20

_decode = msgspec.msgpack.Decoder(Series).decode


class Subject(msgspec.Struct, array_like=True, gc=False):
    """The stored history of one product or category: its counts and its series."""

    seen: int = 0
    category: str = OTHER
    margin: int = 0
    """By how many reviews that category leads."""
    reviews: int = 0
    dangers: int = 0
    danger_alerts: dict[str, str] = {}
    """For a category: by danger word, the last alert without a product that woke someone."""
    sampled: bytes = b""
    """The last day on which it gave its category a review."""
    packed: dict[str, msgspec.Raw] = {}
    """Each group's series. A review touches few, so the others stay bytes."""

    def admit(self, category: str) -> None:
        """Count a review. Predicted categories vary, so the one that most reviews have holds."""
        self.reviews += 1
        if category == self.category:
            self.margin = min(self.margin + 1, _MOST_MARGIN)
        elif category != OTHER:
            self.margin -= 1
            if self.margin < 0 or self.category == OTHER:
                self.category, self.margin = category, 1

    def series(self, group: str) -> Series | None:
        found: Any = self.packed.get(group)
        return self.keep(group, _decode(found)) if type(found) is msgspec.Raw else found

    def keep(self, group: str, series: Series) -> Series:
        self.packed[group] = cast(msgspec.Raw, series)
        return series

    def all_series(self) -> dict[str, Series]:
        return {group: series for group in self.packed if (series := self.series(group))}
