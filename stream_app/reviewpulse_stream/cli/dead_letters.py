"""`dead-letters`: lists the records that the stream refused, and sends them round again."""

import sys
from collections import Counter
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import Progress, counted, printable, say, tally
from reviewpulse_stream.kafka import dead_letters as header
from reviewpulse_stream.kafka.blocking import run_on_kafka

if TYPE_CHECKING:
    from contextlib import AbstractAsyncContextManager

    from aiokafka import ConsumerRecord

    from reviewpulse_stream.kafka.feed import InputMessage
    from reviewpulse_stream.kafka.tail import Tail
    from reviewpulse_stream.settings import Settings


@options.with_settings(broker=options.Broker)
def dead_letters(
    settings: "Settings",
    replay: Annotated[
        bool, typer.Option("--replay", help="Send them to the input topic again.")
    ] = False,
    raw: Annotated[
        bool, typer.Option("--raw", help="Write their original bytes, one a line, unmasked.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Include those that were replayed before.")
    ] = False,
) -> None:
    """List refused records, or replay them after a fix.

    One that is refused again comes back as a new dead letter.
    """
    if raw and (replay or sys.stdout.isatty()):
        raise typer.BadParameter("--raw needs a pipe or a file, and does not go with --replay")
    run_on_kafka(_replay(settings, everything) if replay else _list(settings, everything, raw))


def _open(settings: "Settings") -> "AbstractAsyncContextManager[Tail]":
    """The group's offset marks what was replayed."""
    from reviewpulse_stream.kafka.connection import client_options
    from reviewpulse_stream.kafka.tail import open_tail
    from reviewpulse_stream.kafka.topics import PipelineTopics

    topics = PipelineTopics(settings)
    return open_tail(client_options(settings), topics.dead.name, group=f"{topics.group}.replay")


async def _list(settings: "Settings", everything: bool, raw: bool) -> None:
    causes: Counter[str] = Counter()
    async with _open(settings) as tail:
        if everything:
            await tail.consumer.seek_to_beginning()
        async for records in tail.batches():
            for record in records:
                facts = _facts(record)
                causes[facts.get(header.CAUSE, "unknown")] += 1
                line = (record.value or b"") if raw else _describe(record, facts)
                sys.stdout.buffer.write(line + b"\n")
    sys.stdout.flush()
    say(counted(causes.total(), "dead letter") + (f" ({tally(causes)})" if causes else ""))


async def _replay(settings: "Settings", everything: bool) -> None:
    from aiokafka import TopicPartition

    from reviewpulse_stream.kafka.feed import open_feed

    cut = 0
    async with _open(settings) as tail, open_feed(settings) as feed:
        if everything:
            await tail.consumer.seek_to_beginning()
        with Progress("dead letters") as progress:
            async for records in tail.batches():
                whole = [record for record in records if header.TRUNCATED not in _facts(record)]
                cut += len(records) - len(whole)
                await feed.send(map(_original, whole))
                done = {TopicPartition(r.topic, r.partition): r.offset + 1 for r in records}
                await tail.consumer.commit(done)
                progress.advance(len(records))
    say(f"Replayed {counted(feed.confirmed, 'dead letter')} to {feed.topic}.")
    if cut:
        say(f"error: {cut:,} more had been cut to fit, and must be sent again from their source")
        raise typer.Exit(1)


def _facts(record: "ConsumerRecord") -> dict[str, str]:
    return {name: (value or b"").decode(errors="replace") for name, value in record.headers}


def _arrived(record: "ConsumerRecord") -> int:
    stated = _facts(record).get(header.TIMESTAMP, "")
    return int(stated if stated.isdecimal() else record.timestamp)


def _original(record: "ConsumerRecord") -> "InputMessage":
    from reviewpulse_stream.kafka.feed import InputMessage

    position = dict(record.headers).get(header.POSITION)
    # A record without a key was given its position as one.
    key = None if record.key == position else record.key
    headers = header.schema_headers(record) + ([(header.POSITION, position)] if position else [])
    return InputMessage(record.value, key, _arrived(record), headers)


def _describe(record: "ConsumerRecord", facts: dict[str, str]) -> bytes:
    import msgspec

    from reviewpulse.intake.errors import shortened

    entry = {
        "position": facts.get(header.POSITION),
        "dead_at": datetime.fromtimestamp(record.timestamp // 1000, UTC),
        "cause": facts.get(header.CAUSE),
        "message": facts.get(header.MESSAGE),
        "excerpt": shortened((record.value or b"")[:2_000].decode(errors="replace"), 200),
    }
    if not sys.stdout.isatty():
        return msgspec.json.encode(entry)
    lines = ["{dead_at:%Y-%m-%d %H:%M:%SZ}  {position}  {cause}", "  {message}", "  {excerpt}"]
    text = "\n".join(printable(line.format(**entry)) for line in lines)
    return text.encode(sys.stdout.encoding, errors="replace")
