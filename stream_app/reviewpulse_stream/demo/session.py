"""The demo from start to finish, and what it tells the person watching."""

import asyncio
import heapq
import signal
import socket
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from rich.console import Console
from rich.text import Text

import reviewpulse
from reviewpulse.privacy import mask
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_stream.app import running
from reviewpulse_stream.cli.output import Progress, counted, say
from reviewpulse_stream.cli.reading import batched
from reviewpulse_stream.cli.summary import show_summary
from reviewpulse_stream.cli.view import highlighted, show_results
from reviewpulse_stream.demo.broker import embedded_broker
from reviewpulse_stream.demo.replay import Replay, moved_to, open_replay
from reviewpulse_stream.layout import Topics
from reviewpulse_stream.page.overview import Row
from reviewpulse_stream.settings import Settings

SAMPLE = Path(__file__).with_name("sample.jsonl")

_LIVE_STEPS = 24
_LIVE_PAUSE_SECONDS = 0.5
_EXAMPLES = 2
_QUOTES = 3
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
    analyzer = reviewpulse.Analyzer.load(settings.model, settings.taxonomy)
    with tempfile.TemporaryDirectory() as folder, embedded_broker(Topics(settings)) as broker:
        settings = msgspec.structs.replace(settings, broker=broker, state_dir=Path(folder))
        async with (
            running(settings, embedded=True, analyzer=analyzer) as app,
            open_replay(settings) as replay,
        ):
            page = f"http://{settings.host}:{app.conf.web_port}/"
            if not once:
                say(f"Replaying {counted(len(reviews), 'review')}. Watch them arrive at {page}")
            await _replay(replay, reviews, live=not once)
            _report(replay)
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


async def _replay(replay: Replay, reviews: list[Review], live: bool) -> None:
    size = min(1_000, len(reviews) // _LIVE_STEPS + 1) if live else 1_000
    with Progress("reviews", len(reviews)) as progress:
        for batch in batched(reviews, size):
            pause = _LIVE_PAUSE_SECONDS if live else 0
            await asyncio.gather(replay.send(batch), asyncio.sleep(pause))
            progress.advance(len(batch))
        await replay.settle()


def _report(replay: Replay) -> None:
    console = Console(highlight=False)
    published = f"{counted(replay.results, 'result')} and "
    published += counted(len(replay.aggregates), "aggregate")
    refused = f", and {counted(replay.refused, 'dead letter')}" if replay.refused else ""
    console.print(f"\nThe worker published {published}{refused}.\n")

    quotable = [
        (msgspec.structs.replace(review, text=mask(review.text)), result)
        for review, result in replay.latest.values()
        if len(review.text) <= _SHORT_TEXT
    ]
    if examples := _mixed_reviews(quotable):
        console.print(Text("One review can praise one aspect and fault another", "bold"))
        show_results(console, examples)
    for row in show_summary(console, replay.aggregates.values())[:1]:
        for review, result in _complaints(quotable, row):
            console.print(Text("  > ", "dim") + highlighted(review.text, result.mentions))
    console.print()


def _mixed_reviews(pairs: list[_Pair]) -> list[_Pair]:
    """Those that the engine is surest of."""
    mixed = [
        (review, result)
        for review, result in pairs
        if {"positive", "negative"} <= {mention.polarity for mention in result.mentions}
        and len({mention.group for mention in result.mentions}) == len(result.mentions)
    ]
    return heapq.nlargest(_EXAMPLES, mixed, lambda p: min(m.confidence for m in p[1].mentions))


def _complaints(pairs: list[_Pair], row: Row) -> list[_Pair]:
    """The strongest of those behind a rise."""

    def strength(pair: _Pair) -> float:
        return -sum(m.intensity * m.confidence for m in pair[1].mentions if m.group == row.group)

    behind = [
        (review, result)
        for review, result in pairs
        if review.product_id == row.product_id
        and (row.rise and review.timestamp and review.timestamp >= row.rise.since)
    ]
    return [pair for pair in heapq.nlargest(_QUOTES, behind, strength) if strength(pair) > 0]
