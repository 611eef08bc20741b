"""What the transactional loop needs to know of a step of the pipeline."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeVar

from aiokafka import ConsumerRecord

from reviewpulse_stream.kafka.topics import KafkaTopic
from reviewpulse_stream.runtime.joining import Batch, Joiner
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.store import TaskState

Value = TypeVar("Value")
Process = Callable[[list[ConsumerRecord], Outbox], None]
"""Runs in the stage's thread. While the input is idle it gets an empty list every second."""


@dataclass(kw_only=True)
class Stage:
    """One step of the pipeline: the topic it reads, those it writes, and what it does."""

    name: str
    source: KafkaTopic
    sinks: list[KafkaTopic]
    start: Callable[[TaskState, int], Process]
    """Given the restored state and the partition. It is called again after every failure."""
    changelog: KafkaTopic | None = None
    reread_from: Callable[[TaskState], int | None] | None = None
    """Gives an offset to go back to after a restore, for a stage that keeps records in memory."""
    partitions: int | None = None
    """How many of the source's partitions are in use, if not all."""
    batch_bytes: int = 400_000
    """This bounds a task's memory."""
    batch_seconds: float | None = None
    """The CPU time that a full batch should take, for a stage whose records are slow."""
    linger: float = 0
    """The seconds to wait for a fuller batch."""
    process_joined: Callable[[list[Batch]], None] | None = None
    """Does for the batches of several partitions what their `Process` does, in less time."""
    shows_latency: bool = True
    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))

    def task_name(self, partition: int) -> str:
        return f"{self.source.name}-{partition}"

    async def compute(self, function: Callable[..., Value], *arguments: Any) -> Value:
        """One thread for each stage keeps its work in order, and the event loop free."""
        return await asyncio.get_running_loop().run_in_executor(self.thread, function, *arguments)

    @cached_property
    def joiner(self) -> Joiner | None:
        if self.process_joined is None:
            return None
        return Joiner(partial(self.compute, timed, self.process_joined))


def timed(process: Callable[[list[Batch]], None], batches: list[Batch]) -> None:
    """Notes in each batch its share of the time."""
    started, cpu_before = time.monotonic(), time.thread_time()
    process(batches)
    seconds, cpu_seconds = time.monotonic() - started, time.thread_time() - cpu_before
    records = sum(len(batch.records) for batch in batches)
    for batch in batches:
        share = len(batch.records) / records if records else 1
        batch.started, batch.seconds = started, seconds * share
        batch.cpu_seconds = cpu_seconds * share
