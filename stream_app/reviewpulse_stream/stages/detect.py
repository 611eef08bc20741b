"""The detect stage: an alert engine for each shard, with the products whose windows are there."""

import itertools
from collections import defaultdict

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.alerts.engine import AlertEngine
from reviewpulse.alerts.messages import Mail, Message
from reviewpulse.alerts.open_alerts import OPEN_ALERTS
from reviewpulse.alerts.subjects import CATEGORIES
from reviewpulse.counting.versions import ReviewChange
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.stage import Process, Stage
from reviewpulse_stream.runtime.store import TaskState
from reviewpulse_stream.stages.handover import Reception
from reviewpulse_stream.stages.upkeep import Sweeper, unpack

MAIL_KEY = b"mail"
"""Marks a record of messages for an engine. The others hold review changes."""
UPDATES_KEY = b"updates"
"""Marks a record of updates for the alerts stage."""

_REVIEW_CHANGES = msgspec.msgpack.Decoder(list[ReviewChange])
_MESSAGES = msgspec.msgpack.Decoder(list[Message])

# A large batch is put in order of time as a whole, and writes each entry only once.
_BATCH_BYTES = 3 << 20


def detect_stage(context: StageContext, serving: Serving) -> Stage:
    topics, shards = context.cluster.topics, context.cluster.layout.shards

    def now() -> int:
        return context.time_policy().now

    def run_engine(state: TaskState, shard: int) -> Process:
        stored = itertools.chain(OPEN_ALERTS.scan(state), CATEGORIES.scan(state))
        false_alerts = context.settings.false_alerts_per_million
        engine = AlertEngine(
            state, stored, false_alerts, lambda: serving.analyzer.taxonomy, engines=shards
        )
        sweeper = Sweeper(context, lambda old, cutoff: engine.expire(old, cutoff, now()), state)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            context.priority.give_way()
            sweeper.sweep_if_due()
            changes = list(unpack([one for one in records if one.key != MAIL_KEY], _REVIEW_CHANGES))
            messages = unpack([one for one in records if one.key == MAIL_KEY], _MESSAGES)
            output = engine.take(changes, messages, now())
            if output.updates:
                outbox.send_packed(topics.alert_updates, 0, output.updates, UPDATES_KEY)
            send_mail(context, outbox, output.mail)
            for other in range(shards) if output.changes else ():
                if other != shard:
                    outbox.send_packed(topics.review_changes, other, output.changes, MAIL_KEY)
            outbox.count(context.metrics.late, engine.late)
            engine.late = 0

        return process

    def start(state: TaskState, shard: int) -> Process:
        if context.cluster.upgrade.review_changes_end:
            return Reception(state, lambda: run_engine(state, shard)).process
        return run_engine(state, shard)

    return Stage(
        name="detect",
        source=topics.review_changes,
        sinks=[topics.alert_updates, topics.review_changes],
        start=start,
        changelog=topics.histories,
        partitions=shards,
        batch_bytes=_BATCH_BYTES,
        # Each batch writes its categories whole, so frequent ones would slow the analysis.
        linger=2,
    )


def send_mail(context: StageContext, outbox: Outbox, mail: Mail) -> None:
    shards: dict[int, list[Message]] = defaultdict(list)
    for name, message in mail:
        shards[context.shard(name)].append(message)
    for shard, messages in shards.items():
        outbox.send_packed(context.cluster.topics.review_changes, shard, messages, MAIL_KEY)
