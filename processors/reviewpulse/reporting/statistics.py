"""The report's tests and its estimate of what a problem costs in stars."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

FALSE_CLAIMS = 0.04
"""The chance that a report claims any false change. Differences and segments each have theirs."""
FEW = 5
"""A problem with fewer reviews is marked as a small count, and gets no test or cost."""

_RIDGE = 0.01
"""Shares a cost equally between problems that only ever come together."""


def fisher(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """The two-sided p-value that two shares are equal: twice the smaller tail of Fisher's test.

    The observed table counts half (the mid-p value). With few reviews the whole would make the
    test several times stricter than it claims to be.
    """
    if hits * other_size < other_hits * size:
        hits, size, other_hits, other_size = other_hits, other_size, hits, size
    both = hits + other_hits
    first = _log_choose(size, hits) + _log_choose(other_size, other_hits)
    first -= _log_choose(size + other_size, both)
    # Each term follows from the one before. Beyond ten standard deviations they add nothing.
    steps = np.arange(min(size - hits, other_hits, 20 + 10 * math.isqrt(both)), dtype=float)
    ratios = (size - hits - steps) * (other_hits - steps)
    ratios /= (hits + steps + 1) * (other_size - other_hits + steps + 1)
    return min(1.0, 2 * math.exp(first) * (0.5 + float(np.cumprod(ratios).sum())))


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def real_differences(
    tables: Sequence[tuple[int, int, int, int]], for_rises: float = 0.5
) -> list[bool]:
    """Which pass `fisher` when all are allowed for, by Holm's method (1979).

    A table with so few hits that it could never pass is not counted as tried (Tarone, 1990).
    `for_rises` is the part of the risk that is spent on the second share being the higher.
    """
    weights = [2 * (for_rises if c * b > a * d else 1 - for_rises) for a, b, c, d in tables]
    p_values = [fisher(*table) / weight for table, weight in zip(tables, weights, strict=True)]
    least = [_least_p(*table) / (2 * max(for_rises, 1 - for_rises)) for table in tables]
    ordered = sorted(least)
    tried = next((n for n in range(1, len(least)) if ordered[n] * n > FALSE_CLAIMS), len(least))
    passed = [False] * len(tables)
    testable = [at for at, p in enumerate(least) if p * tried <= FALSE_CLAIMS]
    for rank, index in enumerate(sorted(testable, key=p_values.__getitem__)):
        if p_values[index] * (len(testable) - rank) > FALSE_CLAIMS:
            break
        passed[index] = True
    return passed


def _least_p(hits: int, size: int, other_hits: int, other_size: int) -> float:
    """If all the hits were on the smaller side."""
    (size, other_size), both = sorted((size, other_size)), hits + other_hits
    most = min(both, size)
    ways = _log_choose(size, most) + _log_choose(other_size, both - most)
    return math.exp(ways - _log_choose(size + other_size, both))


class Ratings(NamedTuple):
    """The number of some ratings, their sum, and the sum of their squares."""

    number: int
    total: float
    squares: float


def star_costs(
    everyone: Ratings, totals: Sequence[float], together: "np.ndarray[tuple[int, int]]"
) -> list[tuple[float, float] | None]:
    """The stars that each problem takes from a review, others being equal, and the 95% margin.

    A least-squares fit of ratings on problems. `together` counts the rated reviews that have each
    pair of problems, and `totals` sums the ratings of those that have each one.
    """
    sizes = np.diag(together)
    if everyone.number <= FEW or not len(sizes):
        return [None] * len(sizes)
    mean = everyone.total / everyone.number
    centred = together - np.outer(sizes, sizes) / everyone.number
    moments = np.array(totals) - sizes * mean
    inverse = np.linalg.inv(centred + _RIDGE * np.eye(len(sizes)))
    effects = inverse @ moments
    residual = max(0.0, everyone.squares - everyone.total * mean - float(effects @ moments))
    freedom = everyone.number - 1 - np.count_nonzero(sizes)
    if freedom < FEW:
        return [None] * len(sizes)
    margins = 1.96 * np.sqrt(residual / freedom * np.diag(inverse))
    return [
        (round(-float(effect), 3) + 0.0, round(float(margin), 3))
        if FEW <= size <= everyone.number - FEW
        else None
        for effect, margin, size in zip(effects, margins, sizes, strict=True)
    ]
