"""Readies a cluster for a pipeline, and changes the settings of one that exists."""

import asyncio
import logging
import uuid
from typing import Any

import msgspec
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import for_code

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.agreement import AgreedSettings, read_agreement, write_agreement
from reviewpulse_stream.kafka.clock import BrokerClock
from reviewpulse_stream.kafka.cluster import FORMAT, Cluster, PipelineLayout, Upgrade, size_limits
from reviewpulse_stream.kafka.connection import ClientOptions, connect
from reviewpulse_stream.kafka.tail import open_tail
from reviewpulse_stream.kafka.topic_setup import create_missing, mend
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings

log = logging.getLogger(__name__)


async def prepare(
    own: Settings, options: ClientOptions, embedded: bool = False
) -> tuple[Cluster, Settings]:
    """Returns the cluster, and the worker's own settings with the agreed ones in their place."""
    layout_topic, clock = PipelineTopics(own).layout, BrokerClock()
    found = await read_agreement(options, layout_topic, embedded)
    if found.layout:
        check_window(found.layout, own)
        # A topic that a new release adds needs a partition for each shard.
        own = msgspec.structs.replace(own, partitions=max(own.partitions, found.layout.shards))
    agreed = found.settings.joined_by(own)
    topics, limits = PipelineTopics(agreed.applied_to(own)), {}
    async with connect(options) as admin:
        if not embedded:
            await create_missing(admin, topics.all(), own.replication)
        counts = await _partition_counts(admin, topics)
        if not embedded:
            before = PipelineTopics(found.settings.applied_to(own))
            configs = await mend(admin, topics.written(), before.written())
            limits = size_limits(configs)
            for leak in filter(None, (config.leak() for config in configs)):
                log.warning("%s", _sentence(leak))
            await clock.set(options, topics.positions)

    sharded = [topics.versions, topics.ledger, topics.changes, topics.windows, topics.reviews]
    sharded += [topics.review_changes, topics.histories]
    shards = min(counts[topic.name] for topic in sharded)
    outputs = counts[topics.metrics.name], counts[topics.counts.name]
    proposal = PipelineLayout(FORMAT, uuid.uuid4().hex, own.window_minutes, shards, *outputs)
    if found.layout and not found.settings.values:
        async with open_tail(options, topics.alert_updates.name) as tail:
            agreed = msgspec.structs.replace(
                agreed, upgrade=Upgrade(int(clock() * 1000), max(tail.ends.values()))
            )
    if agreed != found.settings:
        entries = [agreed] if found.layout else [proposal, agreed]
        await write_agreement(options, layout_topic, clock(), *entries)
        # The first layout in the topic holds, even if several workers start at once.
        found = await read_agreement(options, layout_topic, embedded, until_agreed=True)
    layout = found.layout or proposal
    check_window(layout, own)
    needed = {topic.name: layout.shards for topic in sharded}
    needed[topics.metrics.name] = layout.metrics_partitions
    needed[topics.counts.name] = layout.counts_partitions or layout.shards
    if short := [f"{least} in {name}" for name, least in needed.items() if counts[name] < least]:
        raise ReviewPulseError(f"the pipeline needs more partitions: {', '.join(short)}")
    for difference in found.settings.differences(own):
        log.warning("%s", _sentence(difference))
    cluster = Cluster(options, topics, embedded, limits, layout, clock, agreed.upgrade)
    return cluster, found.settings.applied_to(own)


def check_window(layout: PipelineLayout, own: Settings) -> None:
    if layout.window_minutes != own.window_minutes:
        raise ReviewPulseError(
            f"the pipeline {own.pipeline} counts in windows of {layout.window_minutes} "
            "minutes; for another window_minutes, start a pipeline with another name"
        )


async def configure(
    own: Settings, options: ClientOptions, changes: dict[str, Any]
) -> AgreedSettings:
    """Change agreed settings, and the retention of the topics that follows from them."""
    layout_topic = PipelineTopics(own).layout
    found = (await read_agreement(options, layout_topic)).settings
    if not found.values:
        raise ReviewPulseError(
            f"the pipeline {own.pipeline} has no settings yet; its first worker will set them"
        )
    agreed = msgspec.structs.replace(found, values=found.values | changes)
    if agreed != found:
        before, after = (PipelineTopics(each.applied_to(own)) for each in (found, agreed))
        async with connect(options) as admin:
            await mend(admin, after.written(), before.written())
        await (clock := BrokerClock()).set(options, after.positions)
        await write_agreement(options, layout_topic, clock(), agreed)
    return agreed


async def _partition_counts(admin: AIOKafkaAdminClient, topics: PipelineTopics) -> dict[str, int]:
    """Waits for new topics to reach the brokers."""
    while True:
        found = await admin.describe_topics([topic.name for topic in topics.all()])
        for entry in found:
            error = for_code(entry["error_code"])
            if entry["error_code"] and not error.retriable:
                raise ReviewPulseError(f"cannot use the topic {entry['topic']}: {error.message}")
        if all(entry["partitions"] for entry in found):
            return {entry["topic"]: len(entry["partitions"]) for entry in found}
        await asyncio.sleep(0.1)


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]
