"""Puts /metrics together. It waits for no stage, so a stalled one still shows."""

import asyncio
import math
import time

from reviewpulse_stream.metrics.counters import STAGES, Metrics
from reviewpulse_stream.metrics.gauges import (
    Gauges,
    alert_gauges,
    category_gauges,
    notify_gauges,
    product_gauges,
    topic_gauges,
)
from reviewpulse_stream.runtime.backlog import BacklogStatus
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.store import TaskState
from reviewpulse_stream.runtime.task import Task

_QUICK = 0.08
"""If reading the state takes more CPU-seconds, a scrape shows what the one before it read."""
_STALE_SECONDS = 120


class _StateGauges:
    """The gauges of one set of states. With thousands of categories they are slow to read."""

    def __init__(self, states: dict[str, list[TaskState]]) -> None:
        self.states = states
        self._text = b""
        self._good_until = 0.0
        self._job: asyncio.Task[None] | None = None

    async def text(self, context: StageContext) -> bytes:
        if self._job is None or self._job.done():
            self._job = asyncio.create_task(asyncio.to_thread(self._read, context))
        if time.monotonic() >= self._good_until:
            await asyncio.shield(self._job)
        return self._text

    def _read(self, context: StageContext) -> None:
        started, watched = time.thread_time(), context.settings.watch_products
        parts = [category_gauges(context.time_policy(), self.states["windows"])]
        parts += [alert_gauges(state) for state in self.states["alerts"]]
        parts += [product_gauges(self.states["detect"], watched)]
        parts += [topic_gauges(state) for state in self.states["learn"]]
        parts += [notify_gauges(state) for state in self.states["notify"]]
        self._text = b"".join(parts)
        is_slow = time.thread_time() - started > _QUICK
        self._good_until = time.monotonic() + _STALE_SECONDS if is_slow else 0


class Scraper:
    """Renders /metrics from the worker's counters, its tasks and their state."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._reading = _StateGauges({})

    async def render(
        self,
        context: StageContext | None,
        ready: bool,
        tasks: list[Task],
        backlog: BacklogStatus | None,
    ) -> bytes:
        """There is no `context` until the worker has reached Kafka."""
        metrics, gauges, states = self._metrics, Gauges(), {}
        gauges.set("ready", ready)
        for stage in STAGES:
            own = [task for task in tasks if task.stage.name == stage]
            states[stage] = [task.state for task in own if task.state]
            gauges.set("tasks", sum(task.ready for task in own), stage=stage)
            gauges.set("tasks_waiting", sum(not task.ready for task in own), stage=stage)
            gauges.set("lag_records", sum(task.lag for task in own), stage=stage)
        if metrics.newest_review:
            gauges.set("newest_review_timestamp_seconds", metrics.newest_review)
        if backlog:
            outlooks = {"current": (backlog.per_second, backlog.seconds_left)}
            if backlog.fast_per_second:
                outlooks["fast"] = backlog.fast_per_second, backlog.fast_seconds_left
            for effort, (rate, left) in outlooks.items():
                gauges.set("backlog_reviews_per_second", rate, effort=effort)
                gauges.set(
                    "backlog_seconds_left", math.inf if left is None else left, effort=effort
                )
        if context is None:
            return metrics.render() + gauges.render()

        shards = context.cluster.layout.shards
        counts = {"ledger": shards, "windows": shards, "detect": shards, "alerts": 1, "learn": 1}
        for stage, count in counts.items():
            gauges.set("partitions", count, stage=stage)
        if context.settings.notify:
            gauges.set("partitions", 1, stage="notify")
        # Figures of a partition that has moved must not be shown beside its new owner's.
        if self._reading.states != states:
            self._reading = _StateGauges(states)
        return metrics.render() + gauges.render() + await self._reading.text(context)
