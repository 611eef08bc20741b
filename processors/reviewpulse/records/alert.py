"""A `firing` or `resolved` event, as `reviews.alerts` and `aggregate --alerts` give it."""

from datetime import datetime
from typing import Literal

import msgspec

from reviewpulse.records.review import Span

Kind = Literal["shift", "safety", "emerging"]
Reason = Literal["recovered", "withdrawn", "quiet", "lasted", "superseded", "handled", "false"]
Measure = Literal["problem", "group", "votes", "flood", "stars", "phrase", "ailment"]
Action = Literal["acknowledge", "mute", "resolve", "false"]

FALSE_ALERTS_PER_MILLION = 33.0
"""In steady reviews. That is 10 a day for 100,000 products that each get 3 reviews a day."""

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
    product_name: str | None = None


class Signal(msgspec.Struct, kw_only=True, gc=False):
    """One measure that has risen, with its present counts."""

    measure: Measure
    """What it counts: complaints about a `problem` or a `group`, a group's negative `votes`, bad
    reviews (`flood`), low ratings (`stars`), a new `phrase`, or reports of an `ailment`."""
    group: str | None = None
    problem: str | None = None
    name: str = ""
    name_zh: str = ""
    mostly: str = ""
    """If it is wider than one problem, the name of the one that has risen most within it."""
    mostly_zh: str = ""
    segment: dict[str, str] = {}
    """If not empty, it counts only the reviews with these attributes."""
    since: datetime
    count: int = 0
    total: int = 0
    """Reviews. For `votes` they are those that mention the group, and for `stars` the rated."""
    usual_rate: float = 0
    usual_count: int = 0
    usual_total: int = 0
    most_stars: int | None = None
    """If it counts ratings, the highest that it counts. Without it a `flood` counts texts."""
    stars: float | None = None
    """For `stars`, the mean rating."""
    usual_stars: float | None = None
    pace: float | None = None
    """For `flood`, how many times as fast as usual bad reviews came when it was caught."""


class Figures(msgspec.Struct, frozen=True, gc=False):
    """An alert's counts at the moment that it fired."""

    timestamp: datetime
    observed_rate: float
    observed_count: int
    observed_total: int
    usual_rate: float
    usual_count: int
    usual_total: int


class Handling(msgspec.Struct, kw_only=True, frozen=True):
    """What a person has done about an alert."""

    schema: Literal[1] = 1
    alert: str
    """The alert's id."""
    action: Action
    timestamp: datetime
    until: datetime | None = None
    """When a mute ends. A time that has passed lifts one."""
    by: str | None = None
    note: str | None = None


class Alert(msgspec.Struct, kw_only=True):
    """One record of an alert: it fires, is revised, or resolves.

    The last record for an id is the truth. Waking someone again takes a new id.
    """

    schema: Literal[1] = 1
    id: str
    revision: int = 0
    """0 when it fires. A later `firing` record brings its counts and quotes up to date."""
    state: Literal["firing", "resolved"] = "firing"
    wake: bool = False
    """True on the one record that should wake someone: the id's first `firing` record with
    neither `incident` nor `follows`."""
    kind: Kind
    severity: Literal["critical", "warning"] = "warning"
    """Critical for harm, a hazard, an incident, and a shift that has become much worse."""
    event: str | None = None
    """The id of the first alert of this event, or of this product's record of dangers."""
    product_id: str | None
    """Null if it is about a category."""
    product_name: str | None = None
    category: str
    group: str
    problem: str | None = None
    """An id from the taxonomy's catalogue."""
    segment: dict[str, str] = {}
    """The attribute values that its complaints gather in."""
    timestamp: datetime
    """The event time of the review that set it off, or that resolved it."""
    since: datetime
    """The event time of the first review that it counts."""
    summary: str = ""
    """The headline, with the present counts. It may hold a customer's words."""
    summary_zh: str = ""
    observed_rate: float = 0
    observed_count: int = 0
    observed_total: int = 0
    """These are the present counts: those of its first signal, or a product's reports of danger
    among all its reviews."""
    usual_rate: float = 0
    """For a shift, it leans toward the category's while `usual_total` is small. For reports of
    danger, it is the rate of the category's other products."""
    usual_count: int = 0
    usual_total: int = 0
    at_firing: Figures | None = None
    """The same counts when it fired. They never change."""
    signals: list[Signal] = []
    """All that has risen in this event. The headline is about the first."""
    quotes: list[Quote] = []
    """Up to three, and none once it has resolved."""
    words: list[str] = []
    """What is emerging."""
    phrase: str | None = None
    """How a customer puts what is emerging. Like the quotes, it goes when the alert resolves."""
    copies: int = 0
    """How many of its complaints are copies of one text, if many are."""
    danger: Literal["harm", "hazard", "ailment"] | None = None
    """For a safety alert, the gravest that is reported."""
    dangers: dict[str, int] = {}
    """The reports of each kind of danger, such as `fire`."""
    harms: int = 0
    """The reports in which harm was done."""
    incident: str | None = None
    """The id of the incident that this shift is part of. Only the incident should wake anyone."""
    follows: str | None = None
    """The id of an earlier alert that stands for this one. Only that one should wake anyone."""
    product_count: int = 0
    """How many products an incident has had. 0 for any other alert."""
    products: list[Affected] = []
    """The first 100 of them."""
    absorbed: list[str] = []
    """The ids of the alerts that had woken someone, and whose place this one takes."""
    acknowledged: bool = False
    muted_until: datetime | None = None
    handling: Handling | None = None
    """The last thing that a person did about it."""
    reason: Reason | None = None
    """Why it resolved."""

    def key(self) -> bytes:
        return self.id.encode()
