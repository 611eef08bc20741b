"""What every stage of one worker is given."""

import time
import zlib
from dataclasses import dataclass

from reviewpulse.monitor.ballots import DAY, MINUTE, Calendar
from reviewpulse_stream.cluster import Cluster
from reviewpulse_stream.metrics import Metrics
from reviewpulse_stream.settings import Settings


@dataclass(frozen=True)
class Context:
    settings: Settings
    cluster: Cluster
    metrics: Metrics

    def calendar(self) -> Calendar:
        """Retention runs on the clock, so no date in a review can expire another review."""
        window = self.settings.window_minutes * MINUTE
        return Calendar(int(time.time() * 1000), window, self.settings.retention_days * DAY)

    def shard(self, name: str) -> int:
        return zlib.crc32(name.encode()) % self.cluster.plan.shards
