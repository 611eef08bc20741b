"""The sequential tests: whether a rate has risen, has become much worse, or has come back."""

from collections.abc import Iterator
from itertools import islice
from math import exp, log, sqrt
from typing import NamedTuple

from reviewpulse.alerts.history import Bits, Sample, newest
from reviewpulse.alerts.pools import Prior

LEAST_HITS = 4
FIRST_REVIEWS = 30
_WIDTHS = (6, 10, 16, 26, 42, 68, 110, 180, 300, 500, 850, 1400, 2048)
_LEAST_ODDS = 2
"""Real rates wander. A busy product would prove each wandering, so a smaller rise is no signal."""
LEAST_RISE = 0.015
_RARE = 0.005
"""A rate below this is taken to rise from here."""
_POOL_REVIEWS = 30
"""In the quick look, the pool's rate weighs as much as so many of a product's own reviews."""
_OWN_REVIEWS = 200
"""With fewer before a tail, a rate above the pool's may be the rise itself, and is drawn down."""
_POOL_HELP = 4.0
"""The most that a pool adds to the evidence. A log likelihood ratio, as are the next."""
_WEAK = 3.0
_CLEARLY_WORSE = 8.0

Rises = tuple[tuple[float, float], ...]
"""The factors by which the odds of a complaint may rise, with their weights."""


class Rise(NamedTuple):
    """The evidence that a rate has risen, and the place where it most likely began."""

    evidence: float
    start: int


def bar(false_alerts_per_million: float, reviews: float) -> float:
    """The evidence that one test needs after so many reviews, if it were the only test.

    The bound is one false alert in as many reviews. Evidence overshoots the bar, and builds up
    slowly in a young history, so simulation sets the factor that gives the rate asked for.
    """
    factor = 0.8 * (reviews + 150) / (reviews + 500)
    # A very busy product would have most of the false alerts, and is least delayed by a high bar.
    return 1e6 / false_alerts_per_million * factor * min(max(1, reviews / 1000), 4)


def quick_look(sample: Sample, pool_mean: float, may_lean: bool) -> tuple[float, float]:
    """From a few tails, the most that the log of the evidence could be, and the usual rate.

    Unless it `may_lean` wholly on other reviews, a sample must also show a rise by itself.
    """
    (hits, total), best, best_usual = sample.totals(), 0.0, None
    for _, found, size in _tails(sample, LEAST_HITS):
        before = total - size
        usual = (hits - found + _POOL_REVIEWS * pool_mean) / (before + _POOL_REVIEWS)
        if usual > pool_mean and before < _OWN_REVIEWS:
            if before < FIRST_REVIEWS and size > _OWN_REVIEWS:
                break
            usual = (usual + pool_mean) / 2
        if found * (1 - usual) <= 1.7 * usual * (size - found):
            continue
        value = surprise(found, size, usual)
        if value > best and not may_lean and before < _OWN_REVIEWS:
            rate = hits / total
            alone = surprise(found, size, rate) + surprise(before - hits + found, before, 1 - rate)
            value = min(value, alone + (_POOL_HELP if before >= FIRST_REVIEWS else 0))
        if value > best:
            best, best_usual = value, usual
    if best < _WEAK or best_usual is None:
        best_usual = (hits + _POOL_REVIEWS * pool_mean) / (total + _POOL_REVIEWS)
    # A rise seldom begins just where a tail does, and the evidence sums over several starts.
    return 1.2 * best + 2.5, best_usual


def find_rise(sample: Sample, starts: Bits, priors: tuple[Prior, Prior], rises: Rises) -> Rise:
    """The Shiryaev-Roberts statistic, with the usual rate integrated out.

    It sums, over each review at which a rise may have begun, how much likelier the reviews since
    are after a rise than they are by the reviews before. A rise's own reviews thus never enter the
    rate that they are compared with. With no rise the sum grows by one a review on average, so
    the number that it must pass sets the reviews between false alerts, whatever the usual rate is.

    The first prior is for a rise among the first reviews, and the second for a later one.
    """
    hits, total = sample.totals()
    chances = [prior.given(hits, total)[0] for prior in priors]
    evidence, best, tried = 0.0, (0.0, 0), LEAST_HITS - 1
    for found, start in enumerate(newest(sample.hits), 1):
        # Far back, one start stands for several.
        step = 1 + found // 16
        if found < tried + step or not starts >> start & 1:
            continue
        tried, size = found, (sample.among >> start).bit_count()
        if total - size > _OWN_REVIEWS and found * (total - size) < size * (hits - found):
            continue
        is_later = total - size >= FIRST_REVIEWS
        before, usual = priors[is_later].given(hits - found, total - size)
        if not _is_large(found / size, usual, _LEAST_ODDS):
            continue
        ratio, base = 0.0, max(usual, _RARE)
        for factor, weight in rises:
            risen = factor * base / (1 + (factor - 1) * base)
            power = found * log(risen) + (size - found) * log(1 - risen) + before
            # One term stands for a complaint and for the reviews just before it.
            ratio += weight * exp(min(power - chances[is_later], 500)) / risen
        evidence += ratio * step
        best = max(best, (ratio, start))
    return Rise(evidence, best[1])


def worse_since(sample: Sample, level: float, earliest: int) -> int | None:
    """Where an event's odds became three times what they were, or what `level` gives, if they have.

    The sample holds the event's reviews alone.
    """
    hits, total = sample.since(0)
    best: tuple[float, int | None] = _CLEARLY_WORSE, None
    for start, found, size in _tails(sample, 10):
        if start >= earliest and total > size:
            then = max(level, (hits - found) / (total - size))
            if found / size >= then + 0.15 and _is_large(found / size, then, 3):
                best = max(best, (surprise(found, size, then), start), key=lambda pair: pair[0])
    return best[1]


def is_weak(hits: int, total: int, usual: float) -> bool:
    """Whether the reviews since a rise, taken together, could well be usual ones."""
    return surprise(hits, total, usual) < _WEAK


def goes_on(sample: Sample, usual: float) -> bool:
    """Whether the last few reviews are still clearly worse than usual ones."""
    tail = next(_tails(sample, LEAST_HITS), None)
    return tail is not None and surprise(*tail[1:], usual) > 2 * _WEAK


def has_recovered(sample: Sample, hits: int, total: int, usual: float) -> bool:
    """A CUSUM the other way. Its bar rises with the event's length, so a long one never flaps."""
    end, needed = sample.among.bit_length(), 4 + 1.3 * log(total + 1)
    after_complaints = (place + 1 for place in islice(newest(sample.hits), 8))
    for start in (*after_complaints, *(max(0, end - width) for width in _WIDTHS)):
        found, size = sample.since(start)
        if size < total and found <= size * usual + 1.5 * sqrt(size * usual * (1 - usual)):
            risen = risen_rate(hits - found, total - size, usual)
            if risen > usual and log_ratio(found, size, usual, risen) > needed:
                return True
    return False


def risen_rate(hits: int, total: int, usual: float) -> float:
    """The reviews that raised an alert overstate its rise, so they are drawn to the usual rate."""
    return (min(hits, total) + 25 * usual) / (total + 25)


def surprise(hits: float, total: float, usual: float) -> float:
    """The log likelihood ratio of the observed rate to the usual one, or 0 if it is no higher."""
    return log_ratio(hits, total, hits / total, usual) if hits > total * usual else 0


def log_ratio(hits: float, total: float, rate: float, other: float) -> float:
    rate = 1e-6 if rate < 1e-6 else 0.999999 if rate > 0.999999 else rate
    other = 1e-6 if other < 1e-6 else 0.999999 if other > 0.999999 else other
    return hits * log(rate / other) + (total - hits) * log((1 - rate) / (1 - other))


def _is_large(rate: float, usual: float, odds: float) -> bool:
    return rate >= usual + LEAST_RISE and rate * (1 - usual) >= odds * usual * (1 - rate)


def _tails(sample: Sample, least: int) -> Iterator[tuple[int, int, int]]:
    """The start, the hits and the size of ever longer tails, each from a hit."""
    hits, among, _, _ = sample
    end, last = hits.bit_length(), least - 1
    for width in _WIDTHS:
        start = end - width if end > width else 0
        tail = hits >> start
        if (found := tail.bit_count()) > last:
            start += (tail & -tail).bit_length() - 1
            last = found
            yield start, found, (among >> start).bit_count()
        if width >= end:
            return
