"""Sends reviews through the embedded broker no faster than its short log allows."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

import msgspec
from aiokafka import AIOKafkaConsumer

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import Review
from reviewpulse_stream.kafka.connection import closing
from reviewpulse_stream.kafka.feed import Feed, open_feed
from reviewpulse_stream.page.watcher import Watcher
from reviewpulse_stream.runtime.task import Task
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.worker import Worker

_IN_FLIGHT = 3
"""Batches. Each makes up to about 1 MB in one partition, and the log keeps 5 MB."""
_PATIENCE_SECONDS = 300
"""For one batch. The first run compiles the kernels, which is slow on a busy machine."""


def moved_to(now: datetime, reviews: list[Review], window: timedelta) -> list[Review]:
    """Moves all times by whole windows, so that the newest is recent and the counts stay."""
    times = [review.timestamp for review in reviews if review.timestamp]
    # One mistyped year must not push everything else into the past.
    newest = max([t for t in times if t <= now + timedelta(days=1)] or times, default=now)
    shift = (now - newest) // window * window

    def move(moment: datetime) -> datetime:
        return moment + shift if moment <= max(newest, now + timedelta(days=1)) else moment

    return [
        msgspec.structs.replace(
            review,
            timestamp=move(review.timestamp) if review.timestamp else now,
            updated_at=review.updated_at and move(review.updated_at),
        )
        for review in reviews
    ]


class DemoReplay:
    """Sends batches of reviews, and waits for the worker and the page to take them in."""

    def __init__(self, feed: Feed, ends: AIOKafkaConsumer, worker: Worker, page: Watcher) -> None:
        self._feed = feed
        self._ends = ends
        self._worker = worker
        self._page = page

    async def play(
        self, batches: Iterable[list[Review]], pause: float, on_sent: Callable[[int], None]
    ) -> None:
        """Returns when every stage has taken them all, and the page has all that came out."""
        try:
            async with asyncio.TaskGroup() as jobs:
                flights = deque[asyncio.Task[None]]()
                for batch in batches:
                    if len(flights) == _IN_FLIGHT:
                        await flights.popleft()
                    await asyncio.gather(self._feed.send_reviews(batch), asyncio.sleep(pause))
                    flights.append(jobs.create_task(self._drain()))
                    on_sent(len(batch))
        except* TimeoutError:
            raise ReviewPulseError(
                f"the demo stalled at {self._feed.confirmed:,} reviews"
            ) from None

    async def _drain(self) -> None:
        topics = self._worker.context.cluster.topics
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await _until(lambda: self._worker.ready)
            # In the order of the flow. The learner is left out, since it samples a backlog.
            for sources in (
                [topics.input],
                [topics.versions],
                [topics.changes, topics.review_changes],
                # From a product's engine to its category's, and back.
                *[[topics.review_changes]] * 2,
                [topics.alert_updates],
            ):
                await self._pass([t for t in self._worker.tasks if t.stage.source in sources])
            await self._page.catch_up()

    async def _pass(self, tasks: list[Task]) -> None:
        """Until these have committed what waits for them now."""
        ends = await self._ends.end_offsets([task.place for task in tasks])
        await _until(lambda: all(task.position >= ends[task.place] for task in tasks))


async def _until(done: Callable[[], bool]) -> None:
    while not done():  # noqa: ASYNC110 (a worker sets no event for this)
        await asyncio.sleep(0.02)


@asynccontextmanager
async def open_replay(
    settings: Settings, worker: Worker, page: Watcher
) -> AsyncIterator[DemoReplay]:
    consumer = worker.context.cluster.consumer()
    async with open_feed(settings, embedded=True) as feed, closing(consumer):
        await consumer.start()
        yield DemoReplay(feed, consumer, worker, page)
