"""Spreads a command's batches over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Batch = TypeVar("Batch")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 3
"""About a quarter of the analysis holds the GIL, so more would only take memory."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Batch], Outcome], batches: Iterable[Batch]
) -> Iterator[tuple[Batch, Outcome]]:
    """Each batch with its outcome. Only a few batches are read ahead."""
    threads = min(usable_cores(), _MOST_THREADS)
    waiting: deque[tuple[Batch, Future[Outcome]]] = deque()

    def all_but(count: int) -> Iterator[tuple[Batch, Outcome]]:
        while len(waiting) > count:
            batch, outcome = waiting.popleft()
            yield batch, outcome.result()

    with ThreadPoolExecutor(threads) as pool:
        try:
            for batch in batches:
                waiting.append((batch, pool.submit(work, batch)))
                yield from all_but(threads)
        except Exception:
            # What was read before a fault in the input still counts.
            yield from all_but(0)
            raise
        yield from all_but(0)
