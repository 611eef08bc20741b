"""Keeps a worker on the active bundle."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from aiokafka import ConsumerRecord

from reviewpulse.bundle.store import BundleStore
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.errors import ReviewPulseError
from reviewpulse.memory import return_free_memory
from reviewpulse.records.model import Release
from reviewpulse_stream.kafka.tail import follow
from reviewpulse_stream.releases.announcements import OWN, Announcement
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.stage import Stage

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer

_LONGEST_PAUSE = 30

log = logging.getLogger(__name__)


class NoStore(ReviewPulseError):
    """A published bundle is active, but this worker has no store to load it from."""


class BundleSwapper:
    """Follows the models topic, and loads each bundle that becomes active."""

    def __init__(self, context: StageContext, own: "Analyzer | None") -> None:
        """`own` stands in for the `model` setting."""
        self._settings, self._metrics = context.settings, context.metrics
        self._cluster, self._own = context.cluster, own
        self._store = BundleStore(self._settings.store) if self._settings.store else None
        self._announced = Announcement()
        self._has_read = False
        self._news = asyncio.Event()
        self._in_service: Release | None = None
        # Always the same thread, so that a new bundle reuses the memory that an old one left.
        self._thread = ThreadPoolExecutor(1)

    async def watch(self) -> None:
        """Reads the topic, for as long as the other methods are in use."""
        await follow(self._cluster, self._cluster.topics.models, self._take)

    async def first(self) -> Serving:
        """It waits for the active bundle: the votes of another model would count for good."""
        await self._news.wait()
        release, analyzer = await self._load_active()
        self._now_serving(release, analyzer)
        return Serving(analyzer)

    async def keep_up(self, serving: Serving, analyse: Stage) -> None:
        while True:
            release, analyzer = await self._load_active()
            await analyse.compute(serving.replace, analyzer)
            self._now_serving(release, analyzer)
            await asyncio.to_thread(return_free_memory)

    async def _take(self, records: list[ConsumerRecord], caught_up: bool) -> None:
        before, self._announced = self._announced, self._announced.after(records)
        if not caught_up or (self._has_read and self._announced == before):
            return
        if self._announced.unreadable:
            self._metrics.model_failures.inc()
            log.error(
                "The last record of %s cannot be read, so it is ignored; upgrade this worker, "
                "or replace it with `reviewpulse rollback`",
                self._cluster.topics.models.name,
            )
        self._has_read = True
        self._show_whether_behind()
        self._news.set()

    async def _load_active(self) -> tuple[Release, "Analyzer"]:
        """Returns once a bundle that is not in service is both active and loaded."""
        pause = 1
        while True:
            self._news.clear()
            release = self._announced.release
            if release == self._in_service:
                await self._news.wait()
                continue
            try:
                loop = asyncio.get_running_loop()
                analyzer = await loop.run_in_executor(self._thread, self._load, release)
            except Exception as error:
                if self._in_service is None and (release == OWN or isinstance(error, NoStore)):
                    raise  # Only other settings can help.
                self._metrics.model_failures.inc()
                meanwhile = "the old one stays" if self._in_service else "nothing is analysed"
                log.error("The active bundle is not loaded, so %s: %r", meanwhile, str(error))
                try:
                    await asyncio.wait_for(self._news.wait(), pause)
                    pause = 1
                except TimeoutError:
                    pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                if release == self._announced.release:
                    return release, analyzer
                del analyzer  # It was rolled back or replaced as it loaded.

    def _load(self, release: Release) -> "Analyzer":
        from reviewpulse.verification import load_verified

        settings = self._settings
        if release == OWN:
            analyzer = self._own or settings.load_analyzer()
            analyzer.warm_up()
            return analyzer
        if self._store is None:
            raise NoStore(
                f"the active bundle is {release.version}, and no store is set; give --store "
                f"(it was published to {self._announced.model.store})"
            )
        analyzer = load_verified(self._store.get(release), settings.taxonomy, settings.effort)
        if settings.taxonomy and BundleFiles.TAXONOMY in analyzer.bundle.files:
            log.warning(
                "%s holds a taxonomy, so %s is not used", release.version, settings.taxonomy
            )
        return analyzer

    def _now_serving(self, release: Release, analyzer: "Analyzer") -> None:
        self._in_service = release
        log.info("Serving the bundle %s", analyzer.bundle.version)
        for gauge, label in (
            (self._metrics.model, analyzer.bundle.version),
            (self._metrics.taxonomy, analyzer.taxonomy.digest),
        ):
            gauge.clear()
            gauge.labels(label).set(1)
        self._show_whether_behind()

    def _show_whether_behind(self) -> None:
        announced = self._announced
        self._metrics.model_behind.set(
            announced.unreadable or announced.release != self._in_service
        )
