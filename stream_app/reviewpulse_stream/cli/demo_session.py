"""The demo from start to finish, and what it tells the person watching."""

import asyncio
import heapq
import signal
import socket
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from rich.console import Console
from rich.text import Text

from reviewpulse.privacy import mask
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_stream.app import own_app
from reviewpulse_stream.cli.output import Progress, counted, say
from reviewpulse_stream.cli.reading import BATCH_SIZE, batched
from reviewpulse_stream.cli.report_view import show_problems
from reviewpulse_stream.cli.summary import show_alerts, show_rankings
from reviewpulse_stream.cli.view import show_results
from reviewpulse_stream.demo.broker import embedded_broker
from reviewpulse_stream.demo.replay import moved_to, open_replay
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.page.follower import Reply, Source
from reviewpulse_stream.page.query import MAX_LIMIT, Query
from reviewpulse_stream.page.watcher import Watcher
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.worker import Worker

_LIVE_STEPS = 24
_LIVE_PAUSE_SECONDS = 0.5
_EXAMPLES = 2
_PROBLEMS = 5
_EXAMPLES_FROM = 400
_SHORT_TEXT = 200

_Pair = tuple[Review, Result]


async def run_demo(reviews: list[Review], given: Settings, *, once: bool, any_port: bool) -> None:
    if task := asyncio.current_task():
        # Stopping in order removes the temporary state.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    # Built afresh, so that no setting can point the demo at a real cluster or its state.
    settings = Settings(
        model=given.model,
        taxonomy=given.taxonomy,
        window_minutes=given.window_minutes,
        retention_days=36_500,
        max_record_bytes=max(given.max_record_bytes, Settings().max_record_bytes),
        port=0 if any_port and (once or _is_taken(given.port)) else given.port,
    )
    reviews = moved_to(datetime.now(UTC), reviews, timedelta(minutes=settings.window_minutes))
    say("Starting an embedded broker and a worker. The first run also compiles the engine.")
    analyzer = settings.load_analyzer()
    with (
        tempfile.TemporaryDirectory() as folder,
        embedded_broker(PipelineTopics(settings)) as broker,
    ):
        settings = msgspec.structs.replace(settings, broker=broker, state_dir=Path(folder))
        options = client_options(settings)
        worker = Worker(settings, options, analyzer, embedded=True)
        watcher = Watcher(settings, Source(options, embedded=True), worker)
        async with (
            own_app(settings, worker, watcher) as app,
            open_replay(settings, worker, watcher) as replay,
        ):
            page = f"http://{settings.host}:{app.conf.web_port}/"
            if not once:
                say(f"Replaying {counted(len(reviews), 'review')}. Watch them arrive at {page}")
            size = BATCH_SIZE if once else min(BATCH_SIZE, len(reviews) // _LIVE_STEPS + 1)
            with Progress("reviews", len(reviews)) as progress:
                pause = _LIVE_PAUSE_SECONDS if size < BATCH_SIZE else 0
                await replay.play(batched(reviews, size), pause, progress.advance)
            await _report(reviews, worker, watcher)
            if not once:
                say(f"The live page is at {page} until you press Ctrl-C.")
                with suppress(asyncio.CancelledError):
                    await asyncio.Event().wait()


def _is_taken(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return True
    return False


async def _report(reviews: list[Review], worker: Worker, watcher: Watcher) -> None:
    """The figures and alerts are read back from the broker, as the page shows them."""
    console = Console(highlight=False)
    (counter,) = worker.context.metrics.results.collect()
    results = int(counter.samples[0].value)
    refused = len(reviews) - results
    dead = f" and {counted(refused, 'dead letter')}" if refused else ""
    console.print(f"\nThe worker published {counted(results, 'result')}{dead}.\n")

    versions = Counter(review.id for review in reviews)
    quotable = [
        msgspec.structs.replace(review, text=mask(review.text))
        for review in reviews[:_EXAMPLES_FROM]
        if len(review.text) <= _SHORT_TEXT and versions[review.id] == 1
    ]
    analysed = await worker.with_analyzer(lambda analyzer: analyzer.analyze(quotable))
    if examples := _mixed_reviews(zip(quotable, analysed, strict=True)):
        console.print(Text("One review can praise one aspect and fault another", "bold"))
        show_results(console, examples)

    query = Query(limit=MAX_LIMIT)
    store = watcher.reviews
    aspects, products = [await _settled(route, query) for route in (store.overview, store.products)]
    show_rankings(console, aspects["aspects"], products["products"])
    show_alerts(console, (await watcher.alerts(query))["alerts"])
    if report := (await _settled(store.report, query))["report"]:
        show_problems(console, report, _PROBLEMS)


async def _settled(route: Callable[[Query], Awaitable[Reply]], query: Query) -> Reply:
    while (reply := await route(query))["loading"]:  # noqa: ASYNC110 (a route sets no event)
        await asyncio.sleep(0.1)
    return reply


def _mixed_reviews(pairs: Iterable[_Pair]) -> list[_Pair]:
    """Those that the engine is surest of."""
    mixed = [
        (review, result)
        for review, result in pairs
        if {"positive", "negative"} <= {mention.polarity for mention in result.mentions}
        and len({mention.group for mention in result.mentions}) == len(result.mentions)
    ]
    return heapq.nlargest(_EXAMPLES, mixed, lambda p: min(m.confidence for m in p[1].mentions))
