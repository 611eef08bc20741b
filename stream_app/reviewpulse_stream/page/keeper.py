"""Keeps the store of reviews in the worker's state folder, and up to date with Kafka."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import msgspec

from reviewpulse.errors import ReviewPulseError
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.kafka.store_feed import StoreFeed, in_thread, open_store_feed
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.page.budget import Budget
from reviewpulse_stream.page.follower import Follower, Source
from reviewpulse_stream.runtime.store import REVIEWS_FILE
from reviewpulse_stream.worker import Worker

_ROUND_SECONDS, _UNSEEN_ROUND_SECONDS = 1, 30
_VISIT_SECONDS = 60
"""So long after a request, the page counts as open."""
_PATIENCE_SECONDS = 0.25
_TIDY_SECONDS = 3600

Listener = Callable[[list[bytes] | None], object]
"""Gets the keys of the reviews that changed, or None if any may have."""


class _WatchedStore(ReviewStore):
    """A store that tells of its changes, and gives way to the worker's analysis."""

    def __init__(self, path: Path, changed: Listener, worker: Worker) -> None:
        super().__init__(path, shared=True)
        self._changed, self._worker = changed, worker
        self.warm_up()

    def apply(
        self, changes: Iterable[tuple[bytes, bytes | None]], now: int, **progress: object
    ) -> None:
        super().apply(changes := list(changes), now, **progress)
        if changes:
            self._changed([key for key, _ in changes])

    def clear(self) -> None:
        super().clear()
        self._changed(None)

    def _pause(self) -> None:
        self._worker.context.priority.give_way()


class StoreKeeper(Follower):
    """Fills the store from its offsets. It runs unvisited too, to clear deleted text from disk."""

    def __init__(
        self,
        source: Source,
        topics: PipelineTopics,
        worker: Worker,
        budget: Budget,
        changed: Listener,
    ) -> None:
        super().__init__(source, topics.reviews.name)
        self.store: ReviewStore | None = None
        self._topics, self._worker, self._budget, self._changed = topics, worker, budget, changed
        self._feed: StoreFeed | None = None
        self._visited_at = self._tidied_at = -float("inf")
        self._fresh_after = 0.0

    @property
    def progress(self) -> float:
        return self._feed.progress if self._feed else 0

    @property
    def has_newest(self) -> bool:
        """Whether the newest day is there, though older ones may still load."""
        return self._feed is not None and self._feed.has_newest

    async def visit(self) -> None:
        """The first visitor after a while must not see what was deleted in the meantime."""
        was_seen, self._visited_at = self._is_seen, time.monotonic()
        if self.read_at and not was_seen:
            self._hurry.set()
            self._fresh_after = time.time()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.read_at < self._fresh_after and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    @property
    def is_current(self) -> bool:
        """Whether it has caught up since the page was opened, or cannot."""
        return bool(self.read_at and self.has_newest) and (
            self.read_at >= self._fresh_after or bool(self.error or self._budget.wait_seconds())
        )

    def close(self) -> None:
        store, self.store, self.read_at = self.store, None, 0
        if store:
            store.close()

    @property
    def _is_seen(self) -> bool:
        return time.monotonic() - self._visited_at < _VISIT_SECONDS

    async def _read(self) -> None:
        while (folder := self._worker.folder) is None:  # noqa: ASYNC110 (the model is loading)
            await asyncio.sleep(0.1)
        if not self.store or self.store.path.parent != folder:
            self.close()
            call_soon: Callable[..., object] = asyncio.get_running_loop().call_soon_threadsafe
            changed = partial(call_soon, self._changed)
            await in_thread(partial(self._open, folder / REVIEWS_FILE, changed))
        store, source = self.store, self._source
        assert store
        if self.error:
            await self._tidy(store)
        async with open_store_feed(
            store, source.options, self._topics, embedded=source.embedded
        ) as feed:
            self._feed = feed
            while self._worker.folder == folder:
                started = time.time()
                await feed.catch_up(self._after_batch)
                self.read_at, self.error = started, None
                await self._tidy(store)
                is_seen = self._is_seen or source.embedded
                await self._pause(_ROUND_SECONDS if is_seen else _UNSEEN_ROUND_SECONDS)
                await self._budget.rest()

    def _open(self, path: Path, changed: Listener) -> None:
        try:
            self.store = _WatchedStore(path, changed, self._worker)
        except ReviewPulseError:
            # It is only a copy, so a damaged one is read again from Kafka.
            for file in path.parent.glob(f"{path.name}*"):
                if file.is_file():
                    file.unlink()
            self.store = _WatchedStore(path, changed, self._worker)

    async def _after_batch(self, seconds: float) -> None:
        self._budget.spend(seconds)
        if not self.has_newest:
            self.read_at = 0  # The store has begun again.
        if self.progress < 1:
            await self._budget.rest()

    async def _tidy(self, store: ReviewStore) -> None:
        if time.monotonic() - self._tidied_at > _TIDY_SECONDS:
            self._tidied_at = time.monotonic()
            days = self._worker.context.settings.history_days
            await in_thread(lambda: store.tidy(round(time.time() * 1000), days))
            self._changed([])


def review_id(key: bytes) -> str:
    """Of a record in the topic of reviews."""
    return str(msgspec.json.decode(key)[0])
