"""A cheap test that says when the costly one could succeed.

It is Page's CUSUM for a threefold rise in the odds, counted down. A complaint uses up slack, and
other reviews give it back. The full test runs when none is left, and sets the slack anew by how
far it was from its bar. So it runs at about one complaint in twenty, and at each when it is close.
"""

from math import log

import msgspec

_ODDS = 3
_HIT = log(_ODDS)
_MOST_SLACK = 4.0
"""No run of reviews that uses less can take the full test from nothing to its bar."""
_LARGEST_RISE = 30


class Gate(msgspec.Struct, array_like=True, gc=False):
    """The CUSUM of one rate in one segment. Times are counts of the history's reviews."""

    slack: float
    refill: float
    """What each review gives back."""
    last: int
    until: int
    """The usual rate that it rests on is then estimated again."""

    @classmethod
    def after_test(cls, shortfall: float, usual: float, now: int, lasting: int) -> "Gate":
        """`shortfall` is the log of the factor by which the evidence missed its bar."""
        usual = min(usual, 0.99)
        refill = log(1 + (_ODDS - 1) * usual)
        # The evidence can grow faster than this CUSUM, by at most this much.
        faster = log(_LARGEST_RISE / (1 + (_LARGEST_RISE - 1) * usual)) / (_HIT - refill)
        return cls(min(shortfall / faster, _MOST_SLACK), refill, now, now + lasting)

    def holds(self, reviews: int, now: int) -> bool:
        """Count a complaint, and the reviews since the last one. False if the test must run."""
        slack = self.slack + (reviews - 1) * self.refill
        self.slack = (slack if slack < _MOST_SLACK else _MOST_SLACK) + self.refill - _HIT
        self.last = now
        return self.slack > 0 and now < self.until
