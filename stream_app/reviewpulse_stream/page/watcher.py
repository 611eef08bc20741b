"""Follows what the whole pipeline publishes, and answers the page's questions about alerts."""

import asyncio
from datetime import timedelta

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.handling import new_handling, send_handlings
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.page.alerts import AlertTable
from reviewpulse_stream.page.follower import Reply, Source, TopicFollower
from reviewpulse_stream.page.query import Query
from reviewpulse_stream.page.refusal import Refusal
from reviewpulse_stream.page.reviews import ReviewRoutes
from reviewpulse_stream.page.sessions import EndedSessions
from reviewpulse_stream.page.topics import TopicTable
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.worker import Worker


class Watcher:
    """Holds all that the page shows, and keeps it up to date from `start` to `stop`."""

    def __init__(self, settings: Settings, source: Source, worker: Worker) -> None:
        self._settings, self._source = settings, source
        names = self._names = PipelineTopics(settings)
        self._alert_table, self._topic_table = AlertTable(settings.retention_days), TopicTable()
        self._alerts = TopicFollower(source, names.alerts.name, self._alert_table.take)
        self._topics = TopicFollower(source, names.topics.name, self._topic_table.take)
        self.sessions = EndedSessions(source, names.sessions.name)
        self.reviews = ReviewRoutes(settings, source, worker, self._alert_table)
        self._jobs: list[asyncio.Task[None]] = []

    def start(self) -> None:
        runs = [self._alerts.run, self._topics.run, self.reviews.keeper.run]
        runs += [self.sessions.run] if self._settings.page_token else []
        self._jobs = [asyncio.create_task(run()) for run in runs]

    async def stop(self) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)
        await self.reviews.stop()

    async def catch_up(self) -> None:
        """Returns when the page has all that has been published so far."""
        await asyncio.gather(self._alerts.catch_up(), self.reviews.catch_up())

    async def alerts(self, query: Query) -> Reply:
        arguments = query.product, query.category, query.kind, query.limit, query.offset
        return self._alerts.reply(lambda: self._alert_table.overview(*arguments))

    async def alert(self, query: Query) -> Reply:
        table = self._alert_table
        return self._alerts.reply(
            lambda: {"alert": table.find(query.id), "successor": table.successor(query.id)}
        )

    async def topics(self, query: Query) -> Reply:
        return self._topics.reply(lambda: self._topic_table.leading(query.limit, query.category))

    async def handle(
        self, alert_id: str, action: str, period: timedelta | None, note: str | None
    ) -> Reply:
        """Returns once Kafka has the action. The alert changes when a worker has applied it."""
        handling = new_handling(alert_id, action, period, by="page", note=note)
        alert = self._alert_table.find(alert_id)
        if alert is None or alert.state != "firing":
            raise Refusal(409, "not_open", "This alert is not open.")
        try:
            await send_handlings(self._source.options, self._names, [handling])
        except ReviewPulseError as error:
            raise Refusal(503, "no_kafka", f"Nothing was changed: {error}.") from None
        return {"handling": handling}
