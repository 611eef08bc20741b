"""Bounds how many reviews the topic models learn from.

A model forgets half in 10,000 reviews, so more would take time from the analysis and teach little.
"""

BURST = 20_000
RATE = 3_000
"""Reviews a second, once a burst is spent."""


class TokenBucket:
    """A rate limit that allows a burst, in reviews."""

    def __init__(self) -> None:
        self._left, self._time = float(BURST), 0.0

    def available(self, now: float) -> int:
        """`now` is in seconds, on a clock that may be set back."""
        self._left = min(self._left + RATE * abs(now - self._time), BURST)
        self._time = now
        return int(self._left)

    def spend(self, reviews: int) -> None:
        self._left -= reviews
