"""The alerts stage. It is one task, which joins the alerts of all products and publishes them."""

import logging
from collections.abc import Iterator

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.alerts.open_alerts import AlertUpdate
from reviewpulse.alerts.published import PUBLISHED
from reviewpulse.alerts.publisher import AlertPublisher
from reviewpulse.records.alert import Handling
from reviewpulse_stream.kafka.handling import HANDLING_KEY
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.stage import Process, Stage
from reviewpulse_stream.runtime.store import TaskState
from reviewpulse_stream.stages.detect import UPDATES_KEY, send_mail
from reviewpulse_stream.stages.handover import Handover
from reviewpulse_stream.stages.upkeep import unpack

_UPDATES = msgspec.msgpack.Decoder(list[AlertUpdate])
_encode = msgspec.json.Encoder().encode

log = logging.getLogger(__name__)


def alerts_stage(context: StageContext) -> Stage:
    topics, metrics = context.cluster.topics, context.metrics

    def start(state: TaskState, partition: int) -> Process:
        publisher = AlertPublisher(state, PUBLISHED.scan(state))
        handover = Handover(context, state, publisher.published)

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            handover.step([one for one in records if one.key is None], outbox)
            updates = unpack([one for one in records if one.key == UPDATES_KEY], _UPDATES)
            alerts, mail = publisher.take(updates, _handlings(records), context.time_policy().now)
            send_mail(context, outbox, mail)
            for alert in alerts:
                outbox.send(topics.alerts, 0, alert.key(), _encode(alert))
                if alert.revision == 0 or alert.reason:
                    outbox.count(metrics.alert_events.labels(alert.kind, alert.state))

        return process

    return Stage(
        name="alerts",
        source=topics.alert_updates,
        sinks=[topics.alerts, topics.review_changes],
        start=start,
        changelog=topics.alert_state,
        partitions=1,
        batch_bytes=2 << 20,
        linger=0.25,
    )


def _handlings(records: list[ConsumerRecord]) -> Iterator[Handling]:
    for record in records:
        if record.key == HANDLING_KEY:
            try:
                yield msgspec.json.decode(record.value or b"", type=Handling)
            except msgspec.MsgspecError as error:
                log.warning("Offset %d of %s is ignored: %s", record.offset, record.topic, error)
