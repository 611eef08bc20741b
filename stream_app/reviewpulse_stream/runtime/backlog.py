"""How far a worker's analysis is behind its input, and how long it will take to catch up."""

import asyncio
from collections import deque
from typing import NamedTuple

import msgspec

from reviewpulse_stream.outlook import about, fast_gain

_WINDOW_SECONDS = 30
_LEAST_SECONDS = 5
"""A rate over less time would be a guess."""


class Progress(NamedTuple):
    """Where a worker's analysis stands at one time."""

    time: float
    partitions: frozenset[int]
    position: int
    """Summed over those partitions of the input, as is `waiting`."""
    waiting: int
    cpu_seconds: float
    """Of the whole process."""
    careful_seconds: float
    """Those of them that `fast` effort would have saved."""


class BacklogStatus(msgspec.Struct, frozen=True):
    """The reviews that wait for one worker. A time is None if more arrive than it can analyse."""

    reviews: int
    per_second: float
    seconds_left: float | None
    fast_per_second: float | None = None
    """An estimate for `fast` effort. None if that is in use, or would change little."""
    fast_seconds_left: float | None = None

    def __str__(self) -> str:
        text = f"{self.reviews:,} reviews wait; {_outlook(self.per_second, self.seconds_left)}"
        if self.fast_per_second:
            fast = _outlook(self.fast_per_second, self.fast_seconds_left)
            text += f". After `reviewpulse configure effort=fast`: {fast}"
        return text


def _outlook(rate: float, seconds: float | None) -> str:
    left = "more arrive than that" if seconds is None else f"{about(seconds)} left"
    return f"at {rate:,.0f} a second, {left}"


class Backlog:
    """Follows a worker's progress through its input."""

    def __init__(self) -> None:
        self.status: BacklogStatus | None = None
        """None unless it has been behind for some seconds."""
        self.caught_up = asyncio.Event()
        self.caught_up.set()
        self._recent: deque[Progress] = deque()

    def note(self, progress: Progress | None) -> None:
        """None says that the worker is not behind."""
        recent, self.status = self._recent, None
        if progress is None:
            self.caught_up.set()
            recent.clear()
            return
        self.caught_up.clear()
        if recent and not _continues(recent[-1], progress):
            recent.clear()
        # Only times at which a batch has just ended, or the rate would jump with each batch.
        if not recent or progress.position > recent[-1].position:
            recent.append(progress)
        while len(recent) > 2 and progress.time - recent[1].time >= _WINDOW_SECONDS:
            recent.popleft()
        stalled = progress.time - recent[-1].time > _WINDOW_SECONDS
        first, last = recent[0], progress if stalled else recent[-1]
        if last.time - first.time >= _LEAST_SECONDS:
            self.status = _status(first, last)


def _continues(before: Progress, after: Progress) -> bool:
    """False after a rebalance, a new bundle or a recreated topic."""
    return (
        after.partitions == before.partitions
        and after.position >= before.position
        and after.careful_seconds >= before.careful_seconds
    )


def _status(first: Progress, last: Progress) -> BacklogStatus:
    seconds = last.time - first.time
    rate = (last.position - first.position) / seconds
    arriving = max(0, rate + (last.waiting - first.waiting) / seconds)

    def time_left(rate: float) -> float | None:
        return last.waiting / (rate - arriving) if rate > arriving else None

    saved = last.careful_seconds - first.careful_seconds
    gain = fast_gain(saved, last.cpu_seconds - first.cpu_seconds)
    fast = (gain * rate, time_left(gain * rate)) if gain else (None, None)
    return BacklogStatus(last.waiting, rate, time_left(rate), *fast)
