"""A `firing` or `resolved` event, as `reviews.alerts` and `aggregate --alerts` give it."""

from datetime import datetime
from typing import Literal

import msgspec

from reviewpulse.records.review import Span

Kind = Literal["shift", "safety", "emerging"]
Reason = Literal["recovered", "withdrawn", "quiet", "lasted"]

FALSE_ALERTS_PER_MILLION = 33.0
"""In steady votes. That is 20 a day for 100,000 products that each get 6 votes a day."""

ALL_CATEGORIES = "*"
"""The category of an incident that is in several."""


class Quote(msgspec.Struct, gc=False):
    """A passage of a review that an alert rests on."""

    id: str | None
    """The review's."""
    product_id: str | None
    timestamp: datetime
    text: str
    """Masked, and cut to the part that matters."""
    span: Span | None
    """The words in `text` that it is quoted for."""


class Affected(msgspec.Struct, gc=False):
    """A product that is part of an incident."""

    product_id: str
    timestamp: datetime
    """When its shift was caught."""


class Alert(msgspec.Struct, kw_only=True):
    """One event of an alert: it fires, is revised, or resolves.

    The last record for an id is the truth. One that fires again later has a new id.
    """

    schema: Literal[1] = 1
    id: str
    revision: int = 0
    """0 when it fires. A later `firing` record only brings its counts and quotes up to date."""
    state: Literal["firing", "resolved"] = "firing"
    kind: Kind
    product_id: str | None
    """Null if it is about a category."""
    category: str
    group: str
    timestamp: datetime
    """The event time of the review that set it off, or that resolved it."""
    since: datetime
    """The event time of the first review that it counts."""
    summary: str = ""
    observed_rate: float = 0
    observed_count: int = 0
    observed_total: int = 0
    """Votes for a shift, and otherwise reviews."""
    usual_rate: float = 0
    """For a shift, it leans toward the category's while `usual_total` is small."""
    usual_count: int = 0
    usual_total: int = 0
    quotes: list[Quote] = []
    """Up to three, and none once it has resolved."""
    words: list[str] = []
    """What is emerging."""
    incident: str | None = None
    """The id of the incident that this shift is part of. Only the incident should wake anyone."""
    follows: str | None = None
    """The id of an earlier alert about the same problem. Only that one should wake anyone."""
    product_count: int = 0
    """How many products an incident has had. 0 for any other alert."""
    products: list[Affected] = []
    """The first 100 of them."""
    absorbed: list[str] = []
    """The ids of an incident's shifts that had fired alone, and so do not name it."""
    reason: Reason | None = None
    """Why it resolved."""

    def key(self) -> bytes:
        return self.id.encode()
