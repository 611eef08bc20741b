"""The Kafka topics of one pipeline: their names, and how missing ones are created."""

from dataclasses import dataclass

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.settings import Settings

LARGEST_RECORD = 16 << 20
"""Room for the result of the longest text, and for a dead letter from a generous input topic."""

DAY_MS = 86_400_000


@dataclass(frozen=True)
class KafkaTopic:
    """A topic's name, and the settings that it is created with."""

    name: str
    partitions: int
    config: dict[str, str]
    internal: bool = False


class PipelineTopics:
    """Every Kafka topic of one pipeline."""

    def __init__(self, settings: Settings) -> None:
        def topic(suffix: str, config: dict[str, str], partitions: int = 0) -> KafkaTopic:
            name, internal = f"{settings.pipeline}.{suffix}", suffix.startswith("internal.")
            return KafkaTopic(name, partitions or settings.partitions, config, internal)

        roomy = {"max.message.bytes": str(LARGEST_RECORD)}
        compact = {"cleanup.policy": "compact"}
        # Whatever waited longer than the retention would no longer count.
        kept = {"retention.ms": str(settings.retention_days * DAY_MS), "retention.bytes": "-1"}
        packed = {"compression.type": "lz4"}
        queue = {"cleanup.policy": "delete"} | kept | packed
        # Only closed segments are compacted, so small ones keep a restore short.
        state = compact | packed | {"segment.bytes": str(32 << 20)}
        # A reader that is a week behind still sees an alert fire, and no open alert is deleted.
        alerts = {
            "cleanup.policy": "compact,delete",
            "min.compaction.lag.ms": str(7 * DAY_MS),
            "retention.ms": str(max(settings.retention_days, 90) * DAY_MS),
            "retention.bytes": "-1",
        }
        # A store that is filled from it starts again when it is two days behind.
        history = {
            "cleanup.policy": "compact,delete",
            "retention.ms": str(settings.history_days * DAY_MS),
            "retention.bytes": "-1",
            "delete.retention.ms": str(3 * DAY_MS),
        }

        self.group = f"reviewpulse.{settings.pipeline}"
        """The consumer group, and the start of every transactional id."""
        self.input = KafkaTopic(
            settings.input_topic or settings.pipeline, settings.partitions, roomy
        )
        self.analyzed = topic("analyzed", roomy)
        self.metrics = topic("metrics", compact)
        self.counts = topic("counts", compact)
        self.alerts = topic("alerts", alerts, 1)
        self.topics = topic("topics", compact, 1)
        self.models = topic("models", compact, 1)
        self.dead = topic("dead", roomy | kept, 1)
        self.layout = topic("internal.layout", compact, 1)
        # Running pipelines have these topics, so some names differ from those in the code.
        self.versions = topic("internal.ballots", queue)
        self.ledger = topic("internal.ledger", state)
        self.changes = topic("internal.changes", queue)
        self.windows = topic("internal.windows", state)
        self.review_changes = topic("internal.sightings", queue, 1)
        self.alert_state = topic("internal.watch", state, 1)
        self.reviews = topic("internal.reviews", state | history)
        self.documents = topic("internal.documents", queue | {"retention.ms": str(DAY_MS)}, 1)
        self.learner = topic("internal.learner", state, 1)
        self.snapshots = topic("internal.snapshots", state, 1)

        if any(topic.name == self.input.name for topic in self.written()):
            raise ReviewPulseError(f"input_topic: {self.input.name} is this pipeline's own output")

    def written(self) -> list[KafkaTopic]:
        return [topic for topic in self.all() if topic is not self.input]

    def all(self) -> list[KafkaTopic]:
        return [value for value in vars(self).values() if isinstance(value, KafkaTopic)]


async def create_missing(
    admin: AIOKafkaAdminClient, topics: list[KafkaTopic], replication: int | None
) -> None:
    """Topics that exist are left as they are, so the right to create is needed only once."""
    existing = set(await admin.list_topics())
    missing = [topic for topic in topics if topic.name not in existing]
    if not missing:
        return
    replication = replication or min(3, len((await admin.describe_cluster())["brokers"]))
    # With three copies, an acknowledged record survives the loss of any one broker.
    durable = {"min.insync.replicas": "2" if replication >= 3 else "1"}
    response = await admin.create_topics(
        [NewTopic(t.name, t.partitions, replication, None, t.config | durable) for t in missing]
    )
    refused = {
        name: message or for_code(code).message
        for name, code, message in response.topic_errors
        if code not in (0, TopicAlreadyExistsError.errno)
    }
    if refused:
        raise ReviewPulseError(
            f"cannot create the topics {', '.join(sorted(refused))}: {max(refused.values())}"
        )
