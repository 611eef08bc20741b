"""The two counting stages: the ledger, by review id, and the windows, by product or category."""

from collections import defaultdict

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.monitor.ballots import Ballot
from reviewpulse.monitor.ledger import Ledger
from reviewpulse.monitor.windows import Change, Windows
from reviewpulse_stream.loop.outbox import Outbox
from reviewpulse_stream.loop.store import TaskState
from reviewpulse_stream.loop.task import Process, Stage
from reviewpulse_stream.stages.context import Context
from reviewpulse_stream.stages.upkeep import Sweeper, unpack

_BALLOTS = msgspec.msgpack.Decoder(list[tuple[str, Ballot]])
_CHANGES = msgspec.msgpack.Decoder(list[Change])
_encode = msgspec.json.Encoder().encode

# A short wait joins the records of several upstream batches into one transaction.
_LINGER = 0.25
_BATCH_BYTES = 2 << 20


def ledger_stage(context: Context) -> Stage:
    topics, metrics = context.cluster.topics, context.metrics

    def start(state: TaskState, shard: int) -> Process:
        ledger = Ledger(state)
        sweeper = Sweeper(context, ledger.expire, state)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            changes: dict[int, list[Change]] = defaultdict(list)
            for change in ledger.record(unpack(records, _BALLOTS)):
                changes[context.shard(change.subject)].append(change)
            if sightings := ledger.take_sightings():
                outbox.send_packed(topics.sightings, 0, sightings)
            for target, items in changes.items():
                outbox.send_packed(topics.changes, target, items)
            outbox.count(metrics.outdated, ledger.outdated)
            outbox.count(metrics.too_late, ledger.too_late)
            ledger.outdated = ledger.too_late = 0
            if records:
                metrics.waited("ledger", records[0].timestamp)

        return process

    shards, sinks = context.cluster.plan.shards, [topics.changes, topics.sightings]
    return Stage(
        "ledger", topics.ballots, sinks, start, topics.ledger, shards, _BATCH_BYTES, _LINGER
    )


def windows_stage(context: Context) -> Stage:
    topics, metrics, plan = context.cluster.topics, context.metrics, context.cluster.plan

    def start(state: TaskState, shard: int) -> Process:
        windows = Windows(state, context.calendar().window)
        sweeper = Sweeper(context, windows.expire, state)
        # A key never changes partition, so its last record is always the newest.
        partition = shard % plan.metrics_partitions

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            aggregates = windows.apply(unpack(records, _CHANGES))
            for aggregate in aggregates:
                outbox.send(topics.metrics, partition, aggregate.key(), _encode(aggregate))
            outbox.count(metrics.aggregates, len(aggregates))
            outbox.count(metrics.too_late, windows.too_late)
            windows.too_late = 0
            if records:
                metrics.waited("windows", records[0].timestamp)

        return process

    sinks = [topics.metrics]
    return Stage(
        "windows", topics.changes, sinks, start, topics.windows, plan.shards, linger=_LINGER
    )
