"""Creates topics and mends their settings, asking for no more than the cluster allows.

A setting that someone chose for a topic is never changed. If it would lose data, it is refused.
"""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    InvalidConfigurationError,
    InvalidRequestError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from reviewpulse.epoch import DAY
from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.kafka.requests import alter_topic
from reviewpulse_stream.kafka.topics import ERASURE_DAYS, KafkaTopic

Config = dict[str, str]

_POLICY, _RETENTION = "cleanup.policy", "retention.ms"
_SMALLER_RECORDS = 8 << 20, 2 << 20
_BAD_SETTINGS = [
    e.errno for e in (InvalidConfigurationError, InvalidRequestError, PolicyViolationError)
]
_SET_ON_TOPIC = 1
"""The source of a setting that is not the cluster's default."""

log = logging.getLogger(__name__)


@dataclass
class TopicSettings:
    """The settings that a topic has now."""

    topic: KafkaTopic
    values: Config
    chosen: set[str]
    """The names of those that were set on the topic itself."""

    def fault(self) -> str | None:
        """Why the pipeline would lose data with these settings, if it would."""
        topic, policy = self.topic, self.values[_POLICY]
        if topic.policy is None:
            return None
        compacted = "compact" in policy
        if topic.internal and compacted == topic.is_queue:
            return f"the topic {topic.name} has {_POLICY}={policy}; set it to {topic.policy}"
        if topic.is_queue or self._lifetime() >= topic.least_ms:
            return None
        wanted = (f"{k}={v}" for k, v in topic.config.items() if k.startswith(("clean", "retent")))
        return (
            f"the topic {topic.name} has {_POLICY}={policy}, and would delete records that are "
            f"still needed; set {' '.join(wanted)}"
        )

    def leak(self) -> str | None:
        """Why deleted text would outlast its deadline here, if it would."""
        roll = self._time("segment.ms")
        if self.topic.is_queue:
            longest = roll
        elif self.topic.policy:
            lag = self._time("max.compaction.lag.ms")
            longest = max(lag, min(roll, lag) + self._time("min.compaction.lag.ms"))
        else:
            longest = roll + (
                self._time(_RETENTION) if "delete" in self.values[_POLICY] else math.inf
            )
        if not self.topic.text or longest < ERASURE_DAYS * DAY:
            return None
        wanted = (f"{k}={v}" for k, v in self.topic.config.items() if k.endswith(".ms"))
        return (
            f"the topic {self.topic.name} can keep a deleted review's text for over "
            f"{ERASURE_DAYS} days; set {' '.join(wanted)}"
        )

    def changes(self, before: Config) -> Config:
        """What to set. `before` is what the pipeline wanted until its settings last changed."""
        return {
            name: value
            for name, value in self.topic.config.items()
            if name in self.values
            and self.values[name] != value
            and (self.values[name] == before.get(name) or self._is_default(name))
        }

    def after(self, changes: Config) -> "TopicSettings":
        return TopicSettings(self.topic, self.values | changes, self.chosen | changes.keys())

    def _is_default(self, name: str) -> bool:
        """Whether the value is the cluster's default or that of release 0.2.0."""
        if name == _RETENTION and name not in self.chosen:
            # On a cluster that keeps records for longer than Kafka's week, someone relies on it.
            return self._time(name) <= max(7 * DAY, int(self.topic.config[name]))
        if (
            name == _POLICY
            and self.values[name] == "compact"
            and self.topic.name.endswith(".metrics")
        ):
            return _RETENTION not in self.chosen
        if name == "min.compaction.lag.ms" and self._time(name) == 7 * DAY:
            return "max.compaction.lag.ms" not in self.chosen
        return name not in self.chosen

    def _lifetime(self) -> float:
        if "delete" not in self.values[_POLICY]:
            return math.inf
        return self._time(_RETENTION) if int(self.values.get("retention.bytes", -1)) < 0 else 0

    def _time(self, name: str) -> float:
        value = int(self.values.get(name) or -1)
        return math.inf if value < 0 else value


async def describe(admin: AIOKafkaAdminClient, topics: list[KafkaTopic]) -> list[TopicSettings]:
    """The settings of those topics that it may see."""
    if not topics:
        return []
    by_name = {topic.name: topic for topic in topics}
    resources = [ConfigResource(ConfigResourceType.TOPIC, name) for name in by_name]
    (response,) = await admin.describe_configs(resources)
    found = []
    for code, _, _, name, entries in response.resources:
        if code == UnknownTopicOrPartitionError.errno:
            # This broker has not heard of the new topic yet.
            await asyncio.sleep(0.1)
            return await describe(admin, topics)
        if code:
            log.warning("The settings of %s are unchecked: %s", name, for_code(code).message)
        else:
            chosen = {entry[0] for entry in entries if entry[3] == _SET_ON_TOPIC}
            found.append(TopicSettings(by_name[name], dict(e[:2] for e in entries), chosen))
    return found


async def allowed_changes(
    admin: AIOKafkaAdminClient, found: TopicSettings, before: Config
) -> Config:
    """The changes that would mend a topic, as far as the cluster and the user's rights allow."""

    async def accepts(changes: Config) -> bool:
        if found.after(changes).fault() and not found.fault():
            return False
        return await alter_topic(admin, found.topic.name, changes, validate_only=True)

    return await _most_accepted(found.changes(before), accepts)


async def mend(
    admin: AIOKafkaAdminClient, topics: list[KafkaTopic], before: list[KafkaTopic] | None = None
) -> list[TopicSettings]:
    """Returns the settings as they then are. Refuses a topic that would still lose data."""
    earlier = {topic.name: topic.config for topic in before or ()}
    mended = []
    for found in await describe(admin, topics):
        name = found.topic.name
        changes = await allowed_changes(admin, found, earlier.get(name, {}))
        if changes and await alter_topic(admin, name, changes, validate_only=False):
            log.warning("Set %s on %s", spelled(changes), name)
            found = found.after(changes)
        mended.append(found)
    if faults := [fault for found in mended if (fault := found.fault())]:
        raise ReviewPulseError("; ".join(faults))
    return mended


def spelled(config: Config) -> str:
    return " ".join(f"{name}={value}" for name, value in config.items())


async def create_missing(
    admin: AIOKafkaAdminClient, topics: list[KafkaTopic], replication: int | None
) -> None:
    """The right to create is needed only while a topic is missing."""
    existing = set(await admin.list_topics())
    missing = [topic for topic in topics if topic.name not in existing]
    if not missing:
        return
    copies = replication or min(3, len((await admin.describe_cluster())["brokers"]))
    # With three copies, an acknowledged record survives the loss of any one broker.
    durable = {"min.insync.replicas": "2" if copies >= 3 else "1"}

    async def create(configs: dict[str, Config], trial: bool = False) -> dict[str, tuple[int, str]]:
        """Returns the code and the message of each refusal."""
        new = [
            NewTopic(t.name, t.partitions, copies, None, configs[t.name])
            for t in missing
            if t.name in configs
        ]
        response = await admin.create_topics(new, validate_only=trial)
        return {
            name: (code, message or for_code(code).message)
            for name, code, message in response.topic_errors
            if code not in (0, TopicAlreadyExistsError.errno)
        }

    async def accepts(topic: KafkaTopic, config: Config) -> bool:
        if config.get(_POLICY) == "compact,delete" and _RETENTION not in config:
            return False
        return not await create({topic.name: config}, trial=True)

    refused = await create({topic.name: topic.config | durable for topic in missing})
    for topic in missing:
        if topic.name in refused and refused[topic.name][0] in _BAD_SETTINGS:
            config = await _most_accepted(durable | topic.config, partial(accepts, topic))
            is_enough = topic.policy in (None, "delete") or _POLICY in config
            if is_enough and not await create({topic.name: config}):
                del refused[topic.name]
    if refused:
        reason = max(message for _, message in refused.values())
        raise ReviewPulseError(f"cannot create the topics {', '.join(sorted(refused))}: {reason}")


async def _most_accepted(wanted: Config, accepts: Callable[[Config], Awaitable[bool]]) -> Config:
    """All of these settings, or else those that pass one by one. Errors do not name the culprit."""
    if not wanted or await accepts(wanted):
        return wanted
    taken: Config = {}
    # The policy comes last, since it is safe only with the right retention.
    for name in sorted(wanted, key=lambda name: name == _POLICY):
        values = [wanted[name]]
        if name == "max.message.bytes":
            values += map(str, _SMALLER_RECORDS)
        elif wanted[name] == "compact,delete":
            values.append("compact")
        for value in values:
            if await accepts(taken | {name: value}):
                taken[name] = value
                break
    return taken
