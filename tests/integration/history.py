"""A seeded history of scripted reviews, with the counts that it must end in."""

import json
import random
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from tests.integration.recount import recount

GROUPS = ["battery", "screen", "price", "delivery", "service", "sound"]
WORDS = [first + second for first in ("al", "be", "co", "du") for second in ("ra", "min", "tox")]
BAD = [b"ping from ops", b'{"id": "no text"}', b"[1]", b'{"text": "crash"}', b"\xff\xfe{"]


class History:
    """New reviews, repeats, edits, stale versions, follow-ups, deletions and bad records.

    Each lands on any input partition, so only its dates can put a review's versions in order.
    """

    def __init__(self, seed, products, partitions=4):
        self._random = random.Random(seed)
        self._products = products
        self._partitions = partitions
        self._start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=10)
        self._clock = int(time.time() * 1000) - 3_600_000
        self._open = []
        self._newest = {}
        self._follow_ups = {}
        self._nameless = []
        self.results = Counter()
        """How many results each id must have. None stands for all records without one."""
        self.bad = 0

    def records(self, count):
        """The next records, as arguments of a producer."""
        for _ in range(count):
            self._clock += 1
            key, value = self._next()
            partition = self._random.randrange(self._partitions)
            if isinstance(value, dict):
                value = json.dumps(value).encode()
            yield {"key": key, "value": value, "partition": partition, "timestamp": self._clock}

    def expected(self):
        standing = [*self._newest.values(), *self._follow_ups.values(), *self._nameless]
        return recount(
            (
                review["timestamp"],
                review["product_id"],
                review["category"],
                [word.split("=") for word in review["text"].split() if "=" in word],
            )
            for review in standing
        )

    def _next(self):
        kind = self._random.choices(
            ["new", "nameless", "bad", "repeat", "edit", "stale", "follow_up", "delete"],
            [72, 3, 1, 6, 8, 3, 3, 4],
        )[0]
        if kind == "bad":
            self.bad += 1
            return None, self._random.choice(BAD)
        if kind == "nameless":
            self.results[None] += 1
            self._nameless.append(self._review())
            return None, self._nameless[-1]
        if kind == "new" or not self._open:
            kind, name = "edit", f"r{self._clock}"
            self._open.append(name)
        else:
            # Half are recent, so that versions race each other between partitions.
            recent = self._random.random() < 0.5
            index = -self._random.randint(1, min(len(self._open), 20 if recent else 10**9))
            name = self._open[index]
        self.results[name] += 1

        if kind == "edit":
            self._newest[name] = self._review() | {"id": name, "updated_at": self._clock}
        elif kind == "stale":
            earlier = self._newest[name]["updated_at"] - 1
            return None, self._review() | {"id": name, "updated_at": earlier}
        elif kind == "follow_up":
            added = self._review() | {"id": name, "follow_up": True}
            return None, self._follow_ups.setdefault(name, added)
        elif kind == "delete":
            del self._open[index], self._newest[name]
            self._follow_ups.pop(name, None)
            tombstone = self._random.random() < 0.5
            return (name, None) if tombstone else (None, {"id": name, "deleted": True})
        return None, self._newest[name]

    def _review(self):
        choose = self._random
        product = choose.randrange(self._products)
        mentions = [
            f"{choose.choice(GROUPS)}={choose.randint(-10, 10) / 10}"
            for _ in range(choose.randint(0, 4))
        ]
        return {
            "product_id": f"p{product}" if product else None,
            "category": f"c{product % 7}",
            "timestamp": (self._start + timedelta(seconds=choose.randrange(86_400))).isoformat(),
            "text": " ".join(mentions + choose.sample(WORDS, 2 * (choose.random() < 0.1))),
        }
