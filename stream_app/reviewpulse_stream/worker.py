"""A worker: the stages, their state and their metrics, from start to stop."""

import asyncio
import gc
import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from aiokafka import ConsumerRecord
from aiokafka.errors import KafkaError

from reviewpulse.errors import ReviewPulseError
from reviewpulse.memory import return_free_memory, share_one_heap
from reviewpulse_stream.kafka.agreement import Agreement
from reviewpulse_stream.kafka.connection import DENIED, REQUEST_SECONDS, ClientOptions
from reviewpulse_stream.kafka.preparation import prepare
from reviewpulse_stream.kafka.tail import follow
from reviewpulse_stream.metrics.counters import Metrics
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.releases.swapping import BundleSwapper
from reviewpulse_stream.runtime.backlog import Backlog, Progress
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.erasure import keep_erasing
from reviewpulse_stream.runtime.group import WorkerGroup
from reviewpulse_stream.runtime.scrape import Scraper
from reviewpulse_stream.runtime.stage import Stage
from reviewpulse_stream.runtime.store import StateStore, default_state_dir
from reviewpulse_stream.runtime.task import Task
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.stages.alert import alerts_stage
from reviewpulse_stream.stages.analyse import analyse_stage
from reviewpulse_stream.stages.count import ledger_stage, windows_stage
from reviewpulse_stream.stages.detect import detect_stage
from reviewpulse_stream.stages.learn import follow_snapshots, learn_stage
from reviewpulse_stream.stages.notify import notify_stage
from reviewpulse_stream.stages.old_excerpts import copy_old_excerpts

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer
    from reviewpulse.aspects.taxonomy import Taxonomy

Value = TypeVar("Value")

_BACKLOG = 1_000
"""Records in one partition. Past this, the page gives way to the worker."""
_CLOCK_SECONDS = 60
_REPORT_SECONDS = 30
_TRIM_SECONDS = 10

log = logging.getLogger(__name__)


class _SettingsChanged(Exception):
    """The pipeline's agreed settings are no longer those that the worker runs with."""


def state_folder(settings: Settings) -> Path:
    return (settings.state_dir or default_state_dir()) / f"pipeline-{settings.pipeline}"


def all_stages(context: StageContext, serving: Serving) -> list[Stage]:
    """The pipeline's stages, in the order in which a review passes through them."""
    return [
        analyse_stage(context, serving),
        ledger_stage(context),
        windows_stage(context),
        detect_stage(context, serving),
        alerts_stage(context),
        learn_stage(context, serving),
        # Only the workers that can send share this one.
        *([notify_stage(context, serving)] if context.settings.notify else []),
    ]


class Worker:
    """Runs this process's share of the pipeline's tasks."""

    def __init__(
        self,
        settings: Settings,
        options: ClientOptions,
        analyzer: "Analyzer | None" = None,
        embedded: bool = False,
    ) -> None:
        self.folder: Path | None = None
        """Its own folder in the state directory, once it has taken one."""
        self.backlog = Backlog()
        self._settings = settings
        self._options = options
        self._analyzer = analyzer
        self._embedded = embedded
        self._metrics = Metrics()
        self._scraper = Scraper(self._metrics)
        self._group: WorkerGroup | None = None
        self._swapper: BundleSwapper | None = None
        self._job: asyncio.Task[None] | None = None

    @property
    def alive(self) -> bool:
        return self._job is None or not self._job.done()

    @property
    def ready(self) -> bool:
        """It has its partitions, their state is restored, and the brokers answer."""
        return self.alive and self._group is not None and self._group.ready

    @property
    def tasks(self) -> list[Task]:
        return self._group.tasks if self._group else []

    @property
    def taxonomy(self) -> "Taxonomy | None":
        """The one in service. None until the model is loaded."""
        return self._serving.analyzer.taxonomy if self.folder else None

    def is_behind(self) -> bool:
        return not self.backlog.caught_up.is_set() or any(t.lag > _BACKLOG for t in self.tasks)

    async def prepare(self) -> None:
        """Returns once the topics exist, and the pipeline's own settings are known."""
        try:
            async with asyncio.timeout(4 * REQUEST_SECONDS):
                cluster, settings = await prepare(self._settings, self._options, self._embedded)
        except (KafkaError, TimeoutError) as error:
            raise _explained(error) from None
        self.context = StageContext(settings, cluster, self._metrics, cluster.clock)
        self._swapper = BundleSwapper(self.context, self._analyzer)

    async def start(self) -> None:
        """Loading the model and restoring go on in `wait`."""
        if self._swapper is None:
            await self.prepare()
        _tune_interpreter()
        self._job = asyncio.create_task(self._run())

    async def wait(self) -> None:
        """Until it stops. Raises the error that stopped it, if one did."""
        if self._job:
            await asyncio.wait([self._job])
            if not self._job.cancelled():
                self._job.result()

    async def stop(self) -> None:
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])

    async def render_metrics(self) -> bytes:
        context = self.context if self._job else None
        return await self._scraper.render(context, self.ready, self.tasks, self.backlog.status)

    async def with_analyzer(self, work: Callable[["Analyzer"], Value]) -> Value:
        """With the bundle in service, between two of the stream's batches."""
        if self._group is None:
            raise ReviewPulseError("the model is not loaded yet")
        return await self._analyse.compute(lambda: work(self._serving.analyzer))

    async def _run(self) -> None:
        while swapper := self._swapper:
            try:
                async with asyncio.TaskGroup() as jobs:
                    jobs.create_task(swapper.watch())
                    jobs.create_task(self._serve(swapper))
                    jobs.create_task(self._watch_settings())
                    jobs.create_task(self._keep_time())
                    jobs.create_task(_keep_memory_low())
            except ExceptionGroup as failures:
                error: Exception = failures
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                if not isinstance(error, _SettingsChanged):
                    raise _explained(error) if isinstance(error, KafkaError) else error from None
            log.info("Starting again, with the pipeline's new settings")
            await self.prepare()

    async def _watch_settings(self) -> None:
        cluster, settings = self.context.cluster, self.context.settings
        agreement = Agreement(cluster.topics.layout)

        async def take(records: list[ConsumerRecord], caught_up: bool) -> None:
            agreement.take(records)
            if caught_up and agreement.settings.differences(settings):
                raise _SettingsChanged

        await follow(cluster, agreement.topic, take)

    async def _keep_time(self) -> None:
        """The monotonic clock drifts, and stands still while the machine sleeps."""
        cluster = self.context.cluster
        while not cluster.embedded:
            await asyncio.sleep(_CLOCK_SECONDS)
            with suppress(KafkaError, TimeoutError):
                await cluster.clock.set(cluster.options, cluster.topics.positions)

    async def _serve(self, swapper: BundleSwapper) -> None:
        context, cluster = self.context, self.context.cluster
        # Before joining the group: compiling holds the GIL, and heartbeats would be missed.
        serving = self._serving = await swapper.first()
        stages = all_stages(context, serving)
        analyse = self._analyse = next(stage for stage in stages if stage.name == "analyse")
        store = await asyncio.to_thread(StateStore, state_folder(self._settings), cluster.layout.id)
        self.folder = store.folder
        group = self._group = WorkerGroup(
            cluster,
            stages,
            lambda stage, n: Task(stage, n, cluster, store, self._metrics, self.backlog.caught_up),
        )
        try:
            async with asyncio.TaskGroup() as jobs:
                caught_up = asyncio.Event()
                jobs.create_task(follow_snapshots(cluster, serving, analyse, caught_up))
                await caught_up.wait()
                jobs.create_task(swapper.keep_up(serving, analyse))
                jobs.create_task(self._report_readiness(group))
                jobs.create_task(self._follow_backlog(group))
                copy = jobs.create_task(copy_old_excerpts(context, group))
                jobs.create_task(keep_erasing(cluster, stages, group, store, copy.done))
                jobs.create_task(group.run())
        finally:
            self._group = None
            self.backlog.note(None)
            await asyncio.to_thread(_close, stages, store)

    async def _report_readiness(self, group: WorkerGroup) -> None:
        was_ready = False
        while True:
            if group.ready and not was_ready:
                log.info("Ready, with %d tasks", len(group.tasks))
            elif was_ready and not group.ready:
                log.info("Waiting for a rebalance, a restore or a broker")
            was_ready = group.ready
            await asyncio.sleep(0.5)

    async def _follow_backlog(self, group: WorkerGroup) -> None:
        reported = None
        while True:
            await asyncio.sleep(0.5)
            tasks = [task for task in group.tasks if task.stage is self._analyse and task.ready]
            if is_behind := any(task.is_behind for task in tasks):
                await group.find_ends(tasks)
            self.backlog.note(self._progress(tasks) if is_behind else None)
            if status := self.backlog.status:
                is_due = reported is None or time.monotonic() - reported >= _REPORT_SECONDS
                if is_due and not (reported is None and (status.seconds_left or 5) < 5):
                    reported = time.monotonic()
                    log.info("%s", status)
            elif reported is not None and self.backlog.caught_up.is_set():
                reported = None
                log.info("No reviews wait")

    def _progress(self, tasks: list[Task]) -> Progress:
        return Progress(
            time.monotonic(),
            frozenset(task.place.partition for task in tasks),
            sum(task.position for task in tasks),
            sum(task.lag for task in tasks),
            time.process_time(),
            self._serving.analyzer.reader.careful_seconds,
        )


async def _keep_memory_low() -> None:
    while True:
        await asyncio.sleep(_TRIM_SECONDS)
        await asyncio.to_thread(return_free_memory)


def _tune_interpreter() -> None:
    """For the whole process, so that a worker is as fast in a user's app as in its own."""
    # The analysis takes the GIL back hundreds of times a batch. At the usual 5 ms each, any other
    # thread's work would bring it to a halt.
    sys.setswitchinterval(min(sys.getswitchinterval(), 0.00005))
    # A batch makes many short-lived objects and few cycles, so frequent collections find nothing.
    if 0 < gc.get_threshold()[0] < 100_000:
        gc.set_threshold(100_000)
    share_one_heap()


def _close(stages: list[Stage], store: StateStore) -> None:
    for stage in stages:
        # Stages without state do not touch the store, so their last batch need not be awaited.
        stage.thread.shutdown(wait=stage.changelog is not None, cancel_futures=True)
    store.close()


def _explained(error: Exception) -> ReviewPulseError:
    if isinstance(error, DENIED):
        return ReviewPulseError(
            f"Kafka denies access: {error}; the operations guide lists the rights"
        )
    return ReviewPulseError(f"Kafka is not usable: {error!r}")
