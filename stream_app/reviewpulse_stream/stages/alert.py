"""The alerts stage. It is one task, since it compares products and gathers their shifts."""

import logging
from collections.abc import Iterator
from itertools import chain

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.alerts.engine import AlertEngine
from reviewpulse.alerts.open_alerts import OPEN_ALERTS
from reviewpulse.alerts.subjects import CATEGORIES
from reviewpulse.counting.versions import ReviewChange
from reviewpulse.records.alert import Handling
from reviewpulse_stream.kafka.handling import HANDLING_KEY
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.store import TaskState
from reviewpulse_stream.runtime.task import Process, Stage
from reviewpulse_stream.stages.upkeep import Sweeper, unpack

_REVIEW_CHANGES = msgspec.msgpack.Decoder(list[ReviewChange])
_encode = msgspec.json.Encoder().encode

# A large batch is put in order of time as a whole, and writes each entry only once.
_BATCH_BYTES = 6 << 20
_LINGER, _BUSY_LINGER = 0.5, 4.0
_BUSY = 300
"""Review changes in a batch. Above this, the stage waits longer for the next one."""

log = logging.getLogger(__name__)


def alerts_stage(context: StageContext, serving: Serving) -> Stage:
    topics, metrics = context.cluster.topics, context.metrics

    def now() -> int:
        return context.time_policy().now

    def start(state: TaskState, partition: int) -> Process:
        stored = chain(OPEN_ALERTS.scan(state), CATEGORIES.scan(state))
        false_alerts = context.settings.false_alerts_per_million
        engine = AlertEngine(state, stored, false_alerts, lambda: serving.analyzer.taxonomy)
        sweeper = Sweeper(context, lambda old, cutoff: engine.expire(old, cutoff, now()), state)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            changes = [record for record in records if record.key != HANDLING_KEY]
            review_changes = list(unpack(changes, _REVIEW_CHANGES))
            stage.linger = _BUSY_LINGER if len(review_changes) > _BUSY else _LINGER
            for alert in engine.take(review_changes, now(), _handlings(records)):
                outbox.send(topics.alerts, 0, alert.key(), _encode(alert))
                if alert.revision == 0 or alert.reason:
                    outbox.count(metrics.alert_events.labels(alert.kind, alert.state))
            outbox.count(metrics.late, engine.late)
            engine.late = 0

        return process

    stage = Stage(
        name="alerts",
        source=topics.review_changes,
        sinks=[topics.alerts],
        start=start,
        changelog=topics.alert_state,
        partitions=1,
        batch_bytes=_BATCH_BYTES,
        linger=_LINGER,
    )
    return stage


def _handlings(records: list[ConsumerRecord]) -> Iterator[Handling]:
    for record in records:
        if record.key == HANDLING_KEY:
            try:
                yield msgspec.json.decode(record.value or b"", type=Handling)
            except msgspec.MsgspecError as error:
                log.warning("Offset %d of %s is ignored: %s", record.offset, record.topic, error)
