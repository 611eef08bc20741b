"""What a worker counts for /metrics as it works. No label here takes its values from the input."""

import itertools
import math
import time
from collections.abc import Iterable
from typing import get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from reviewpulse.counting.versions import FUTURE, TOO_OLD
from reviewpulse.intake.errors import Cause
from reviewpulse.records.alert import Kind
from reviewpulse_stream.metrics.drift import SIGNALS

STAGES = ("analyse", "ledger", "windows", "detect", "alerts", "learn", "notify")
_WAITS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 120, 600, 3600)


class Metrics:
    """The Prometheus counters, histograms and gauges that a worker updates as it works."""

    def __init__(self) -> None:
        # Its own registry, so that an app's other metrics and a second pipeline stay apart.
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, **labels: tuple[str, ...]) -> Counter:
            """Known labels start at 0, since Prometheus sees no rise in a series' first sample."""
            created = Counter(f"reviewpulse_{name}", meaning, labels, registry=registry)
            for values in itertools.product(*labels.values()) if labels else ():
                created.labels(*values)
            return created

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"reviewpulse_{name}", meaning, labels, registry=registry)

        flags = ("safety", TOO_OLD, FUTURE)
        causes = (*get_args(Cause), "analysis_failed", "result_too_large")
        self.results = counter("results", "Results committed.")
        self.flagged = counter("flagged_results", "Results with this flag.", flag=flags)
        self.dead_letters = counter("dead_letters", "Records refused.", cause=causes)
        self.outdated = counter("outdated_versions", "Versions that lost to a newer one.")
        self.too_late = counter("expired_changes", "Changes to windows that had expired.")
        self.aggregates = counter("aggregates", "Aggregates committed.")
        self.late = counter("late_reviews", "Reviews that came too late to raise an alert.")
        self.alert_events = counter(
            "alert_events", "Alerts published.", kind=get_args(Kind), state=("firing", "resolved")
        )
        self.notifications = counter(
            "notifications", "Attempts to send a message.", receiver=(), outcome=()
        )
        self.drift = counter("drift_reviews", "Reviews with this sign of drift.", signal=SIGNALS)
        self.learned = counter(
            "topic_reviews", "Reviews that reached the learner.", outcome=("learned", "skipped")
        )
        self.restarts = counter("task_restarts", "Tasks that started again.", stage=STAGES)
        self.lost = counter("lost_records", "Records that Kafka removed unread.", stage=STAGES)
        self.restore_seconds = counter("restore_seconds", "Time spent restoring.", stage=())
        self.cpu_seconds = counter("cpu_seconds", "CPU time spent computing.", stage=STAGES)
        self.compute_seconds = Histogram(
            "reviewpulse_batch_seconds", "Time to compute a batch.", ["stage"], registry=registry
        )
        self._latency = Histogram(
            "reviewpulse_latency_seconds",
            "From a batch's oldest record entering the stage's topic to the end of its computing.",
            ["stage"],
            registry=registry,
            buckets=_WAITS,
        )
        self.model = gauge("model", "1 for the bundle in use.", "version")
        self.taxonomy = gauge("taxonomy", "1 for the taxonomy in use.", "digest")
        self.model_failures = counter("model_load_failures", "Bundles that could not be loaded.")
        self.model_behind = gauge("model_behind", "1 while the active bundle is not in service.")
        self.newest_review = 0.0
        """The latest event time analysed, in seconds."""

    def waited(self, stage: str, kafka_times: Iterable[int | None], now: float) -> None:
        """Observe how long ago the oldest record of a batch reached Kafka. Some have no time."""
        oldest = min((each / 1000 for each in kafka_times if each and each > 0), default=math.inf)
        self._latency.labels(stage).observe(max(0, now - oldest))

    def analysed(self, event_time: int) -> None:
        self.newest_review = max(self.newest_review, min(event_time / 1000, time.time()))

    def render(self) -> bytes:
        return generate_latest(self._registry)
