"""A worker's part in erasing the text of deleted reviews. The topics' settings do the rest."""

import asyncio
import logging
from collections.abc import Callable

from aiokafka.admin import RecordsToDelete
from aiokafka.errors import KafkaError

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.kafka.connection import connect
from reviewpulse_stream.runtime.group import WorkerGroup
from reviewpulse_stream.runtime.stage import Stage
from reviewpulse_stream.runtime.store import StateStore, TaskState
from reviewpulse_stream.runtime.task import Task

ROUND_SECONDS = 600

log = logging.getLogger(__name__)


async def keep_erasing(
    cluster: Cluster,
    stages: list[Stage],
    group: WorkerGroup,
    store: StateStore,
    history_is_copied: Callable[[], bool],
) -> None:
    while True:
        await asyncio.sleep(ROUND_SECONDS)
        for stage in stages:
            for partition in range(stage.partitions or 0):
                name = stage.task_name(partition)
                if all(task.name != name for task in group.tasks):
                    # In the stage's thread, so a task that comes back meanwhile restores after it.
                    await stage.compute(TaskState(store, name).drop_if_stale)
        await asyncio.to_thread(store.purge_if_due)
        held = None if history_is_copied() else cluster.topics.alert_updates
        if not cluster.embedded:
            await _trim_queues(cluster, [task for task in group.tasks if task.stage.source != held])


async def _trim_queues(cluster: Cluster, tasks: list[Task]) -> None:
    """Deletes what has been read. A short retention would also delete what has not."""
    read = {
        task.place: RecordsToDelete(task.position)
        for task in tasks
        if task.ready and task.position and task.stage.source.is_queue and task.stage.source.text
    }
    try:
        async with connect(cluster.options) as admin:
            await admin.delete_records(read)
    except (KafkaError, ReviewPulseError, TimeoutError) as error:
        names = ", ".join(sorted({place.topic for place in read}))
        log.warning(
            "Deleted text stays in %s until the worker may delete records there: %r", names, error
        )
