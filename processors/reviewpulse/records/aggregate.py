"""What is counted for one product or category, in one window of event time."""

from datetime import datetime
from typing import Literal

import msgspec

Scope = Literal["product", "category"]


class Aggregate(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """The votes on one aspect group of one product or category, in one window.

    Absolute values: the last record for a key is the truth, and may be all zeros.
    """

    schema: Literal[1]
    scope: Scope
    product_id: str | None = None
    category: str | None = None
    group: str
    window_start: datetime
    window_end: datetime
    positive: int
    neutral: int
    negative: int
    mean_intensity: float
    """The mean of the votes. Each is a review's summed intensity, held within -1 and 1."""

    def key(self) -> bytes:
        """A JSON array, so that no character in a product id can make two keys equal."""
        subject = self.category if self.product_id is None else self.product_id
        return msgspec.json.encode((self.scope, subject, self.group, self.window_start))


class Counts(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """The reviews, ratings and problems of one product or category, in one window.

    Absolute values: the last record for a key is the truth, and may be all zeros.
    """

    schema: Literal[1]
    scope: Scope
    product_id: str | None = None
    category: str | None = None
    window_start: datetime
    window_end: datetime
    reviews: int
    """With those whose text could not be scored. A follow-up counts beside its review."""
    rated: int
    mean_rating: float | None
    ratings: dict[int, int]
    """The reviews with each rating, rounded to a whole number."""
    problems: dict[str, int]
    """The reviews that complain of each problem. One review can have several."""

    def key(self) -> bytes:
        subject = self.category if self.product_id is None else self.product_id
        return msgspec.json.encode((self.scope, subject, self.window_start))
