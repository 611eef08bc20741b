"""Computes the small batches of several partitions in one call. Each still commits by itself."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiokafka import ConsumerRecord

from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.store import TaskState

_COMPANY_SECONDS = 0.005
"""Tasks that were joined rest until the same moment, so their next batches come this close."""


@dataclass(eq=False)
class Batch:
    """The records of one partition, and the outbox for what they produce."""

    records: list[ConsumerRecord]
    outbox: Outbox
    state: TaskState
    started: float = 0
    """When its computing began, on the monotonic clock."""
    seconds: float = 0
    cpu_seconds: float = 0


class Joiner:
    """Gathers the batches that wait for a stage's thread."""

    def __init__(self, compute: Callable[[list[Batch]], Awaitable[None]]) -> None:
        self._compute = compute
        self._waiting: list[Batch] = []
        self._job: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()

    async def compute(self, batch: Batch, most_records: float) -> None:
        """An error fails every batch that was joined with it."""
        waiting = sum(len(each.records) for each in self._waiting)
        if self._job is None or waiting + len(batch.records) > most_records:
            self._waiting = []
            self._job = asyncio.create_task(self._compute_in_turn(self._waiting))
            # If every task has been stopped, nobody else takes the error.
            self._job.add_done_callback(lambda job: job.cancelled() or job.exception())
        (joined := self._waiting).append(batch)
        try:
            await asyncio.shield(self._job)
        finally:
            joined.remove(batch)

    async def _compute_in_turn(self, batches: list[Batch]) -> None:
        earliest = time.monotonic() + _COMPANY_SECONDS
        async with self._turn:
            await asyncio.sleep(earliest - time.monotonic())
            if self._waiting is batches:
                self._waiting, self._job = [], None
            if batches:
                await self._compute(batches.copy())
