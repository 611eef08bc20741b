"""The alerts stage. It is one task, since it compares products and gathers their shifts."""

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.monitor import cases
from reviewpulse.monitor.ballots import Sighting
from reviewpulse.monitor.watch import Watch
from reviewpulse_stream.loop.outbox import Outbox
from reviewpulse_stream.loop.store import TaskState
from reviewpulse_stream.loop.task import Process, Stage
from reviewpulse_stream.stages.context import Context
from reviewpulse_stream.stages.upkeep import Sweeper, unpack

_SIGHTINGS = msgspec.msgpack.Decoder(list[Sighting])
_encode = msgspec.json.Encoder().encode

# A large batch is put in order of time as a whole, and writes each entry only once.
_BATCH_BYTES = 6 << 20
_LINGER, _BUSY_LINGER = 0.5, 4.0
_BUSY = 300
"""Sightings in a batch. Above this, the stage waits longer for the next one."""


def alerts_stage(context: Context) -> Stage:
    topics, metrics = context.cluster.topics, context.metrics

    def now() -> int:
        return context.calendar().now

    def start(state: TaskState, partition: int) -> Process:
        open_cases = state.scan(cases.PREFIX, cases.PREFIX + b"\xff")
        watch = Watch(state, open_cases, context.settings.false_alerts_per_million)
        sweeper = Sweeper(context, lambda old, cutoff: watch.expire(old, cutoff, now()), state)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            sightings = list(unpack(records, _SIGHTINGS))
            stage.linger = _BUSY_LINGER if len(sightings) > _BUSY else _LINGER
            for alert in watch.take(sightings, now()):
                outbox.send(topics.alerts, 0, alert.key(), _encode(alert))
                if alert.revision == 0 or alert.reason:
                    outbox.count(metrics.alert_events.labels(alert.kind, alert.state))
            outbox.count(metrics.late, watch.late)
            watch.late = 0
            if records:
                metrics.waited("alerts", records[0].timestamp)

        return process

    sinks = [topics.alerts]
    stage = Stage("alerts", topics.sightings, sinks, start, topics.watch, 1, _BATCH_BYTES, _LINGER)
    return stage
