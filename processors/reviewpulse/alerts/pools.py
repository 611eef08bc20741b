"""What a category's products say about the usual rate of one more product."""

from math import exp, lgamma, log, sqrt

import msgspec

from reviewpulse.alerts.traits import READ, Rate, rate_named, rates_among
from reviewpulse.records.alert import Measure

_MOST_FROM_ONE = 400
"""So that one busy product does not speak for its category."""
_LOOSE = 12.0
_LEAST_SWAPPED = 3, 150
"""Products and reviews, before they can say how a new reading differs."""
_NEWCOMER_ANY_RATE = 1e-6


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


class Prior:
    """A mixture of Beta laws: like its category, loosely like it, or anything at all.

    The last keeps a product that was always bad from looking like one that has shifted.
    """

    def __init__(self, mean: float, strength: float, loosely: float, any_rate: float) -> None:
        loose = min(strength, _LOOSE)
        parts = (
            (1 - loosely - any_rate, mean * strength, (1 - mean) * strength),
            (loosely, mean * loose, (1 - mean) * loose),
            (any_rate, 1, 1),
        )
        self._parts = [(log(weight) - _log_beta(a, b), a, b) for weight, a, b in parts]

    def given(self, hits: float, total: float) -> tuple[float, float]:
        """The log chance of these reviews in their order, and the expected rate after them."""
        rest = total - hits
        logs = [
            scale + lgamma(a + hits) + lgamma(b + rest) - lgamma(a + b + total)
            for scale, a, b in self._parts
        ]
        top, chance, rate = max(logs), 0.0, 0.0
        for value, (_, a, b) in zip(logs, self._parts, strict=True):
            weight = exp(value - top)
            chance += weight
            rate += weight * (a + hits) / (a + b + total)
        return top + log(chance), rate / chance


_TYPICAL: dict[Measure, tuple[float, float]] = {
    "problem": (0.01, 30),
    "ailment": (0.01, 30),
    "group": (0.05, 8),
    "votes": (0.15, 3),
    "flood": (0.2, 3),
    "stars": (0.25, 3),
}
"""A mean and a strength, for a product that has no other to lean on."""


class Pool(msgspec.Struct, array_like=True, gc=False):
    """Sums over the products of a category, for one rate."""

    products: int = 0
    total: float = 0
    total_squares: float = 0
    hits: float = 0
    hit_squares: float = 0
    mostly_bad: int = 0

    @property
    def established(self) -> bool:
        return self.products >= 5 and self.total >= 40 * self.products

    def mean(self, measure: Measure) -> float:
        typical, strength = _TYPICAL[measure]
        return min(0.99, (max(0, self.hits) + typical * strength) / (max(0, self.total) + strength))

    def priors(self, measure: Measure, newcomer: bool) -> tuple[Prior, Prior]:
        """For a rise among a product's first reviews, and for a later one.

        They are as tight as the products have shown themselves to be alike, and no tighter.
        """
        mean, freedom = self.mean(measure), self.products - 1
        if freedom < 0 or self.total < 1:
            return Prior(*_TYPICAL[measure], 0.1, 0.3), Prior(*_TYPICAL[measure], 0.1, 0.03)
        spread = (self.hit_squares - self.hits**2 / self.total) / (mean * (1 - mean))
        # The share of the variance that lies between products, by moments, plus its own error.
        excess = max(0, spread - freedom) + sqrt(2 * freedom) + 2
        between = excess / (self.total - self.total_squares / self.total + 40)
        strength = 1 / (between * (1 + 1 / self.products) + 1 / self.total) - 1
        strength = max(2, min(strength, 1000))
        # A new product that is far worse than every one before it is news from its first reviews.
        any_rate = _NEWCOMER_ANY_RATE if newcomer and not self.mostly_bad else 0.3
        # Products that have shown little spread cannot hide many that differ.
        unlike = min(0.1, _LOOSE / strength)
        return Prior(mean, strength, 0.1, any_rate), Prior(mean, strength, unlike, unlike / 3)


class Contribution(msgspec.Struct, array_like=True, gc=False):
    """What one product has told its category's pools, kept so that it can be taken back."""

    categories: list[str]
    """Its own, and ALL_CATEGORIES while that pool needs more products."""
    reading: str
    counts: dict[str, int]
    """The reviews with each trait."""
    expected: dict[str, float]
    """How many of them its reviews under other readings would lead one to expect."""


class CategoryPools(msgspec.Struct, array_like=True, gc=False):
    """A category's usual rates under one reading, or a change to them."""

    seen: int = 0
    pools: dict[str, Pool] = {}
    """A rate's hits are under its name, and its totals under the trait that it is taken among."""
    swapped: dict[str, tuple[float, float]] = {}
    """For products that had another reading before: each trait's count, and the expected one."""
    swapped_products: int = 0

    @property
    def products(self) -> int:
        return self.pools[READ].products if READ in self.pools else 0

    def add(self, change: "CategoryPools") -> None:
        for name, more in change.pools.items():
            pool = self.pools.get(name) or self.pools.setdefault(name, Pool())
            pool.products += more.products
            pool.total += more.total
            pool.total_squares += more.total_squares
            pool.hits += more.hits
            pool.hit_squares += more.hit_squares
            pool.mostly_bad += more.mostly_bad
        for trait, (new, old) in change.swapped.items():
            known = self.swapped.get(trait, (0, 0))
            self.swapped[trait] = known[0] + new, known[1] + old
        self.swapped_products += change.swapped_products

    def count(self, contribution: Contribution, times: int) -> None:
        counts, pools = contribution.counts, self.pools
        for name in {READ, *counts}:
            rate, count = rate_named(name), counts.get(name, 0)
            pool = pools.get(name) or pools.setdefault(name, Pool())
            if rate is None or rate.among == name:
                _count_total(pool, count, times)
            if rate and (hits := counts.get(rate.counted)):
                _count_hits(pool, hits, counts[rate.among], times)
        self.swapped_products += times * bool(contribution.expected)
        _count_swapped(self.swapped, contribution, times)

    def pool(self, rate: Rate, own: Contribution | None = None) -> Pool:
        """Without what the product itself has told it."""
        among, counted = (self.pools.get(name) or Pool() for name in (rate.among, rate.name))
        totals = among.products, among.total, among.total_squares
        pool = Pool(*totals, counted.hits, counted.hit_squares, counted.mostly_bad)
        if own and (total := own.counts.get(rate.among)):
            _count_total(pool, total, -1)
            _count_hits(pool, own.counts.get(rate.counted, 0), total, -1)
        return pool

    def change(self, trait: str, own: Contribution | None) -> tuple[float, float] | None:
        """How this reading differs from those before it, going by the other products.

        The factor on one trait, and a distance over all complaints, from 0 for none to 1.
        """
        swapped = dict(self.swapped)
        if own:
            _count_swapped(swapped, own, -1)
        products = self.swapped_products - bool(own and own.expected)
        if products < _LEAST_SWAPPED[0] or swapped[READ][0] < _LEAST_SWAPPED[1]:
            return None
        pairs = [swapped[rate.name] for rate in rates_among(swapped) if rate.group]
        pairs = [(new, old) for new, old in pairs if new + old > 0.01]
        excess = sum((new - old) ** 2 / (new + old) - 0.75 for new, old in pairs)
        new, old = swapped.get(trait, (0, 0))
        return (new + 2) / (old + 2), sqrt(max(0, excess) / (sum(map(sum, pairs)) + 1))


def _count_total(pool: Pool, total: float, times: int) -> None:
    total = total if total < _MOST_FROM_ONE else _MOST_FROM_ONE
    pool.products += times * (total > 0)
    pool.total += times * total
    pool.total_squares += times * total * total


def _count_hits(pool: Pool, hits: float, total: float, times: int) -> None:
    pool.mostly_bad += times * (total >= 8 and 2 * hits >= total)
    share = hits / total
    weighed = times * (hits if total < _MOST_FROM_ONE else share * _MOST_FROM_ONE)
    pool.hits += weighed
    pool.hit_squares += weighed * share


def _count_swapped(swapped: dict[str, tuple[float, float]], own: Contribution, times: int) -> None:
    for trait, expected in own.expected.items():
        new, old = swapped.get(trait, (0, 0))
        swapped[trait] = new + times * own.counts.get(trait, 0), old + times * expected
