"""The memory and restore time of one real worker that holds 5 million reviews' state.

The versions are written straight to their topic, since analysis adds nothing to the state.
Run it from the top of the checkout: python -m tests.benchmarks.state_scale [REVIEWS]
"""

import random
import sys
import tempfile
import time
import zlib
from pathlib import Path
from statistics import median

import msgspec

from reviewpulse.counting.excerpts import Excerpt, ExcerptMention
from reviewpulse.counting.versions import UNIT, ReviewVersion
from reviewpulse.epoch import MINUTE
from tests.integration.broker import Broker, wait_for
from tests.integration.workers import REAL, Pipeline

PRODUCTS = 100_000
SHARDS = 4
WATCHED = ",".join(f"sku-{number}" for number in range(100))
HOUR = 60 * MINUTE
TEXT = "".join(map(chr, random.Random(1).choices(range(0x4E00, 0x5600), k=100_000)))
CPU = "process_cpu_seconds_total"


def versions(count):
    """In order of time over 89 days, with two votes each. Products are equally popular."""
    choose, now = random.Random(1), int(time.time() * 1000)
    groups = [f"group{number}" for number in range(40)]
    for start in range(0, count, 2000):
        shards = [[] for _ in range(SHARDS)]
        for number in range(start, min(count, start + 2000)):
            written = now - (count - number) * 89 * 24 * HOUR // count
            name, product = f"{choose.getrandbits(64):016x}", choose.randrange(PRODUCTS)
            votes = {choose.choice(groups): choose.randrange(-UNIT // 6, UNIT) for _ in range(2)}
            version = ReviewVersion(
                window=written - written % HOUR,
                product_id=f"sku-{product}",
                category=f"category{product % 20}",
                votes=votes,
                follow_up=None,
                deleted=False,
                dated=written,
                exact=True,
                source=0,
                arrived=now,
                time=written,
                digest=number,
            )
            version.excerpt = excerpt(choose, votes)
            shards[zlib.crc32(name.encode()) % SHARDS].append((name, version))
        for shard, items in enumerate(shards):
            yield {"value": msgspec.msgpack.encode(items), "partition": shard}


def excerpt(choose, votes):
    """60 characters. One vote in seven is negative, and a complaint has 8 words of 50,000."""
    start = choose.randrange(len(TEXT) - 60)
    remarks = [
        ExcerptMention(group, "negative" if vote < 0 else "positive", (0, 2), (2, 5))
        for group, vote in votes.items()
    ]
    words = [f"w{int(50_000 ** choose.random())}" for _ in range(8 * (min(votes.values()) < 0))]
    packed = msgspec.Raw(msgspec.msgpack.encode(remarks))
    return Excerpt(TEXT[start : start + 60], packed, None, list({*words}), "zh", "model")


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def start(stream, state, what):
    started = time.monotonic()
    worker = stream.start(REAL, state=state, partitions=SHARDS, watch_products=WATCHED)
    wait_for(worker.is_ready, 1800)
    print(
        f"{what}: ready after {time.monotonic() - started:.0f} s and "
        f"{worker.metric(CPU):.0f} CPU-seconds, with a peak of {worker.memory():.0f} MB"
    )
    return worker


def scrape(worker):
    times = []
    for _ in range(9):
        started = time.monotonic()
        text = worker.get("/metrics")
        times.append((time.monotonic() - started) * 1000)
        time.sleep(1)
    series = sum(not line.startswith("#") for line in text.splitlines())
    print(f"{series:,} series; a scrape takes {median(times):.0f} ms, at most {max(times):.0f}")


def main(count):
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "kafka") as broker,
        Pipeline(broker, "reviews", Path(folder)) as stream,
    ):
        worker = start(stream, "first", "no state")
        cpu = worker.metric(CPU)
        broker.produce("reviews.internal.ballots", versions(count))
        wait_for(lambda: not stream.backlog(), 3600, pause=5)
        cost = (worker.metric(CPU) - cpu) / count * 1e6
        print(f"{count:,} reviews at {cost:.0f} µs each, with a peak of {worker.memory():.0f} MB")
        scrape(worker)
        worker.stop()
        print(f"the state folder holds {megabytes(worker.state_dir):.0f} MB")
        start(stream, "first", "with its state folder").stop()
        start(stream, "second", "with an empty disk").stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5_000_000)
