"""The sequential tests: whether a series has risen, and whether it has come back."""

from itertools import chain
from math import exp, log, sqrt
from typing import NamedTuple

from reviewpulse.alerts.pools import Prior
from reviewpulse.alerts.review_keys import is_live
from reviewpulse.alerts.series import BLOCK, Series, SeriesTail

_RISES = ((2.5, 0.1), (7.0, 0.8), (30.0, 0.1))
"""The factors by which the odds of a complaint may rise, with their weights. 7 is 8% to 38%."""
_WINDOWS = (5, 10, 20, 40, 80, 128)
_WORTH_A_LOOK = 2.4
"""Standard deviations. A tail that is nearer to the usual adds next to nothing to the evidence."""
_WORTH_A_TEST = 3.2
"""Unless some tail is so far from the usual, the evidence cannot reach the bar."""
_POOL_VOTES = 30
"""In the quick look, the pool's rate weighs as much as so many of a product's own votes."""
_OWN_VOTES = 200
"""With fewer before a tail, a rate above the pool's may be the rise itself, and is drawn down."""
_FIRST_VOTES = 30
_LAST_VOTES = 16
_WEAK = 3.0
"""A log likelihood ratio."""


class Rise(NamedTuple):
    """The evidence that a series' rate of complaints has risen, and where it most likely began."""

    evidence: float
    tail: SeriesTail
    """From the likeliest start."""
    usual_rate: float


def bar(false_alerts_per_million: float, votes: int) -> float:
    """The evidence that a series of so many votes needs.

    The bound is one false alert in as many votes. Evidence overshoots the bar, and builds up
    slowly in a young series, so simulation sets the factor that gives the rate asked for.
    """
    return 1e6 / false_alerts_per_million * 0.8 * (votes + 150) / (votes + 500)


def likely_starts(series: Series, end: int, pool_mean: float, *, by_vote: bool) -> list[SeriesTail]:
    """The tails up to `end` that stand out, if any does enough to be worth the test.

    A quick look comes first: at the last few votes, or else at the blocks.
    """
    negative, total = series.counts(end)

    def excess(found: int, size: int) -> float:
        before = total - size
        rate = (negative - found + _POOL_VOTES * pool_mean) / (before + _POOL_VOTES)
        if rate > pool_mean and before < _OWN_VOTES:
            rate = (rate + pool_mean) / 2
        return (found - size * rate) / sqrt(size * rate * (1 - rate)) if found > 1 else 0

    if by_vote:
        count = series.signs.count
        for size in _WINDOWS:
            if excess(count(1, max(0, end - size), end), min(size, end)) > _WORTH_A_LOOK:
                break
            if size >= end:
                return []
    elif all(excess(tail.negative, tail.total) < _WORTH_A_TEST for tail in series.block_tails(end)):
        return []
    tails = chain(series.negative_tails(end), series.block_tails(end))
    # A rise that began in a backfill is history.
    scored = [(excess(tail.negative, tail.total), tail) for tail in tails if is_live(tail.first)]
    if all(score < _WORTH_A_TEST for score, _ in scored):
        return []
    return [tail for score, tail in scored if score > _WORTH_A_LOOK]


def find_rise(
    series: Series, end: int, tails: list[SeriesTail], priors: tuple[Prior, Prior]
) -> Rise:
    """The Shiryaev-Roberts statistic, with the usual rate integrated out.

    It sums, over each vote at which a rise may have begun, how much likelier the votes since are
    after a rise than they are by the votes before. A rise's own votes thus never enter the rate
    that they are compared with. With no rise the sum grows by one a vote on average, so the
    number that it must pass sets the votes between false alerts, whatever the usual rate is.
    """
    negative, total = series.counts(end)
    chances = [chance for chance, _ in (prior.given(negative, total) for prior in priors)]
    rises = []
    for tail in tails:
        found, size, _ = tail
        is_later = total - size >= _FIRST_VOTES
        before, usual = priors[is_later].given(negative - found, total - size)
        ratio = 0.0
        for factor, weight in _RISES:
            risen = factor * usual / (1 + (factor - 1) * usual)
            power = found * log(risen) + (size - found) * log(1 - risen) + before
            power -= chances[is_later]
            # One term stands for a block's votes, or for a negative vote and those before it.
            ratio += weight * exp(min(power, 500)) * (BLOCK if size > end else 1 / risen)
        rises.append(Rise(ratio, tail, usual))
    return max(rises)._replace(evidence=sum(rise.evidence for rise in rises))


def is_weak(series: Series, usual: float) -> bool:
    """Whether the votes since a rise, taken together, could well be usual ones."""
    rate = (series.negative + usual) / (series.total + 1)
    return rate <= usual or _log_ratio(series.negative, series.total, rate, usual) < _WEAK


def goes_on(series: Series, usual: float) -> bool:
    """Whether the last few votes are still clearly worse than usual ones."""
    last = series.signs[-_LAST_VOTES:]
    found, size = last.count(1), len(last)
    return found > size * usual + _WORTH_A_TEST * sqrt(size * usual * (1 - usual)) + 1


def has_recovered(series: Series, usual: float) -> bool:
    """A CUSUM the other way. Its bar rises with the shift's length, so a long one never flaps."""
    end, bar = len(series.signs), 4 + 1.3 * log(series.total + 1)
    after_complaints = ((found - 1, size - 1, b"") for found, size, _ in series.negative_tails(end))
    whole = [(series.signs.count(1), end, b"")]
    for found, size, _ in chain(after_complaints, whole, series.block_tails(end)):
        if found <= size * usual + 1.5 * sqrt(size * usual * (1 - usual)):
            # The votes that raised the alert overstate the rise, so they are drawn to the usual.
            risen = (series.negative - found + 25 * usual) / (series.total - size + 25)
            if risen > usual and _log_ratio(found, size, usual, risen) > bar:
                return True
    return False


def _log_ratio(negative: int, total: int, rate: float, other: float) -> float:
    return negative * log(rate / other) + (total - negative) * log((1 - rate) / (1 - other))
