"""The two counting stages: the ledger, by review id, and the windows, by product or category."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.alerts.messages import by_shard
from reviewpulse.counting.ledger import Ledger
from reviewpulse.counting.versions import ReviewVersion
from reviewpulse.counting.windows import WindowChange, Windows
from reviewpulse.epoch import DAY
from reviewpulse.records.aggregate import Aggregate, Counts
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.stage import Process, Stage
from reviewpulse_stream.runtime.store import TaskState
from reviewpulse_stream.stages.old_excerpts import COPY_KEY, store_excerpt
from reviewpulse_stream.stages.upkeep import Sweeper, unpack

_VERSIONS = msgspec.msgpack.Decoder(list[tuple[str, ReviewVersion]])
_CHANGES = msgspec.msgpack.Decoder(list[WindowChange])
_encode = msgspec.json.Encoder().encode

# A short wait joins the records of several upstream batches into one transaction.
_LINGER = 0.3
_BATCH_BYTES = 2 << 20


def _keyed(records: Iterable[Aggregate | Counts]) -> list[tuple[bytes, bytes]]:
    return [(record.key(), _encode(record)) for record in records]


def ledger_stage(context: StageContext) -> Stage:
    topics, metrics = context.cluster.topics, context.metrics

    def start(state: TaskState, shard: int) -> Process:
        ledger = Ledger(state, context.settings.history_days * DAY)
        sweeper = Sweeper(context, ledger.expire, state)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            changes: dict[int, list[WindowChange]] = defaultdict(list)
            versions = list(unpack([one for one in records if one.key != COPY_KEY], _VERSIONS))
            for review_id, version in versions:
                store_excerpt(review_id, version)
            for change in ledger.record(versions):
                changes[context.shard(change.subject)].append(change)
            for target, moved in by_shard(ledger.take_review_changes(), context.shard).items():
                outbox.send_packed(topics.review_changes, target, moved)
            for review_id, old in unpack(
                [one for one in records if one.key == COPY_KEY], _VERSIONS
            ):
                store_excerpt(review_id, old)
                ledger.pass_on_if_current(review_id, old, context.cluster.upgrade.time)
            outbox.send_all(topics.reviews, shard, ledger.take_stored())
            for target, items in changes.items():
                outbox.send_packed(topics.changes, target, items)
            outbox.count(metrics.outdated, ledger.outdated)
            outbox.count(metrics.too_late, ledger.too_late)
            ledger.outdated = ledger.too_late = 0

        return process

    return Stage(
        name="ledger",
        source=topics.versions,
        sinks=[topics.changes, topics.review_changes, topics.reviews],
        start=start,
        changelog=topics.ledger,
        partitions=context.cluster.layout.shards,
        batch_bytes=_BATCH_BYTES,
        linger=_LINGER,
    )


def windows_stage(context: StageContext) -> Stage:
    topics, metrics, layout = context.cluster.topics, context.metrics, context.cluster.layout

    def start(state: TaskState, shard: int) -> Process:
        windows = Windows(state, context.time_policy().window)
        sweeper = Sweeper(context, windows.expire, state)
        # A key never changes partition, so its last record is always the newest.
        partition = shard % layout.metrics_partitions
        counts_partition = shard % (layout.counts_partitions or layout.shards)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            aggregates, counts = windows.apply(unpack(records, _CHANGES))
            outbox.send_all(topics.metrics, partition, _keyed(aggregates))
            outbox.send_all(topics.counts, counts_partition, _keyed(counts))
            outbox.count(metrics.aggregates, len(aggregates))
            outbox.count(metrics.too_late, windows.too_late)
            windows.too_late = 0

        return process

    return Stage(
        name="windows",
        source=topics.changes,
        sinks=[topics.metrics, topics.counts],
        start=start,
        changelog=topics.windows,
        partitions=layout.shards,
        linger=_LINGER,
    )
