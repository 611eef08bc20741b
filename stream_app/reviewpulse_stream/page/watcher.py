"""Answers the page's questions from what the whole pipeline has published."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from msgspec import Meta

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.alert import Kind
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.page.alerts import AlertTable
from reviewpulse_stream.page.follower import Follower, Held, Source
from reviewpulse_stream.page.reviews import Filter, ReviewTable
from reviewpulse_stream.page.tables import Period, Reply
from reviewpulse_stream.page.topics import TopicTable
from reviewpulse_stream.page.votes import VoteTable
from reviewpulse_stream.settings import Settings

_PERIODS = 1, 7, 30
_USUAL_DAYS = 7
MAX_LIMIT = 500


class Query(Filter, frozen=True, forbid_unknown_fields=True):
    """What may follow the `?` of a request."""

    days: int | None = None
    id: str = ""
    q: str = ""
    kind: Kind | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_LIMIT)] = 20


class Watcher:
    """Holds the page's tables, and answers each of its questions from them."""

    def __init__(self, settings: Settings, source: Source) -> None:
        longest, window = settings.retention_days, settings.window_minutes * 60
        lengths = [*(days for days in _PERIODS if days < longest), longest]
        self.periods = {days: Period(days, window) for days in lengths}
        self.usual_days = longest if source.embedded else min(longest, _USUAL_DAYS)
        # The demo must hold everything from the start, and a shorter period is part of that.
        held = [self.periods[longest]] if source.embedded else self.periods.values()
        follower = partial(Follower, source)
        names = PipelineTopics(settings)
        # Alerts are few and urgent, so they wait for nothing.
        urgent = Source(source.options, source.folder, source.embedded)
        self._alerts = Follower(
            urgent, names.alerts.name, partial(AlertTable, self.periods[longest])
        )
        self._topics = follower(names.topics.name, TopicTable)
        self._votes = {p.days: follower(names.metrics.name, partial(VoteTable, p)) for p in held}
        self._reviews = {
            p.days: follower(names.review_changes.name, partial(ReviewTable, p)) for p in held
        }

    async def alerts(self, query: Query) -> Reply:
        return await self._alerts.ask(AlertTable.overview, query.product, query.kind, query.limit)

    async def alert(self, query: Query) -> Reply:
        return await self._alerts.ask(AlertTable.find, query.id)

    async def topics(self, query: Query) -> Reply:
        return await self._topics.ask(TopicTable.leading, query.limit)

    async def overview(self, query: Query) -> Reply:
        return await self._ask(self._votes, query, VoteTable.overview, query.category)

    async def products(self, query: Query) -> Reply:
        return await self._ask(self._votes, query, VoteTable.worst, query.group)

    async def product(self, query: Query) -> Reply:
        return await self._ask(self._votes, query, VoteTable.product, query.id)

    async def search(self, query: Query) -> Reply:
        return await self._ask(self._votes, query, VoteTable.matches, query.q)

    async def reviews(self, query: Query) -> Reply:
        return await self._ask(self._reviews, query, ReviewTable.find, query, query.limit)

    def quiet_seconds(self) -> int | None:
        """Since the last aggregate was published, if that is known."""
        newest = max((one.newest for one in self._votes.values() if one.loaded), default=0)
        return max(0, round(time.time() - newest)) if newest else None

    async def catch_up(self) -> None:
        await asyncio.gather(*(follower.catch_up() for follower in self._followers()))

    async def stop(self) -> None:
        await asyncio.gather(*(follower.stop() for follower in self._followers()))

    def _followers(self) -> list[Follower[Any]]:
        return [self._alerts, self._topics, *self._votes.values(), *self._reviews.values()]

    async def _ask(
        self,
        followers: dict[int, Follower[Held]],
        query: Query,
        question: Callable[..., Reply],
        *arguments: object,
    ) -> Reply:
        """Asks the shortest table that holds the period, and prefers one that is already read."""
        days = self.usual_days if query.days is None else query.days
        if days not in self.periods:
            raise ReviewPulseError(f"days must be one of {', '.join(map(str, self.periods))}")
        enough = [follower for length, follower in followers.items() if length >= days]
        follower = next((one for one in enough if one.loaded), enough[0])
        return await follower.ask(question, self.periods[days].start(), *arguments)
