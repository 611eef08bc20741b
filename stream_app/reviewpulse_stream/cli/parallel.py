"""Spreads a command's batches over the cores."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from typing import TYPE_CHECKING, Any, TypeVar

from reviewpulse.errors import ReviewPulseError

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer

Batch = TypeVar("Batch")
Outcome = TypeVar("Outcome")

_MOST_CORES = 4
"""Each takes memory for its batch."""

_inherited: list[Callable[[Any], Any]] = []
"""In a forked process, the work that it does."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    analyzer: "Analyzer", work: Callable[[Batch], Outcome], batches: Iterable[Batch]
) -> Iterator[tuple[Batch, Outcome]]:
    """Each batch with its outcome. Only a few batches are read ahead.

    `work` uses the analyzer, and may run in another process: it must only return its outcome.
    """
    cores, faults = min(usable_cores(), _MOST_CORES), list[Exception]()
    pool: Executor | None = None
    waiting: deque[tuple[Batch, Future[Outcome] | None]] = deque()

    def all_but(count: int) -> Iterator[tuple[Batch, Outcome]]:
        while len(waiting) > count:
            batch, outcome = waiting.popleft()
            yield batch, outcome.result() if outcome else work(batch)

    def until_fault() -> Iterator[Batch]:
        try:
            yield from batches
        except Exception as error:
            faults.append(error)

    try:
        for batch in until_fault():
            # A lone batch needs no pool.
            if waiting and pool is None:
                pool, task = _pool(analyzer, work, cores)
                first, _ = waiting.pop()
                waiting.append((first, pool.submit(task, first)))
            waiting.append((batch, pool.submit(task, batch) if pool else None))
            # Twice as many, so that no core waits while an earlier batch is still in work.
            yield from all_but(2 * cores)
        # What was read before a fault in the input still counts.
        yield from all_but(0)
        if faults:
            raise faults[0]
    except BrokenExecutor:
        raise ReviewPulseError("an analysing process was killed, perhaps for its memory") from None
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def _pool(
    analyzer: "Analyzer", work: Callable[[Batch], Outcome], cores: int
) -> tuple[Executor, Callable[[Batch], Outcome]]:
    """Threads do for `careful`, which is nearly all networks. Much of `fast` holds the GIL."""
    # Loading takes memory for a moment, which must not come on top of the batches'.
    analyzer.warm_up()
    if cores == 1 or analyzer.effort != "fast" or sys.platform != "linux":
        return ThreadPoolExecutor(cores), work
    # Forked processes share the loaded model's memory, and need no time to start.
    return ProcessPoolExecutor(cores, multiprocessing.get_context("fork"), _begin, (work,)), _work


def _begin(work: Callable[[Any], Any]) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # A collection would copy every shared page that holds an object.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _inherited.append(work)


def _work(batch: Any) -> Any:
    return _inherited[0](batch)
