"""Keeps the page's work from slowing a worker that has a backlog."""

import asyncio
import time
from collections.abc import Callable

_BURST_SECONDS = 2.0
"""So much work may be done at once after a quiet spell."""


class Budget:
    """A share of the time that one kind of work may take while the worker is behind."""

    def __init__(self, share: float, worker_is_behind: Callable[[], bool]) -> None:
        self._share = share
        self._is_behind = worker_is_behind
        self._paid_at = -float("inf")

    def spend(self, seconds: float) -> None:
        if self._is_behind():
            saved_since = time.monotonic() - _BURST_SECONDS / self._share
            self._paid_at = max(self._paid_at, saved_since) + seconds / self._share

    def wait_seconds(self) -> float:
        """Until more work is allowed."""
        return max(0.0, self._paid_at - time.monotonic()) if self._is_behind() else 0.0

    async def rest(self) -> None:
        while seconds := self.wait_seconds():  # noqa: ASYNC110 (the backlog's end sets no event)
            await asyncio.sleep(min(seconds, 0.5))
