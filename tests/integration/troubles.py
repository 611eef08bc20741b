"""Recent reviews that must raise certain alerts, each exactly once. `History` is all backfill."""

import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

from tests.integration.recount import recount


class Troubles:
    def __init__(self, seed, partitions=4):
        self._random = random.Random(seed)
        self._partitions = partitions
        self._start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
        self._standing = []
        self._rounds = 0
        self.results = Counter()
        self.alerts = Counter()

    @staticmethod
    def gists(alerts):
        """Each opening and end, and each record that is not the next revision of its alert."""
        revisions = Counter()
        for alert in alerts:
            if alert["revision"] != revisions[alert["id"]]:
                yield "out of turn", alert["id"], alert["revision"]
            elif not alert["revision"] or alert["reason"]:
                yield alert["kind"], alert["product_id"], alert["state"]
            revisions[alert["id"]] = alert["revision"] + 1

    def mixed_into(self, records):
        """Adds a shift, 20 reports of a fire that are each sent twice, and one that is deleted."""
        self._rounds += 1
        name = f"t{self._rounds}"
        reviews = [
            self._review(f"{name}-{n}", name, f"{name}={1 if n < 80 else -1}", n)
            for n in range(100)
        ]
        fires = [self._review(f"{name}f{n}", f"{name}f{n}", "fire", n) for n in range(20)]
        self._standing += reviews
        self.alerts.update(("safety", fire["product_id"], "firing") for fire in fires)
        self.alerts["shift", name, "firing"] += 1
        self.alerts.update(("safety", f"{name}d", state) for state in ("firing", "resolved"))

        mixed = list(records)
        for review in reviews + fires * 2:
            record = self._record(review, self._random.randrange(self._partitions))
            mixed.insert(self._random.randrange(len(mixed)), record)
        regretted = self._review(f"{name}d", f"{name}d", "fire", 0)
        deletion = {"id": regretted["id"], "deleted": True}
        return [self._record(regretted, 0), *mixed, self._record(deletion, 0)]

    def expected(self):
        return recount(
            (one["timestamp"], one["product_id"], one["category"], [one["text"].split("=")])
            for one in self._standing
        )

    def _review(self, name, product, text, minute):
        time = (self._start + timedelta(minutes=minute)).isoformat()
        return {"id": name, "product_id": product, "category": "t", "timestamp": time, "text": text}

    def _record(self, review, partition):
        self.results[review["id"]] += 1
        return {"value": json.dumps(review).encode(), "partition": partition}
