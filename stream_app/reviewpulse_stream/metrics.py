"""What a worker shows at /metrics. No label takes its values from the input without a cap."""

import heapq
from collections.abc import Mapping

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from reviewpulse.monitor.ballots import UNIT
from reviewpulse.monitor.windows import Tallies

MAX_CATEGORY_GROUPS = 1500


class Metrics:
    def __init__(self) -> None:
        # Its own registry, so that an app's other metrics and a second pipeline stay apart.
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"reviewpulse_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"reviewpulse_{name}", meaning, labels, registry=registry)

        self.results = counter("results", "Results committed.")
        self.flagged = counter("flagged_results", "Results with this flag.", "flag")
        self.dead_letters = counter("dead_letters", "Records refused.", "cause")
        self.outdated = counter("outdated_versions", "Versions that lost to a newer one.")
        self.too_late = counter("expired_changes", "Changes to windows that had expired.")
        self.aggregates = counter("aggregates", "Aggregates committed.")
        self.learned = counter("topic_reviews", "Reviews that reached the learner.", "outcome")
        self.restarts = counter("task_restarts", "Tasks that failed and started again.", "stage")
        self.restore_seconds = counter("restore_seconds", "Time spent restoring state.", "stage")
        self.compute_seconds = Histogram(
            "reviewpulse_batch_seconds", "Time to compute a batch.", ["stage"], registry=registry
        )
        self.model = gauge("model", "1 for the bundle in use.", "version")
        self.model_failures = counter("model_load_failures", "Bundles that could not be loaded.")
        self.model_behind = gauge("model_behind", "1 while the active bundle is not in service.")
        self._ready = gauge("ready", "1 if /readyz succeeds.")
        self._lag = gauge("lag_records", "Records that wait for this worker.", "stage")
        self._votes = gauge(
            "votes", "Votes in the last 24 hours of event time.", "category", "group", "polarity"
        )
        self._intensity = gauge("mean_intensity", "The mean of those votes.", "category", "group")

    def render(self, ready: bool, lag: Mapping[str, int], recent: Mapping[str, Tallies]) -> bytes:
        """A category shows only on the worker that owns it, so sums over workers are right."""
        for gauge in (self._lag, self._votes, self._intensity):
            gauge.clear()
        self._ready.set(ready)
        for stage, records in lag.items():
            self._lag.labels(stage).set(records)
        rows = (
            (sum(tally[:3]), category, group, tally)
            for category, tallies in recent.items()
            for group, tally in tallies.items()
        )
        for votes, category, group, tally in heapq.nlargest(MAX_CATEGORY_GROUPS, rows):
            for polarity, count in zip(("positive", "neutral", "negative"), tally, strict=False):
                self._votes.labels(category, group, polarity).set(count)
            self._intensity.labels(category, group).set(tally[3] / UNIT / (votes or 1))
        return generate_latest(self._registry)
