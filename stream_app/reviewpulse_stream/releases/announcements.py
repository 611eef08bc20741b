"""The topic that names the active bundle: how it is read, and changed by one writer at a time."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from aiokafka import AIOKafkaProducer, ConsumerRecord
from aiokafka.errors import InvalidProducerEpoch, InvalidTxnState, ProducerFenced

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.model import Change, Model, Release
from reviewpulse_stream.kafka.connection import REQUEST_SECONDS, client_options, closing, connect
from reviewpulse_stream.kafka.tail import MissingTopic, open_tail
from reviewpulse_stream.kafka.topic_setup import create_missing, mend
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings

KEY = b"active"
MAX_HISTORY = 200
OWN = Release(version=None, place=None, digest=None)
"""No published bundle: each worker serves its `model` setting, or the starter."""


class Announcement(NamedTuple):
    """The active bundle, as the models topic names it. The default is that of an empty topic."""

    model: Model = Model(schema=1, version=None, place=None, digest=None)
    """The last record that can be read."""
    unreadable: bool = False
    """A later one has the key, so compaction will leave only that."""

    @property
    def release(self) -> Release:
        return Release(version=self.model.version, place=self.model.place, digest=self.model.digest)

    def after(self, records: Iterable[ConsumerRecord]) -> "Announcement":
        model, unreadable = self
        for record in records:
            if record.key == KEY and record.partition == 0:
                try:
                    model, unreadable = msgspec.json.decode(record.value or b"", type=Model), False
                except (ValueError, RecursionError):
                    unreadable = True
        return Announcement(model, unreadable)

    def published(self, release: Release, store: str, forced: bool) -> Model:
        change = Change(action="publish", release=release, timestamp=_now(), forced=forced)
        return self._changed(change, self._left_behind(release), store)

    def rolled_back(self, version: str | None = None) -> Model:
        """To the bundle before, or to any version in the history."""
        previous, past = self.model.previous, [change.release for change in self.model.history]
        if version:
            target = next((each for each in [*previous, *past] if each.version == version), None)
            if target is None:
                raise ReviewPulseError(f"{version} was never published; see `reviewpulse history`")
        elif self.unreadable:
            target = self.release
        elif self.release == OWN:
            raise ReviewPulseError("there is nothing to roll back: no published bundle is active")
        else:
            target = previous[0] if previous else OWN

        if target != self.release and target in previous:
            previous = previous[previous.index(target) + 1 :]
        else:
            previous = [] if target == OWN else self._left_behind(target)
        change = Change(action="rollback", release=target, timestamp=_now())
        return self._changed(change, previous, self.model.store)

    def _left_behind(self, release: Release) -> list[Release]:
        """Where rollbacks lead once `release` is active."""
        if self.release in (release, OWN):
            return self.model.previous
        return [self.release, *self.model.previous]

    def _changed(self, change: Change, previous: list[Release], store: str | None) -> Model:
        return Model(
            schema=1,
            **msgspec.structs.asdict(change.release),
            store=store,
            previous=previous[:MAX_HISTORY],
            history=[change, *self.model.history][:MAX_HISTORY],
        )


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


async def read_announced(settings: Settings) -> Announcement:
    options, topic, announced = (
        client_options(settings),
        PipelineTopics(settings).models.name,
        Announcement(),
    )
    with suppress(MissingTopic):
        async with open_tail(options, topic) as tail:
            async for records in tail.batches():
                announced = announced.after(records)
    return announced


async def announce(settings: Settings, seen: Announcement, model: Model) -> None:
    """Write the next record, unless the topic has changed since it was `seen`."""
    options, topics = client_options(settings), PipelineTopics(settings)
    topic, value = topics.models.name, msgspec.json.encode(model)
    overtaken = ReviewPulseError(
        "another publish or rollback came first, so this one changed nothing; "
        "see `reviewpulse history`, and run it again if it is still wanted"
    )
    producer = AIOKafkaProducer(
        transactional_id=f"{topics.group}.{topic}",
        transaction_timeout_ms=REQUEST_SECONDS * 1000,
        **options,
    )
    try:
        async with asyncio.timeout(4 * REQUEST_SECONDS), closing(producer):
            await _prepare_topic(settings, topics)
            # This fences any other writer, so no record can come between the read and the write.
            await producer.start()
            if await read_announced(settings) != seen:
                raise overtaken
            await producer.begin_transaction()
            await producer.send_and_wait(topic, value, KEY, partition=0)
            await producer.commit_transaction()
            # Readers see it a moment after the commit, and the next command may be one of them.
            while await read_announced(settings) == seen:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    except (ProducerFenced, InvalidProducerEpoch, InvalidTxnState):
        raise overtaken from None
    except TimeoutError:
        raise ReviewPulseError(
            "Kafka stopped answering; `reviewpulse history` shows whether the change was made"
        ) from None


async def _prepare_topic(settings: Settings, topics: PipelineTopics) -> None:
    async with connect(client_options(settings)) as admin:
        await create_missing(admin, [topics.models], settings.replication)
        await mend(admin, [topics.models])
