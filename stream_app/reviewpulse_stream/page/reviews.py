"""The routes that the store of reviews answers."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Hashable
from contextlib import suppress

from msgspec.structs import replace

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.epoch import DAY
from reviewpulse.reporting import periods
from reviewpulse.reporting.clusters import PREFIX
from reviewpulse.reporting.questions import Questions
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.page import figures, listing, reports
from reviewpulse_stream.page.alerts import AlertTable, evidence
from reviewpulse_stream.page.answers import Answer, Answers, Lane
from reviewpulse_stream.page.budget import Budget
from reviewpulse_stream.page.follower import Reply, Source
from reviewpulse_stream.page.keeper import StoreKeeper
from reviewpulse_stream.page.query import ALL_DAYS, HOUR, Query
from reviewpulse_stream.page.refusal import Refusal
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.worker import Worker

_STORE_SHARE, _ANSWER_SHARE = 0.05, 0.03
_USUAL_DAYS = 7
_PATIENCE_SECONDS = 15
"""A question that takes longer goes on, and its reply says to ask again."""
_GROWTH_STEPS = 60

Parts = Callable[[Questions], tuple[Selection, Selection]]
"""Gives the reviews that a view is about, and the part of them that a number stands for."""


class _Loading(Exception):
    """What a question needs has not been read or worked out yet."""


class ReviewRoutes:
    """Each public method that takes a query answers the route of its name."""

    def __init__(
        self, settings: Settings, source: Source, worker: Worker, alerts: AlertTable
    ) -> None:
        self.usual_days = ALL_DAYS if source.embedded else _USUAL_DAYS
        self._zone, self._worker, self._alerts = settings.timezone, worker, alerts
        self._last_arrival = 0.0
        self._answers = Answers(Budget(_ANSWER_SHARE, worker.is_behind))
        # The demo's broker forgets what is not read at once.
        budget = Budget(_STORE_SHARE, (lambda: False) if source.embedded else worker.is_behind)
        topics, changed = PipelineTopics(settings), self._answers.note_changes
        self.keeper = StoreKeeper(source, topics, worker, budget, changed)

    async def catch_up(self) -> None:
        await self.keeper.catch_up()
        self._answers.forget()

    async def stop(self) -> None:
        await self._answers.stop()
        self.keeper.close()

    async def overview(self, query: Query) -> Reply:
        return await self._of_scope(query, figures.overview)

    async def product(self, query: Query) -> Reply:
        return await self.overview(replace(query, id="", product=(query.id,)))

    async def products(self, query: Query) -> Reply:
        return await self._of_scope(query, figures.worst_products, query.group, lane="ranking")

    async def problems(self, query: Query) -> Reply:
        return await self._of_scope(query, figures.catalogue_counts)

    async def choices(self, query: Query) -> Reply:
        return await self._of_scope(Query(product=query.product), figures.choices)

    async def report(self, query: Query) -> Reply:
        async def answer(query: Query) -> Answer[Reply]:
            return await self._report(query, query.by)

        return await self._reply(query, answer)

    async def reviews(self, query: Query) -> Reply:
        async def answer(query: Query) -> Answer[Reply]:
            parts = await self._parts(query)
            return await self._get(
                ("reviews", query),
                lambda ask: listing.reviews(ask, parts(ask)[1], query),
                lambda reply: [review["id"] for review in reply["reviews"]],
            )

        return await self._reply(query, answer)

    async def sources(self, query: Query) -> Reply:
        async def answer(query: Query) -> Answer[Reply]:
            parts = await self._parts(query)
            return await self._get(
                ("sources", query), lambda ask: figures.sources(ask, *parts(ask))
            )

        return await self._reply(query, answer)

    async def growth(self, query: Query) -> Reply:
        """From three times as long before an alert's start as it has lasted, or from a day."""

        async def answer(query: Query) -> Answer[Reply]:
            whole, part = self._evidence(query.alert or "")
            start, now = whole.since or 0, round(time.time() * 1000)
            end = max(now, start + 1)
            first = start - max(DAY, 3 * (end - start))
            unit = periods.unit_for(first, end, _GROWTH_STEPS)
            edges = periods.edges(first, end, unit, query.timezone())
            return await self._get(
                ("growth", whole, part, edges), lambda ask: figures.growth(ask, whole, part, edges)
            )

        return await self._reply(query, answer)

    async def search(self, query: Query) -> Reply:
        async def answer(query: Query) -> Answer[Reply]:
            among = await self._answers.get("names", self._store, Questions.product_list)
            return await self._get(
                ("search", query, among.version),
                lambda ask: listing.products(ask, among.value, query.selection(ask), query),
            )

        return await self._reply(query, answer)

    async def download(self, query: Query, kind: str) -> bytes:
        """The view as a report or a workbook. It is made afresh, from one moment of the store."""
        query = self._with_defaults(query)
        await self.keeper.visit()
        try:
            if not self.keeper.read_at:
                raise _Loading
            parts, taxonomy = await self._parts(query), self._taxonomy
            content, _ = await self._answers.once(
                self._store,
                lambda ask: reports.download(ask, parts(ask)[1], query, taxonomy, kind),
                lane="report",
            )
        except _Loading:
            raise Refusal(503, "loading", "The reviews are still being read.", 5) from None
        return content

    async def quiet_seconds(self) -> int | None:
        """Since the pipeline last took in a review, if that is known."""
        if not (self.keeper.read_at and self.keeper.store):
            return None
        with suppress(TimeoutError, Refusal):
            asked = self._answers.get("arrived", self.keeper.store, figures.last_arrival)
            if arrived := (await asyncio.wait_for(asked, 1)).value:
                self._last_arrival = arrived / 1000
        return max(0, round(time.time() - self._last_arrival)) if self._last_arrival else None

    @property
    def _store(self) -> ReviewStore:
        if self.keeper.store is None:
            raise _Loading
        return self.keeper.store

    @property
    def _taxonomy(self) -> Taxonomy:
        if self._worker.taxonomy is None:
            raise _Loading
        return self._worker.taxonomy

    def _with_defaults(self, query: Query) -> Query:
        return replace(query, days=query.days or self.usual_days, zone=query.zone or self._zone)

    async def _reply(
        self, query: Query, answer: Callable[[Query], Awaitable[Answer[Reply]]]
    ) -> Reply:
        query, keeper = self._with_defaults(query), self.keeper
        await keeper.visit()
        # Half-read history would give numbers that were never true. The newest day comes first.
        is_one_day = query.days == 1 and not (query.since or query.until or query.alert)
        is_partial = not keeper.read_at and keeper.has_newest and is_one_day
        loading = {"loading": True, "progress": round(keeper.progress, 2), "error": keeper.error}
        if not (keeper.is_current or is_partial):
            return loading
        try:
            found = await asyncio.wait_for(answer(query), _PATIENCE_SECONDS)
        except (_Loading, TimeoutError):
            return loading
        is_fresh = found.version == self._answers.version
        as_of = min(keeper.read_at or time.time(), time.time() if is_fresh else found.made_at)
        return (
            keeper.state(as_of) | found.value | ({"partial": keeper.progress} if is_partial else {})
        )

    async def _get(
        self,
        key: Hashable,
        question: Callable[[Questions], Reply],
        quoted: Callable[[Reply], Collection[str]] = lambda _: (),
        *,
        lane: Lane = "quick",
    ) -> Answer[Reply]:
        key = key, round(time.time() * 1000) // HOUR  # Periods move on by the hour.
        return await self._answers.get(key, self._store, question, quoted, lane=lane)

    async def _of_scope(
        self,
        query: Query,
        question: Callable[..., Reply],
        *arguments: Hashable,
        lane: Lane = "quick",
    ) -> Reply:
        async def answer(query: Query) -> Answer[Reply]:
            return await self._get(
                (question, query.scope(), arguments),
                lambda ask: question(ask.about(query.product), query.selection(ask), *arguments),
                lane=lane,
            )

        return await self._reply(query, answer)

    async def _report(self, query: Query, by: str | None) -> Answer[Reply]:
        scope, taxonomy = query.scope(), self._taxonomy
        return await self._get(
            ("report", scope, by, taxonomy.digest),
            lambda ask: {"report": reports.build(ask, scope.selection(ask), scope, taxonomy, by)},
            lambda reply: reports.quoted(reply["report"]),
            lane="quick" if scope.product else "report",
        )

    def _evidence(self, alert_id: str) -> tuple[Selection, Selection]:
        if (alert := self._alerts.find(alert_id)) is None:
            raise Refusal(
                404, "no_alert", "This pipeline has no such alert, or no longer keeps it."
            )
        return evidence(alert)

    async def _parts(self, query: Query) -> Parts:
        if query.alert:
            whole, part = self._evidence(query.alert)
            return lambda ask: (whole, query.within(ask, whole if query.only == "all" else part))
        if not (query.problem or "").startswith(PREFIX):
            return lambda ask: (whole := query.selection(ask), query.narrow(ask, whole))
        report = (await self._report(query, None)).value["report"]
        if report is None or query.problem not in report.selections:
            raise Refusal(404, "regrouped", "New reviews have regrouped these complaints.")
        return lambda ask: (report.behind(), query.narrow(ask, report.behind(query.problem)))
