"""Tells the pipeline what a person has done about an alert.

A worker applies the record and publishes the alert again. So the page, Prometheus and the
notifier all learn of it from the alerts topic.
"""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import cast, get_args

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.alert import Action, Handling
from reviewpulse_stream.kafka.connection import REQUEST_SECONDS, ClientOptions, closing
from reviewpulse_stream.kafka.topics import PipelineTopics

HANDLING_KEY = b"handling"
ACTIONS = (*get_args(Action), "unmute")
LONGEST_MUTE = timedelta(days=366)
_LONGEST = {"alert": 100, "by": 100, "note": 1000}


def new_handling(
    alert: str,
    action: str,
    period: timedelta | None = None,
    *,
    by: str | None = None,
    note: str | None = None,
) -> Handling:
    """The record of an action that is taken now. Only `mute` has a period."""
    if action not in ACTIONS:
        raise ReviewPulseError(f"the action must be one of {', '.join(ACTIONS)}")
    if (action == "mute") != (period is not None):
        raise ReviewPulseError("a mute needs a period, and no other action takes one")
    if period is not None and not timedelta(0) < period <= LONGEST_MUTE:
        raise ReviewPulseError(f"a mute must last more than 0 and up to {LONGEST_MUTE.days} days")
    for name, text in {"alert": alert, "by": by, "note": note}.items():
        if len(text or "") > _LONGEST[name]:
            raise ReviewPulseError(f"{name} is longer than {_LONGEST[name]:,} characters")
    now = datetime.now(UTC)
    until = now + period if period else None
    if action == "unmute":
        # Long past, so that it holds whatever the workers' clocks say.
        action, until = "mute", datetime.fromtimestamp(0, UTC)
    return Handling(
        alert=alert, action=cast(Action, action), timestamp=now, until=until, by=by, note=note
    )


async def send_handlings(
    options: ClientOptions, topics: PipelineTopics, handlings: Sequence[Handling]
) -> None:
    """Returns once Kafka has them. Workers ignore one whose alert is not open."""
    topic = topics.alert_updates.name
    try:
        async with (
            closing(AIOKafkaProducer(acks="all", **options)) as producer,
            asyncio.timeout(2 * REQUEST_SECONDS),
        ):
            await producer.start()
            for handling in handlings:
                value = msgspec.json.encode(handling)
                await producer.send_and_wait(topic, value, HANDLING_KEY, partition=0)
    except (KafkaError, TimeoutError) as error:
        cause = str(error) or f"no answer in {2 * REQUEST_SECONDS} s"
        raise ReviewPulseError(f"cannot write to {topic}: {cause}") from None
