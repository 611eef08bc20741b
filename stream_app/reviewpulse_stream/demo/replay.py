"""Sends reviews through the pipeline, and collects what it publishes."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.errors import ReviewPulseError
from reviewpulse.monitor.aggregator import Aggregator
from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_stream.connection import client_options
from reviewpulse_stream.feed import Feed, open_feed
from reviewpulse_stream.layout import Topics
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.tail import open_tail

_PATIENCE_SECONDS = 300
"""Without any output. The first run compiles the kernels, which is slow on a busy machine."""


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


class Replay:
    def __init__(self, feed: Feed, window_minutes: int) -> None:
        self.results = 0
        self.refused = 0
        self.aggregates: dict[bytes, Aggregate] = {}
        self.latest: dict[str | None, tuple[Review, Result]] = {}
        """The last version of each review."""
        self._feed = feed
        self._recount = Aggregator(window_minutes)
        self._waiting: dict[str | None, deque[Review]] = defaultdict(deque)
        self._heard = time.monotonic()

    async def send(self, reviews: list[Review]) -> None:
        """Returns when they are analysed, since the embedded broker cannot hold a backlog."""
        for review in reviews:
            self._waiting[review.id].append(review)
        await self._feed.send_reviews(reviews)
        await self._until(lambda: not self._waiting)

    async def settle(self) -> None:
        """Returns when the published aggregates equal a recount of the published results."""
        expected = {aggregate.key(): aggregate for aggregate in self._recount.aggregates()}
        await self._until(lambda: self.aggregates == expected)

    def take_results(self, records: list[ConsumerRecord]) -> None:
        results = [msgspec.json.decode(record.value, type=Result) for record in records]
        reviews = [self._answered(result.id) for result in results]
        self._recount.add(reviews, results)
        self.latest.update((pair[0].id, pair) for pair in zip(reviews, results, strict=True))
        self.results += len(results)

    def take_dead_letters(self, records: list[ConsumerRecord]) -> None:
        for record in records:
            self._answered(record.key.decode())
        self.refused += len(records)

    def take_aggregates(self, records: list[ConsumerRecord]) -> None:
        self._heard = time.monotonic()
        for record in records:
            self.aggregates.pop(record.key, None)
            aggregate = record.value and msgspec.json.decode(record.value, type=Aggregate)
            if aggregate and (aggregate.positive or aggregate.neutral or aggregate.negative):
                self.aggregates[record.key] = aggregate

    def _answered(self, review_id: str | None) -> Review:
        self._heard = time.monotonic()
        review = self._waiting[review_id].popleft()
        if not self._waiting[review_id]:
            del self._waiting[review_id]
        return review

    async def _until(self, done: Callable[[], bool]) -> None:
        while not done():
            if time.monotonic() - self._heard > _PATIENCE_SECONDS:
                raise ReviewPulseError(
                    f"the demo stalled after {self.results:,} results; "
                    "for input this large use `aggregate`, or `run` with a real broker"
                )
            await asyncio.sleep(0.02)


@asynccontextmanager
async def open_replay(settings: Settings) -> AsyncIterator[Replay]:
    async def follow(topic: str, take: Callable[[list[ConsumerRecord]], None]) -> None:
        async with open_tail(client_options(settings), topic, embedded=True) as tail:
            while True:
                if records := await tail.fetch():
                    take(records)

    topics = Topics(settings)
    async with open_feed(settings, embedded=True) as feed:
        replay = Replay(feed, settings.window_minutes)
        try:
            async with asyncio.TaskGroup() as jobs:
                followers = [
                    jobs.create_task(follow(topics.analyzed.name, replay.take_results)),
                    jobs.create_task(follow(topics.dead.name, replay.take_dead_letters)),
                    jobs.create_task(follow(topics.metrics.name, replay.take_aggregates)),
                ]
                yield replay
                for follower in followers:
                    follower.cancel()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
