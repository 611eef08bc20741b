"""The demo from start to finish, and what it tells the person watching."""

import asyncio
import signal
import socket
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

import reviewpulse
from reviewpulse.privacy import mask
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
_SHORT_TEXT = 120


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
        port=_free_port(0 if once else given.port) if any_port else given.port,
    )
    reviews = moved_to(datetime.now(UTC), reviews, timedelta(minutes=settings.window_minutes))
    say("Starting an embedded broker and a worker. The first run also compiles the engine.")
    analyzer = reviewpulse.Analyzer.load(settings.model, settings.taxonomy)
    with tempfile.TemporaryDirectory() as folder, embedded_broker(Topics(settings)) as broker:
        settings = msgspec.structs.replace(settings, broker=broker, state_dir=Path(folder))
        async with (
            running(settings, embedded=True, analyzer=analyzer),
            open_replay(settings) as replay,
        ):
            page = f"http://{settings.host}:{settings.port}/"
            if not once:
                say(f"Replaying {counted(len(reviews), 'review')}. Watch them arrive at {page}")
            await _replay(replay, reviews, live=not once)
            _report(replay)
            if not once:
                say(f"The live page is at {page} until you press Ctrl-C.")
                with suppress(asyncio.CancelledError):
                    await asyncio.Event().wait()


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not wanted:
            raise
        return _free_port(0)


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

    pairs = sorted(replay.latest.values(), key=lambda pair: (pair[0].timestamp, pair[0].id))
    replay.latest = {review.id: (_masked(review), result) for review, result in pairs}
    mixed = [
        (review, result)
        for review, result in replay.latest.values()
        if len(review.text) <= _SHORT_TEXT
        and {"positive", "negative"} <= {mention.polarity for mention in result.mentions}
    ]
    if mixed:
        console.print(Text("One review can praise one aspect and fault another", "bold"))
        show_results(console, mixed[:_EXAMPLES])
    for row in show_summary(console, replay.aggregates.values())[:1]:
        for quote in _quotes(replay, row):
            console.print(Padding(quote, (0, 0, 0, 4), expand=False))
    console.print()


def _masked(review: Review) -> Review:
    return msgspec.structs.replace(review, text=mask(review.text))


def _quotes(replay: Replay, row: Row) -> list[Text]:
    """The surest short complaints behind a rise."""
    found = [
        (max(sureness), review, result)
        for review, result in replay.latest.values()
        if review.product_id == row.product_id
        and len(review.text) <= _SHORT_TEXT
        and row.rise
        and review.timestamp
        and review.timestamp >= row.rise.since
        and (
            sureness := [
                -mention.intensity * mention.confidence
                for mention in result.mentions
                if mention.group == row.group and mention.polarity == "negative"
            ]
        )
    ]
    found.sort(key=lambda entry: -entry[0])
    return [highlighted(review.text, result.mentions) for _, review, result in found[:_QUOTES]]
