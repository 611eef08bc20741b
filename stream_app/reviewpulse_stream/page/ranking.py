"""Votes over a period, as the page and the terminal summaries show them."""

import math
from datetime import UTC, datetime
from itertools import accumulate

import msgspec

_CLEAR_RISE = 4.0
"""In standard errors. It is high because the best of many splits is taken, in many rows."""


class RisePoint(msgspec.Struct):
    """The point after which complaints were clearly more common."""

    since: datetime
    before: tuple[int, int]
    """Negative votes, and all votes."""
    after: tuple[int, int]


class Row(msgspec.Struct, kw_only=True):
    """The votes on one aspect group over a period, for one product or for all."""

    product_id: str | None
    group: str
    positive: int = 0
    neutral: int = 0
    negative: int = 0
    trend: list[tuple[int, int]]
    """Negative votes and all votes, in each step of the period."""
    rise: RisePoint | None = None

    @property
    def votes(self) -> int:
        return self.positive + self.neutral + self.negative


class Ranking(msgspec.Struct, kw_only=True):
    """Rows of votes over one period, worst first."""

    start: datetime
    end: datetime
    step_seconds: int
    rows: list[Row]


def find_rise(trend: list[tuple[int, int]], first: int, step: int) -> RisePoint | None:
    sums = list(accumulate(trend, lambda a, b: (a[0] + b[0], a[1] + b[1])))
    all_negative, all_votes = sums[-1]
    if not 0 < all_negative < all_votes:
        return None
    variance = all_negative / all_votes * (1 - all_negative / all_votes)
    best, rise = _CLEAR_RISE, None
    for steps, (negative, votes) in enumerate(sums, 1):
        after = all_negative - negative, all_votes - votes
        if votes and after[1]:
            error = math.sqrt(variance * (1 / votes + 1 / after[1]))
            if (score := (after[0] / after[1] - negative / votes) / error) >= best:
                since = datetime.fromtimestamp(first + steps * step, UTC)
                best, rise = score, RisePoint(since, (negative, votes), after)
    return rise
