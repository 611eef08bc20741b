"""A report, as its JSON has it and as every view reads it."""

from datetime import datetime
from functools import cached_property
from typing import Literal, get_args

import msgspec

from reviewpulse.records.review import Span
from reviewpulse.reporting.periods import Unit
from reviewpulse.reporting.selection import Selection

Language = Literal["en", "zh"]
Names = dict[Language, str]
Verdict = Literal["higher", "lower", "unclear", "too_few"]
"""Of one share against another. Only the first two have passed a test."""


class Share(msgspec.Struct):
    """So many reviews of so many."""

    reviews: int
    of: int

    @property
    def share(self) -> float:
        return self.reviews / self.of if self.of else 0.0


class Period(msgspec.Struct):
    """A stretch of time, and how many reviews it has. `until` is the first time after it."""

    since: datetime
    until: datetime
    reviews: int


class Quote(msgspec.Struct):
    """A masked piece of a review, with the span in it that states the matter."""

    id: str
    text: str
    span: Span
    product_id: str | None
    timestamp: datetime
    rating: float | None


class ShareChange(msgspec.Struct):
    """A problem's share in the two periods that the report compares."""

    before: Share
    after: Share
    verdict: Verdict


class Segment(msgspec.Struct):
    """The attribute value, or the product, that a problem gathers in."""

    attribute: str
    value: str
    inside: Share
    outside: Share
    """Among the reviews that have another value."""
    with_previous: bool
    """Whether these counts take in the previous period too."""


class Problem(msgspec.Struct, kw_only=True):
    """One thing that is wrong: an entry of the catalogue, or a cluster of other complaints."""

    id: str
    name: str
    names: Names
    group: str
    source: Literal["catalogue", "cluster"]
    reviews: int
    share: float
    small_count: bool
    previous_share: float | None = None
    change: ShareChange | None = None
    star_cost: float | None = None
    """The stars that it takes from each review that has it, when other problems are equal."""
    star_cost_margin: float | None = None
    segment: Segment | None = None
    trend: list[int] = []
    """Its reviews in each of the report's `timeline` periods."""
    quotes: list[Quote] = []
    examples: list[str] = []
    """A cluster's most typical phrases, for a taxonomy entry."""
    review_ids: list[str] = []


class Praise(msgspec.Struct):
    """A group that reviews vote for."""

    group: str
    reviews: int
    share: float
    quotes: list[Quote]


class DangerReport(msgspec.Struct):
    """One review that reports a danger."""

    kind: str
    severity: str
    quote: Quote


class Dangers(msgspec.Struct, kw_only=True):
    """Reports of harm or a hazard over the whole history, whatever the report's dates."""

    reviews: int
    of: int
    in_period: int
    ailments: int
    """Reports of an everyday ailment, such as a rash. They are not among `reviews`."""
    first: datetime | None
    last: datetime | None
    kinds: dict[str, int]
    products: dict[str, int]
    """Those with the most reports."""
    newest: list[DangerReport]
    review_ids: list[str] = []


class Side(msgspec.Struct):
    """One column of a comparison."""

    value: str
    reviews: int
    rating: float | None
    problems: dict[str, int]
    verdicts: dict[str, Verdict]
    """The problems whose share here really differs from that of the other reviews."""


class Comparison(msgspec.Struct):
    """The report's reviews side by side, by an attribute, the product, the category or time."""

    by: str
    sides: list[Side]
    left_out: int
    """How many further values there are, each with fewer reviews or of an earlier time."""

    def first(self, most: int) -> list[Side]:
        """The sides that a view with little room shows: the largest, or the latest."""
        return self.sides[-most:] if self.by in get_args(Unit) else self.sides[:most]


class Report(msgspec.Struct, kw_only=True, dict=True):
    """What is wrong with a shop, a category or a product in one period."""

    schema: Literal[1] = 1
    language: Language
    timezone: str
    products: list[str]
    """Those that were asked for, or the only one that the reviews have."""
    category: str | None
    where: dict[str, list[str]]
    period: Period
    reviews: int
    rated: int
    rating: float | None
    complaining: int
    """Reviews with a negative vote or a problem."""
    with_problem: int
    """Those of them that are filed under at least one of `problems`."""
    previous: Period | None
    compared: tuple[Period, Period] | None
    """The previous period and this one or, with no previous one, this one's two halves."""
    unit: Unit
    timeline: list[Period]
    problems: list[Problem]
    praise: list[Praise]
    dangers: Dangers
    comparison: Comparison | None
    group_names: dict[str, Names]
    product_names: dict[str, str]

    @cached_property
    def selections(self) -> dict[str | None, Selection]:
        """By problem id, and under None the report's own. It is no part of the JSON."""
        return {}

    def behind(self, problem: str | None = None) -> Selection:
        """The reviews that a problem's count, or else the report's, stands for.

        With other dates, a cluster's selection gives its reviews of the previous period.
        """
        return self.selections[problem]
