"""The memory and restore time of one real worker that holds 5 million reviews' state.

The ballots are written straight to their topic, since analysis adds nothing to the state.
Run it from the top of the checkout: python -m tests.benchmarks.state_scale [REVIEWS]
"""

import random
import sys
import tempfile
import time
import zlib
from pathlib import Path

import msgspec

from reviewpulse.monitor.ballots import MINUTE, UNIT, Ballot
from tests.integration.broker import Broker, wait_for
from tests.integration.workers import REAL, Pipeline

PRODUCTS = 100_000
SHARDS = 4
HOUR = 60 * MINUTE
CPU = "process_cpu_seconds_total"


def ballots(count):
    """In order of time over 89 days, with two votes each. Products are equally popular."""
    choose, now = random.Random(1), int(time.time() * 1000)
    groups = [f"group{number}" for number in range(40)]
    for start in range(0, count, 2000):
        shards = [[] for _ in range(SHARDS)]
        for number in range(start, min(count, start + 2000)):
            written = now - (count - number) * 89 * 24 * HOUR // count
            name, product = f"{choose.getrandbits(64):016x}", choose.randrange(PRODUCTS)
            votes = {choose.choice(groups): choose.randrange(-UNIT, UNIT) for _ in range(2)}
            place = written - written % HOUR, f"sku-{product}", f"category{product % 20}"
            ballot = Ballot(*place, votes, None, False, written, True, 0, now)
            shards[zlib.crc32(name.encode()) % SHARDS].append((name, ballot))
        for shard, items in enumerate(shards):
            yield {"value": msgspec.msgpack.encode(items), "partition": shard}


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def start(stream, state, what):
    started = time.monotonic()
    worker = stream.start(REAL, state=state, partitions=SHARDS)
    wait_for(worker.is_ready, 1800)
    print(
        f"{what}: ready after {time.monotonic() - started:.0f} s and "
        f"{worker.metric(CPU):.0f} CPU-seconds, with a peak of {worker.memory():.0f} MB"
    )
    return worker


def main(count):
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "kafka") as broker,
        Pipeline(broker, "reviews", Path(folder)) as stream,
    ):
        worker = start(stream, "first", "no state")
        cpu = worker.metric(CPU)
        broker.produce("reviews.internal.ballots", ballots(count))
        wait_for(lambda: not stream.backlog(), 3600, pause=5)
        cost = (worker.metric(CPU) - cpu) / count * 1e6
        print(f"{count:,} reviews at {cost:.0f} µs each, with a peak of {worker.memory():.0f} MB")
        started = time.monotonic()
        worker.get("/metrics")
        print(f"a scrape takes {(time.monotonic() - started) * 1000:.0f} ms")
        worker.stop()
        print(f"the state folder holds {megabytes(worker.state_dir):.0f} MB")
        start(stream, "first", "with its state folder").stop()
        start(stream, "second", "with an empty disk").stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5_000_000)
