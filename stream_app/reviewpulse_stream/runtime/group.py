"""Shares the partitions among the workers, and runs a task for each of this worker's."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.kafka.connection import DENIED, closing
from reviewpulse_stream.runtime.stage import Stage
from reviewpulse_stream.runtime.task import Task

SESSION_SECONDS = 10

log = logging.getLogger(__name__)


class WorkerGroup(ConsumerRebalanceListener):  # type: ignore[misc]
    """This worker's place in the consumer group, and the tasks for its partitions.

    If two workers both run a partition, Kafka refuses the transactions of the earlier one
    (fencing). So tasks can go on through a rebalance, and only those that move are stopped.
    """

    def __init__(
        self, cluster: Cluster, stages: list[Stage], create_task: Callable[[Stage, int], Task]
    ) -> None:
        self._cluster = cluster
        self._stages = {stage.source.name: stage for stage in stages}
        self._create_task = create_task
        self._assigned = asyncio.Event()
        self._running: dict[TopicPartition, tuple[Task, asyncio.Task[None]]] = {}
        self._jobs: set[asyncio.Task[None]] = set()
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._leaving = False

    @property
    def tasks(self) -> list[Task]:
        return [task for task, _ in self._running.values()]

    @property
    def ready(self) -> bool:
        return self._assigned.is_set() and all(task.ready for task in self.tasks)

    async def find_ends(self, tasks: list[Task]) -> None:
        """A task hears where its source ends only when it fetches, which may be minutes apart."""
        with suppress(KafkaError, TimeoutError):
            async with asyncio.timeout(2):
                ends = await self._consumer.end_offsets([task.place for task in tasks])
            for task in tasks:
                task.end = ends[task.place]

    async def run(self) -> None:
        """Until it is cancelled, or a task meets an error that is the user's to fix."""
        membership = asyncio.create_task(self._stay_in_group())
        membership.add_done_callback(self._ended)
        try:
            await self._failure
        finally:
            # The tasks end their transactions first, so that the next owners need not fence them.
            self._leaving = True
            self._stop_all_but([])
            if self._jobs:
                await asyncio.wait(self._jobs, timeout=3)
            membership.cancel()
            await asyncio.wait([membership])

    async def _stay_in_group(self) -> None:
        while True:
            self._consumer = self._cluster.consumer(
                group_id=self._cluster.topics.group,
                session_timeout_ms=SESSION_SECONDS * 1000,
                heartbeat_interval_ms=1000,
                # This is how soon new input partitions are seen.
                metadata_max_age_ms=10_000,
            )
            try:
                async with closing(self._consumer):
                    await self._consumer.start()
                    self._consumer.subscribe(list(self._stages), listener=self)
                    while True:
                        # Its partitions are paused. Polling only brings errors to light.
                        await self._consumer.getmany(timeout_ms=1000)
            except DENIED:
                raise
            except KafkaError as error:
                self._assigned.clear()
                log.warning("Joining the group again after %r", error)
                await asyncio.sleep(1)

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._assigned.clear()

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        if self._leaving:
            return
        self._stop_all_but(assigned)
        for place in sorted(set(assigned) - set(self._running)):
            stage = self._stages[place.topic]
            if stage.partitions is None or place.partition < stage.partitions:
                task = self._create_task(stage, place.partition)
                job = asyncio.create_task(task.run(self._assigned))
                job.add_done_callback(self._ended)
                self._jobs.add(job)
                self._running[place] = task, job
        self._assigned.set()

    def _stop_all_but(self, kept: Iterable[TopicPartition]) -> None:
        for place in set(self._running) - set(kept):
            _, job = self._running.pop(place)
            job.cancel()

    def _ended(self, job: asyncio.Task[None]) -> None:
        self._jobs.discard(job)
        if not job.cancelled() and (error := job.exception()) and not self._failure.done():
            self._failure.set_exception(error)
