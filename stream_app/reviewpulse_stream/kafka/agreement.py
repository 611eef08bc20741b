"""What all the workers of a pipeline must agree on. It is kept in the layout topic.

The topic's first record is the layout, which never changes. The last one under the key `settings`
holds the agreed settings, so that one worker with a wrong setting cannot spoil the counts.
"""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from aiokafka import AIOKafkaProducer, ConsumerRecord

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.cluster import FORMAT, PipelineLayout, Upgrade
from reviewpulse_stream.kafka.connection import ClientOptions, closing
from reviewpulse_stream.kafka.tail import MissingTopic, open_tail
from reviewpulse_stream.kafka.topics import KafkaTopic
from reviewpulse_stream.settings import Settings

AGREED = ("retention_days", "history_days", "effort", "false_alerts_per_million")
"""The first worker sets these for its pipeline, and `reviewpulse configure` changes them."""

_SETTINGS_KEY = b"settings"


class AgreedSettings(msgspec.Struct, frozen=True):
    """The pipeline's own values of the settings in `AGREED`."""

    values: dict[str, Any] = {}
    longest_retention: int = 0
    """The most days that a worker has ever asked for."""
    upgrade: Upgrade = Upgrade()

    def applied_to(self, own: Settings) -> Settings:
        known = {name: value for name, value in self.values.items() if name in AGREED}
        return msgspec.structs.replace(own, **known)

    def joined_by(self, own: Settings) -> "AgreedSettings":
        """A starting worker gives the values that the pipeline lacks.

        It may also ask for a longer retention than any before it, since that destroys nothing.
        """
        values = {name: getattr(own, name) for name in AGREED} | self.values
        days, longest = own.retention_days, self.longest_retention
        if not longest or (days > longest and days != Settings().retention_days):
            longest = days
            values["retention_days"] = max(days, values["retention_days"])
        return AgreedSettings(values, longest, self.upgrade)

    def differences(self, own: Settings) -> list[str]:
        return [
            f"the pipeline keeps {name}={value}, not {getattr(own, name)}; "
            f"to change it, run `reviewpulse configure {name}={getattr(own, name)}`"
            for name, value in self.values.items()
            if name in AGREED and value != getattr(own, name)
        ]


@dataclass
class Agreement:
    """The contents of a pipeline's layout topic. A pipeline that never ran has no layout."""

    topic: KafkaTopic
    layout: PipelineLayout | None = None
    settings: AgreedSettings = AgreedSettings()  # noqa: RUF009 (it is frozen)

    def take(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            try:
                if self.layout is None:
                    self.layout = msgspec.json.decode(record.value or b"", type=PipelineLayout)
                elif record.key == _SETTINGS_KEY and record.value:
                    self.settings = msgspec.json.decode(record.value, type=AgreedSettings)
            except msgspec.MsgspecError:
                self.layout = None
            if self.layout is None or self.layout.format != FORMAT:
                raise ReviewPulseError(
                    f"{self.topic.name} is not in state format {FORMAT}, "
                    "which this version of ReviewPulse needs"
                )


async def read_agreement(
    options: ClientOptions, topic: KafkaTopic, embedded: bool = False, *, until_agreed: bool = False
) -> Agreement:
    """`until_agreed` waits for settings that have just been written."""
    agreement = Agreement(topic)
    with nullcontext() if until_agreed else suppress(MissingTopic):
        async with open_tail(options, topic.name, embedded=embedded) as tail:
            async for records in tail.batches():
                agreement.take(records)
            while until_agreed and not agreement.settings.values:
                agreement.take(await tail.fetch())
    return agreement


async def write_agreement(
    options: ClientOptions, topic: KafkaTopic, now: float, *entries: PipelineLayout | AgreedSettings
) -> None:
    async with closing(AIOKafkaProducer(acks="all", **options)) as producer:
        await producer.start()
        for entry in entries:
            key = entry.id.encode() if isinstance(entry, PipelineLayout) else _SETTINGS_KEY
            value = msgspec.json.encode(entry)
            await producer.send_and_wait(topic.name, value, key, 0, int(now * 1000))
