"""The sequential tests: whether a series has risen, and whether it has come back."""

from collections.abc import Iterable
from itertools import chain
from math import exp, log, sqrt
from typing import NamedTuple

from reviewpulse.monitor.pools import Prior
from reviewpulse.monitor.series import BLOCK, Series, Tail

_RISES = ((2.5, 0.1), (7.0, 0.8), (30.0, 0.1))
"""The factors by which the odds of a complaint may rise, with their weights. 7 is 8% to 38%."""
_WINDOWS = (5, 10, 20, 40, 80, 128)
_WORTH_A_LOOK = 2.4
"""Standard deviations. A tail that is nearer to the usual adds next to nothing to the evidence."""
_POOL_VOTES = 30
_WEAK = 3.0


class Rise(NamedTuple):
    evidence: float
    tail: Tail
    """From the likeliest start."""
    usual_rate: float


def bar(false_alerts_per_million: float, votes: int) -> float:
    """The evidence that a series of so many votes needs.

    The bound is one false alert in as many votes. Evidence overshoots the bar, and builds up
    slowly in a young series, so simulation sets the factor that gives the rate asked for.
    """
    return 1e6 / false_alerts_per_million * 0.65 * (votes + 150) / (votes + 500)


def may_have_risen(series: Series, end: int, pool_mean: float) -> bool:
    """A quick look, which spares nearly every vote the test."""
    count, (negative, total) = series.signs.count, series.counts(end)
    for size in _WINDOWS:
        size = min(size, end)
        if _stands_out(count(1, end - size, end), size, negative, total, pool_mean):
            return True
        if size == end:
            break
    return False


def find_rise(series: Series, end: int, prior: Prior, pool_mean: float) -> Rise | None:
    """The Shiryaev-Roberts statistic, with the usual rate integrated out.

    It sums, over each vote at which a rise may have begun, how much likelier the votes since are
    after a rise than they are by the votes before. A rise's own votes thus never enter the rate
    that they are compared with. With no rise the sum grows by one a vote on average, so the
    number that it must pass sets the votes between false alerts, whatever the usual rate is.
    """
    negative, total = series.counts(end)
    chance = prior.given(negative, total)[0]
    evidence, best, likeliest = 0.0, 0.0, None
    for tail in chain(series.negative_tails(end), series.block_tails(end)):
        found, size, first = tail
        # A rise that began in a backfill is history.
        if not first[-1] or not _stands_out(found, size, negative, total, pool_mean):
            continue
        before, usual = prior.given(negative - found, total - size)
        ratio = 0.0
        for factor, weight in _RISES:
            risen = factor * usual / (1 + (factor - 1) * usual)
            power = found * log(risen) + (size - found) * log(1 - risen) + before - chance
            # One term stands for a block's votes, or for a negative vote and those before it.
            ratio += weight * exp(min(power, 500)) * (BLOCK if size > end else 1 / risen)
        evidence += ratio
        if ratio > best:
            best, likeliest = ratio, (tail, usual)
    return Rise(evidence, *likeliest) if likeliest else None


def any_stands_out(tails: Iterable[Tail], series: Series, pool_mean: float) -> bool:
    negative, total = series.counts(len(series.signs))
    return any(_stands_out(found, size, negative, total, pool_mean) for found, size, _ in tails)


def is_weak(series: Series, usual: float) -> bool:
    """Whether the votes since a rise, taken together, could well be usual ones."""
    rate = (series.negative + usual) / (series.total + 1)
    return rate <= usual or _log_ratio(series.negative, series.total, rate, usual) < _WEAK


def has_recovered(series: Series, usual: float) -> bool:
    """A CUSUM the other way. Its bar rises with the shift's length, so a long one never flaps."""
    end, bar = len(series.signs), 4 + 1.3 * log(series.total + 1)
    after_complaints = ((found - 1, size - 1, b"") for found, size, _ in series.negative_tails(end))
    whole = [(series.signs.count(1), end, b"")]
    for found, size, _ in chain(after_complaints, whole, series.block_tails(end)):
        if found <= size * usual + 1.5 * sqrt(size * usual * (1 - usual)):
            # The votes that raised the alert overstate the rise, so they are drawn to the usual.
            risen = (series.negative - found + 10 * usual) / (series.total - size + 10)
            if risen > usual and _log_ratio(found, size, usual, risen) > bar:
                return True
    return False


def _stands_out(found: int, size: int, negative: int, total: int, pool_mean: float) -> bool:
    own = (negative - found + _POOL_VOTES * pool_mean) / (total - size + _POOL_VOTES)
    rate = own if own < pool_mean or total - size > 2 * _POOL_VOTES * 3 else (own + pool_mean) / 2
    return found > 1 and found - size * rate > _WORTH_A_LOOK * sqrt(size * rate * (1 - rate))


def _log_ratio(negative: int, total: int, rate: float, other: float) -> float:
    return negative * log(rate / other) + (total - negative) * log((1 - rate) / (1 - other))
