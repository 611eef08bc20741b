"""The two counting stages: the ledger, by review id, and the windows, by product or category."""

import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.monitor.ballots import DAY, Ballot
from reviewpulse.monitor.book import Book
from reviewpulse.monitor.ledger import Ledger
from reviewpulse.monitor.windows import Change, Tallies, Windows, state_key, totals_by_subject
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_stream.loop.outbox import Outbox
from reviewpulse_stream.loop.store import TaskState
from reviewpulse_stream.loop.task import Process, Stage
from reviewpulse_stream.stages.context import Context

Item = TypeVar("Item")

_BALLOTS = msgspec.msgpack.Decoder(list[tuple[str, Ballot]])
_CHANGES = msgspec.msgpack.Decoder(list[Change])
_encode = msgspec.json.Encoder().encode

# A short wait joins the records of several upstream batches into one transaction.
_LINGER = 0.25

_CURSOR = b"!cursor"
_SWEEP_SECONDS = 60
_SWEEPS_A_DAY = 1440
_LEAST_SWEEP = 2000

log = logging.getLogger(__name__)


def send_ballots(
    context: Context, cast: list[tuple[Review, Result, Ballot]], outbox: Outbox
) -> None:
    ballots: dict[int, list[tuple[str | None, Ballot]]] = defaultdict(list)
    for _, result, ballot in cast:
        ballots[context.shard(result.id or "")].append((result.id, ballot))
    for shard, items in ballots.items():
        outbox.send_packed(context.cluster.topics.ballots, shard, items)


def counting_stages(context: Context) -> list[Stage]:
    return [ledger_stage(context), windows_stage(context)]


def ledger_stage(context: Context) -> Stage:
    topics, metrics = context.cluster.topics, context.metrics

    def start(state: TaskState, shard: int) -> Process:
        ledger = Ledger(state)
        sweeper = Sweeper(context, ledger, state)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            changes: dict[int, list[Change]] = defaultdict(list)
            for change in ledger.record(_unpack(records, _BALLOTS)):
                changes[context.shard(change.subject)].append(change)
            for target, items in changes.items():
                outbox.send_packed(topics.changes, target, items)
            outbox.count(metrics.outdated, ledger.outdated)
            outbox.count(metrics.too_late, ledger.too_late)
            ledger.outdated = ledger.too_late = 0

        return process

    shards = context.cluster.plan.shards
    return Stage(
        "ledger", topics.ballots, [topics.changes], start, topics.ledger, shards, linger=_LINGER
    )


def windows_stage(context: Context) -> Stage:
    topics, metrics, plan = context.cluster.topics, context.metrics, context.cluster.plan

    def start(state: TaskState, shard: int) -> Process:
        windows = Windows(state, context.calendar().window)
        sweeper = Sweeper(context, windows, state)
        # A key never changes partition, so its last record is always the newest.
        partition = shard % plan.metrics_partitions

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            aggregates = windows.apply(_unpack(records, _CHANGES))
            for aggregate in aggregates:
                outbox.send(topics.metrics, partition, aggregate.key(), _encode(aggregate))
            outbox.count(metrics.aggregates, len(aggregates))
            outbox.count(metrics.too_late, windows.too_late)
            windows.too_late = 0

        return process

    sinks = [topics.metrics]
    return Stage(
        "windows", topics.changes, sinks, start, topics.windows, plan.shards, linger=_LINGER
    )


def recent_categories(context: Context, states: list[TaskState]) -> dict[str, Tallies]:
    """The totals of the windows that reach into the last 24 hours."""
    calendar = context.calendar()
    start = state_key("category", "", calendar.now - DAY - calendar.window + 1)
    stop = state_key("category", "", calendar.now + 2 * DAY)
    return totals_by_subject(entry for state in states for entry in state.scan(start, stop))


def _unpack(
    records: list[ConsumerRecord], decoder: "msgspec.msgpack.Decoder[list[Item]]"
) -> Iterator[Item]:
    for record in records:
        try:
            items = decoder.decode(record.value or b"")
        except msgspec.MsgspecError:
            log.warning("Offset %d of %s is not from a worker", record.offset, record.topic)
        else:
            yield from items


class Sweeper:
    """Walks through the state about once a day, a slice at a time, and forgets what has expired."""

    def __init__(self, context: Context, book: Book, state: TaskState) -> None:
        self._context = context
        self._book = book
        self._state = state
        self._due = 0.0

    def sweep_if_due(self) -> None:
        """Call it before a batch's own writes, since it reads only what is committed."""
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _SWEEP_SECONDS
        size = max(_LEAST_SWEEP, self._state.worker_key_count() // _SWEEPS_A_DAY)
        cursor = self._state.get(_CURSOR)
        entries = list(itertools.islice(self._state.scan(cursor or b""), size))
        calendar = self._context.calendar()
        # The extra day is for ballots that were accepted in time and are still on their way.
        kept = (self._context.settings.retention_days + 1) * DAY + calendar.window
        self._book.expire(entries, calendar.now - kept)
        if len(entries) == size:
            self._state[_CURSOR] = entries[-1][0]
        elif cursor:
            del self._state[_CURSOR]
