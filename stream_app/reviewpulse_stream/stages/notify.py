"""The notify stage. It reads the alerts topic as any program could, so nothing waits for it."""

import logging
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.epoch import DAY, MINUTE
from reviewpulse.records.alert import Alert
from reviewpulse_stream.notify.digest import Digests, Reports, Week
from reviewpulse_stream.notify.queue import LONGEST_WAIT, RECEIVERS, AlertQueue, oldest_offset
from reviewpulse_stream.notify.sender import Sender
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.stage import Process, Stage
from reviewpulse_stream.runtime.store import TaskState

_decode = msgspec.json.Decoder(Alert).decode

log = logging.getLogger(__name__)


def notify_stage(context: StageContext, serving: Serving) -> Stage:
    from reviewpulse_stream.notify.channel import open_channels

    cluster, senders = context.cluster, dict[bytes, Sender]()
    for channel in open_channels(context.settings):
        sender = Sender(channel, cluster.layout.id, context.metrics.notifications)
        senders[sender.key] = sender
    digests: Digests | None = None

    def is_wanted(alert: Alert, told: list[bytes]) -> bool:
        return any(key not in told and sender.wants(alert) for key, sender in senders.items())

    def digests_in(folder: Path) -> Digests:
        def build(week: Week, categories: set[str]) -> Reports:
            from reviewpulse_stream.stages.digest import weekly_reports

            taxonomy = serving.analyzer.taxonomy
            return weekly_reports(cluster, taxonomy, zone, folder, week, categories)

        zone = ZoneInfo(context.settings.timezone or "UTC")
        return Digests(list(senders.values()), zone, build)

    def start(state: TaskState, partition: int) -> Process:
        nonlocal digests
        weekly = digests = digests or digests_in(state.store.scratch)
        queue = AlertQueue(state, context.time_policy().now)
        for key, _ in RECEIVERS.scan(state):
            if RECEIVERS.name_in(key) not in senders:
                del state[key]

        def process(records: list[ConsumerRecord], outbox: Outbox) -> None:
            now = context.time_policy().now
            for record in records:
                try:
                    queue.take(_decode(record.value or b""), record.offset, record.timestamp, now)
                except (msgspec.MsgspecError, UnicodeError):
                    log.warning("Offset %d of %s is not an alert", record.offset, record.topic)
            # In a backlog, a later record may say that the alert is handled, or drop a quote.
            is_current = not records or now - records[-1].timestamp < MINUTE
            for sender in senders.values():
                sender.step(state, queue, now, is_current)
            weekly.step(state, now)
            for name in queue.tidy(is_wanted, now):
                log.error("Alert %s was not delivered in %d days", name, LONGEST_WAIT // DAY)

        return process

    return Stage(
        name="notify",
        source=cluster.topics.alerts,
        sinks=[],
        start=start,
        changelog=cluster.topics.deliveries,
        reread_from=oldest_offset,
        partitions=1,
        shows_latency=False,
    )
