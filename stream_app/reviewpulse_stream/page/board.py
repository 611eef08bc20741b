"""The published aggregates of a recent period, in bounded memory."""

import copy
import sys
from collections.abc import Iterator

from reviewpulse.records.aggregate import Aggregate

Votes = tuple[int, int, int]
"""Positive, neutral and negative."""

MAX_CELLS = 200_000


class Board:
    """One scope's latest values. When it is full, its period shrinks, so the rest stays exact."""

    def __init__(self, max_cells: int = MAX_CELLS) -> None:
        self.windows: dict[int, dict[tuple[str, str], Votes]] = {}
        """By the window's start in seconds, then by subject and group."""
        self.window_seconds = 0
        self.partial = False
        """Some aggregates of the period that is left are missing."""
        self._max_cells = max_cells
        self._cells = 0
        self._horizon = float("-inf")

    def update(self, aggregate: Aggregate) -> None:
        start = int(aggregate.window_start.timestamp())
        self.window_seconds = int(aggregate.window_end.timestamp()) - start
        if start + self.window_seconds <= self._horizon:
            return
        cells = self.windows.setdefault(start, {})
        key = aggregate.product_id or aggregate.category or "", sys.intern(aggregate.group)
        votes = aggregate.positive, aggregate.neutral, aggregate.negative
        self._cells -= cells.pop(key, None) is not None
        if any(votes):
            cells[key] = votes
            self._cells += 1
        elif not cells:
            del self.windows[start]

        if self._cells <= self._max_cells:
            return
        if len(self.windows) > 1:
            self.forget_before(min(self.windows) + self.window_seconds)
        else:
            del cells[key]
            self._cells -= 1
            self.partial = True

    def forget_before(self, time: float) -> None:
        """Drop the windows that end by this time, and take no more news of them."""
        self._horizon = max(self._horizon, time)
        for start in [s for s in self.windows if s + self.window_seconds <= self._horizon]:
            self._cells -= len(self.windows.pop(start))

    def copy(self) -> "Board":
        other = copy.copy(self)
        other.windows = {start: cells.copy() for start, cells in self.windows.items()}
        return other

    def cells(self) -> Iterator[tuple[int, tuple[str, str], Votes]]:
        for start, cells in self.windows.items():
            for key, votes in cells.items():
                yield start, key, votes
