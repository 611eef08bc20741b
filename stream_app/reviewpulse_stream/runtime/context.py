"""What every stage of one worker is given."""

import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

from reviewpulse.counting.versions import TimePolicy
from reviewpulse.epoch import DAY, MINUTE
from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.metrics.counters import Metrics
from reviewpulse_stream.runtime.priority import Priority
from reviewpulse_stream.settings import Settings


@dataclass(frozen=True)
class StageContext:
    """The settings, cluster, metrics and clock that a worker's stages share."""

    settings: Settings
    cluster: Cluster
    metrics: Metrics
    clock: Callable[[], float] = time.time
    """Seconds since 1970. Stages read the time only here, so that a test can move it."""
    priority: Priority = field(default_factory=Priority)

    def time_policy(self) -> TimePolicy:
        """Retention runs on the clock, so no date in a review can expire another review."""
        window = self.settings.window_minutes * MINUTE
        return TimePolicy(int(self.clock() * 1000), window, self.settings.retention_days * DAY)

    def shard(self, name: str) -> int:
        return zlib.crc32(name.encode()) % self.cluster.layout.shards
