"""Votes over a period, as the page and the terminal summaries show them."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import accumulate
from typing import TypeVar

import msgspec

from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.result import OTHER

WORST_PRODUCTS = 10
_STEPS = 28
_CLEAR_RISE = 4.0
"""In standard errors. It is high because the best of many splits is taken, in many rows."""

Id = TypeVar("Id", str, int)
Cell = tuple[str | None, str, int, int, int, int]
"""A product, a group, a time, and the positive, neutral and negative votes."""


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
    product_name: str | None = None
    reviews: int | None = None
    """On the page, all the product's reviews in the period, and their mean rating."""
    rating: float | None = None

    @property
    def votes(self) -> int:
        return self.positive + self.neutral + self.negative

    def aspect_rank(self) -> tuple[bool, int, int, str]:
        """`other` is many small aspects together, so it is no answer to which one is worst."""
        return self.group == OTHER, -self.negative, -self.votes, self.group


class Ranking(msgspec.Struct, kw_only=True):
    """Rows of votes over one period, worst first."""

    start: datetime
    end: datetime
    step_seconds: int
    rows: list[Row]

    @classmethod
    def over(cls, first: int, end: int, window: int) -> "Ranking":
        """With no rows yet, and steps of whole windows. Times are seconds since 1970."""
        return cls(
            start=datetime.fromtimestamp(first, UTC),
            end=datetime.fromtimestamp(end, UTC),
            step_seconds=math.ceil((end - first) / window / _STEPS) * window,
            rows=[],
        )

    def add_up(self, cells: Iterable[Cell]) -> list[Row]:
        """A row for each product and group among these cells."""
        first, step = int(self.start.timestamp()), self.step_seconds
        steps = math.ceil((self.end.timestamp() - first) / step)
        rows: dict[tuple[str | None, str], Row] = {}
        for product, group, time, positive, neutral, negative in cells:
            if (row := rows.get((product, group))) is None:
                row = rows[product, group] = Row(
                    product_id=product, group=group, trend=[(0, 0)] * steps
                )
            row.positive += positive
            row.neutral += neutral
            row.negative += negative
            bad, votes = row.trend[at := (time - first) // step]
            row.trend[at] = bad + negative, votes + positive + neutral + negative
        for row in rows.values():
            row.rise = find_rise(row.trend, first, step)
        return list(rows.values())


def worst_groups(totals: Iterable[tuple[Id, str, int, int]]) -> dict[Id, str]:
    """The worst products in order, each with its worst group, from negative and all votes.

    The measure is complaints times their share: a count alone would list best sellers, and a share
    alone one-offs.
    """
    ranks = [(g == OTHER, -bad * bad / votes, p, g) for p, g, bad, votes in totals if bad]
    worst: dict[Id, str] = {}
    for *_, product, group in sorted(ranks):
        worst.setdefault(product, group)
        if len(worst) == WORST_PRODUCTS:
            break
    return worst


def rank_aggregates(aggregates: Iterable[Aggregate]) -> tuple[Ranking, Ranking] | None:
    """The aspects and the worst products. Each key must come once."""
    cells: dict[str, list[Cell]] = {"category": [], "product": []}
    totals: dict[tuple[str, str], tuple[int, int]] = {}
    for one in aggregates:
        if votes := one.positive + one.neutral + one.negative:
            start, counts = one.window_start, (one.positive, one.neutral, one.negative)
            window = int((one.window_end - start).total_seconds())
            cells[one.scope].append((one.product_id, one.group, int(start.timestamp()), *counts))
            if one.product_id is not None:
                bad, before = totals.get((one.product_id, one.group), (0, 0))
                totals[one.product_id, one.group] = bad + one.negative, before + votes
    if not (starts := {cell[2] for own in cells.values() for cell in own}):
        return None
    aspects, products = (Ranking.over(min(starts), max(starts) + window, window) for _ in range(2))
    # Every review has a category, so those add up to the whole.
    aspects.rows = sorted(aspects.add_up(cells["category"]), key=Row.aspect_rank)
    worst = worst_groups((*key, *counts) for key, counts in totals.items())
    rows = products.add_up(c for c in cells["product"] if worst.get(c[0] or "") == c[1])
    products.rows = sorted(rows, key=lambda row: list(worst).index(row.product_id or ""))
    return aspects, products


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
