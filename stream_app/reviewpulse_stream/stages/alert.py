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


def alerts_stage(context: Context) -> Stage:
    topics, metrics = context.cluster.topics, context.metrics

    def start(state: TaskState, partition: int) -> Process:
        open_cases = state.scan(cases.PREFIX, cases.PREFIX + b"\xff")
        watch = Watch(state, open_cases, context.settings.false_alerts_per_million)
        sweeper = Sweeper(context, lambda *old: watch.expire(*old, context.calendar().now), state)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            sweeper.sweep_if_due()
            for alert in watch.take(unpack(records, _SIGHTINGS), context.calendar().now):
                outbox.send(topics.alerts, 0, alert.key(), _encode(alert))
                if alert.revision == 0 or alert.reason:
                    outbox.count(metrics.alert_events.labels(alert.kind, alert.state))
            outbox.count(metrics.late, watch.late)
            watch.late = 0
            if records:
                metrics.waited("alerts", records[0].timestamp)

        return process

    # A large batch is put in order of time as a whole, and writes each entry only once.
    return Stage("alerts", topics.sightings, [topics.alerts], start, topics.watch, 1, 4 << 20, 1)
