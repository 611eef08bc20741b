"""What a category's products say about the usual rate of one more product."""

from math import exp, lgamma, log, sqrt

import msgspec

_MOST_FROM_ONE = 400
"""So that one busy product does not speak for its category."""
_LOOSE = 12.0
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

    def given(self, negative: int, total: int) -> tuple[float, float]:
        """The log chance of these votes in their order, and the expected rate after them."""
        rest = total - negative
        logs = [scale + _log_beta(a + negative, b + rest) for scale, a, b in self._parts]
        top = max(logs)
        chance = rate = 0.0
        for value, (_, a, b) in zip(logs, self._parts, strict=True):
            weight = exp(value - top)
            chance += weight
            rate += weight * (a + negative) / (a + b + total)
        return top + log(chance), rate / chance


_UNINFORMED = Prior(0.15, 3, 0.1, 0.03)


class Pool(msgspec.Struct, array_like=True, gc=False):
    """Sums over the products of a category, for one group."""

    products: int = 0
    negative: float = 0
    total: float = 0
    negative_squares: float = 0
    total_squares: float = 0
    mostly_bad: int = 0

    def count(self, negative: float, total: float, times: int) -> None:
        self.products += times
        self.mostly_bad += times * (total >= 8 and 2 * negative >= total)
        if total > _MOST_FROM_ONE:
            negative, total = negative * _MOST_FROM_ONE / total, _MOST_FROM_ONE
        self.negative += times * negative
        self.total += times * total
        self.negative_squares += times * negative * negative / total
        self.total_squares += times * total * total

    @property
    def mean(self) -> float:
        return (self.negative + 0.3) / (self.total + 2)

    @property
    def established(self) -> bool:
        return self.products >= 5 and self.total >= 40 * self.products

    def priors(self, newcomer: bool) -> tuple[Prior, Prior]:
        """For a rise among a product's first votes, and for a later one.

        They are as tight as the products have shown themselves to be alike, and no tighter.
        """
        mean, freedom = self.mean, self.products - 1
        if freedom < 0:
            return _UNINFORMED, _UNINFORMED
        spread = (self.negative_squares - self.negative**2 / self.total) / (mean * (1 - mean))
        # The share of the variance that lies between products, by moments, plus its own error.
        excess = max(0, spread - freedom) + sqrt(2 * freedom) + 2
        between = excess / (self.total - self.total_squares / self.total + 40)
        strength = 1 / (between * (1 + 1 / self.products) + 1 / self.total) - 1
        strength = max(2, min(strength, 1000))
        # A new product that is far worse than every one before it is news from its first votes.
        any_rate = _NEWCOMER_ANY_RATE if newcomer and not self.mostly_bad else 0.3
        # Products that have shown little spread cannot hide many that differ.
        unlike = min(0.1, _LOOSE / strength)
        return Prior(mean, strength, 0.1, any_rate), Prior(mean, strength, unlike, unlike / 3)
