"""The Kafka topics of one pipeline: their names, and the settings that each should have."""

import math
from dataclasses import dataclass

from reviewpulse.epoch import DAY
from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.settings import Settings

LARGEST_RECORD = 16 << 20
"""Room for the result of the longest text, and for a dead letter from a generous input topic."""

ERASURE_DAYS = 7
"""The text of a deleted review is gone from all that a pipeline writes within so many days."""

# Kafka removes records only from closed segments. A compacted topic's segment closes after the
# compaction lag, and is cleaned within another. Other topics close one twice a day.
_COMPACTION_LAG = 3 * DAY
_SEGMENT = DAY // 2
_LONGEST_ALERT = 30 * DAY


@dataclass(frozen=True)
class KafkaTopic:
    """A topic's name, and the settings that it should have."""

    name: str
    partitions: int
    config: dict[str, str]
    internal: bool = False
    text: bool = False
    """It holds words of reviews, so it must forget them in time."""
    least_ms: float = math.inf
    """For a compacted topic, how long the last record of a key must stay."""
    single: bool = False
    """It is meant to have one partition, whatever the pipeline's other topics have."""

    @property
    def policy(self) -> str | None:
        """None if any cleanup policy will do."""
        return self.config.get("cleanup.policy")

    @property
    def is_queue(self) -> bool:
        """It passes work from one stage to the next, and what has been read is not needed."""
        return self.policy == "delete"


class PipelineTopics:
    """Every Kafka topic of one pipeline."""

    def __init__(self, settings: Settings) -> None:
        def topic(
            suffix: str,
            config: dict[str, str],
            partitions: int = 0,
            *,
            text: bool = False,
            least_ms: float = math.inf,
        ) -> KafkaTopic:
            if text and "compact" in config.get("cleanup.policy", ""):
                config = config | {"max.compaction.lag.ms": str(_COMPACTION_LAG)}
            elif text:
                config = config | {"segment.ms": str(_SEGMENT)}
            name, internal = f"{settings.pipeline}.{suffix}", suffix.startswith("internal.")
            count = partitions or settings.partitions
            return KafkaTopic(name, count, config, internal, text, least_ms, partitions == 1)

        def kept(days: int) -> dict[str, str]:
            return {"retention.ms": str(days * DAY), "retention.bytes": "-1"}

        retention = settings.retention_days
        roomy = {"max.message.bytes": str(LARGEST_RECORD)}
        brief = roomy | kept(ERASURE_DAYS - 1)
        compact = {"cleanup.policy": "compact"}
        # Only closed segments are compacted or expire. Confluent Cloud allows none under 50 MiB.
        state = compact | {"segment.bytes": str(50 << 20)}
        expiring = state | {"cleanup.policy": "compact,delete"}
        # Whatever waited longer than the retention would no longer count.
        queue = {"cleanup.policy": "delete"} | kept(retention)
        history = expiring | kept(max(settings.history_days, retention + 2))
        # A reader that is days behind still sees an alert fire, and no open alert is deleted.
        unhurried = {"min.compaction.lag.ms": str(_COMPACTION_LAG)}
        alerts = expiring | kept(max(retention, 90)) | unhurried
        stamped = state | {"message.timestamp.type": "LogAppendTime"}

        self.group = f"reviewpulse.{settings.pipeline}"
        """The consumer group, and the start of every transactional id."""
        self.input = KafkaTopic(
            settings.input_topic or settings.pipeline, settings.partitions, roomy
        )
        self.analyzed = topic("analyzed", brief, text=True)
        self.metrics = topic("metrics", history, least_ms=retention * DAY)
        self.counts = topic("counts", history, least_ms=retention * DAY)
        self.alerts = topic("alerts", alerts, 1, text=True, least_ms=_LONGEST_ALERT)
        self.topics = topic("topics", compact, 1, text=True)
        self.models = topic("models", compact, 1)
        self.dead = topic("dead", brief, 1, text=True)
        self.layout = topic("internal.layout", compact, 1)
        self.positions = topic("internal.positions", stamped, 1)
        # Running pipelines have these topics, so some names differ from those in the code.
        self.versions = topic("internal.ballots", queue, text=True)
        self.ledger = topic("internal.ledger", state)
        self.changes = topic("internal.changes", queue)
        self.windows = topic("internal.windows", state)
        self.review_changes = topic("internal.review_changes", queue, text=True)
        self.histories = topic("internal.histories", state, text=True)
        self.alert_updates = topic("internal.sightings", queue, 1, text=True)
        self.alert_state = topic("internal.watch", state, 1, text=True)
        # A store that is filled from it starts again when it is two days behind.
        stored = expiring | kept(settings.history_days) | {"delete.retention.ms": str(3 * DAY)}
        least = min(retention, settings.history_days) * DAY
        self.reviews = topic("internal.reviews", stored, text=True, least_ms=least)
        self.documents = topic("internal.documents", queue | kept(1), 1, text=True)
        self.learner = topic("internal.learner", state, 1, text=True)
        self.sessions = topic("internal.sessions", compact, 1)
        self.snapshots = topic("internal.snapshots", state, 1, text=True)
        self.deliveries = topic("internal.deliveries", state, 1)

        if any(topic.name == self.input.name for topic in self.written()):
            raise ReviewPulseError(f"input_topic: {self.input.name} is this pipeline's own output")

    def written(self) -> list[KafkaTopic]:
        return [topic for topic in self.all() if topic is not self.input]

    def all(self) -> list[KafkaTopic]:
        return [value for value in vars(self).values() if isinstance(value, KafkaTopic)]
