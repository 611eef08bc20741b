"""Two workers under load on real Kafka: a publish and rollbacks. Then memory over 20 swaps.

Run it from the top of the checkout: python -m tests.benchmarks.swap REVIEWS.jsonl.gz [RATE]
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from tests.integration.broker import Broker, wait_for
from tests.integration.bundles import renamed, starter
from tests.integration.corpus import as_records
from tests.integration.recount import differences, recount_results
from tests.integration.workers import REAL, Pipeline

SWAPS = 20
SETTLING_SECONDS = 10


class Load:
    """Sends at a steady rate, and notes when each partition's results can be read."""

    def __init__(self, stream, records, rate):
        self.stream, self.sent, self.going = stream, 0, True
        self.arrivals = defaultdict(list)
        self.threads = [
            threading.Thread(
                target=stream.broker.produce, args=(stream.name, self.paced(records, rate))
            ),
            threading.Thread(target=self.listen),
        ]
        for thread in self.threads:
            thread.start()

    def paced(self, records, rate):
        started, inputs = time.monotonic(), self.stream.broker.partitions(self.stream.name)
        for record in cycle(records):
            if not self.going:
                return
            time.sleep(max(0, started + self.sent / rate - time.monotonic()))
            partition = self.sent % len(inputs)
            review = json.loads(record["value"]) | {"id": f"{partition}-{self.sent}"}
            yield {"value": json.dumps(review, ensure_ascii=False), "partition": partition}
            self.sent += 1

    def listen(self):
        """By input partition, so that one worker's output cannot hide the other's pause."""
        broker, topic = self.stream.broker, f"{self.stream.name}.analyzed"
        settings = {"group.id": "swap", "fetch.wait.max.ms": 20, "enable.auto.commit": False}
        consumer = Consumer(broker.client_settings | settings)
        consumer.assign(
            [TopicPartition(topic, n, OFFSET_BEGINNING) for n in broker.partitions(topic)]
        )
        while self.going:
            for source in {m.key().partition(b"-")[0] for m in consumer.consume(5000, 0.02)}:
                self.arrivals[source].append(time.monotonic())
        consumer.close()

    def longest_pause(self, since):
        series = (np.array([*times, time.monotonic()]) for times in self.arrivals.values())
        return max(np.diff(times)[times[1:] > since].max() for times in series)

    def stop(self):
        self.going = False
        for thread in self.threads:
            thread.join()


def switch(stream, version, *arguments):
    """The seconds that the command took, and those until both workers had swapped."""
    started = time.monotonic()
    command = [sys.executable, "-m", "reviewpulse_stream", *map(str, arguments)]
    done = subprocess.run([*command, "--broker", stream.broker.address], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    ended = time.monotonic()
    for worker in stream.workers:
        wait_for(
            lambda worker=worker: worker.log.split("Serving the bundle ")[-1].split()[0] == version,
            pause=0.05,
        )
    return ended - started, time.monotonic() - ended


def retuned():
    """Its models differ from the starter's, so the whole gate runs."""
    blend = json.loads(starter().files["zh/sentiment-blend.json"])
    blend["bias"][0] += 0.001
    return renamed("retuned", {"zh/sentiment-blend.json": json.dumps(blend).encode()})


def timings(stream, load, folder):
    own = starter().version
    retuned().save(folder / "bundle")
    time.sleep(SETTLING_SECONDS)
    since = time.monotonic()
    time.sleep(SETTLING_SECONDS)
    print(f"with no swap: longest pause {load.longest_pause(since):.2f} s")
    for version, arguments in (
        ("retuned", ["publish", folder / "bundle", "--store", folder / "store"]),
        (own, ["rollback"]),
        ("retuned", ["rollback", "--to", "retuned"]),
        (own, ["rollback"]),
    ):
        since = time.monotonic()
        took, after = switch(stream, version, *arguments)
        time.sleep(2)  # The first batches of the new bundle are part of the swap.
        print(
            f"{arguments[0]} took {took:.1f} s; both workers had swapped {after:.1f} s later; "
            f"longest pause {load.longest_pause(since):.2f} s"
        )


def check(stream, sent):
    stream.drain(600)
    results, aggregates = stream.results(), stream.aggregates()
    once = len(results) == len({result["id"] for result in results}) == sent
    wrong = differences(aggregates, recount_results(results))
    print(f"{sent:,} reviews, one result each: {once}")
    print(f"{len(wrong)} of {len(aggregates):,} aggregates are wrong")
    print("results by bundle:", dict(Counter(result["model"] for result in results)))


def memory(stream, records):
    """Each bundle analyses the same reviews, so that growing state is not taken for a leak."""
    sizes = []
    for version, to in [("retuned", ["--to", "retuned"]), (starter().version, [])] * (SWAPS // 2):
        switch(stream, version, "rollback", *to)
        stream.broker.produce(stream.name, records)
        stream.drain()
        sizes.append([w.metric("process_resident_memory_bytes") / 2**20 for w in stream.workers])
    for series in np.transpose(sizes):
        print("MB after each swap:", *series.round().astype(int))


def main(path, rate=200):
    with (
        tempfile.TemporaryDirectory() as name,
        Broker((folder := Path(name)) / "kafka") as broker,
        Pipeline(broker, "reviews", folder) as stream,
    ):
        for state in ("a", "b"):
            stream.start(REAL, state=state, store=folder / "store").wait_until_ready()
        records = list(islice(as_records(path), 20_000))
        load = Load(stream, records, int(rate))
        try:
            timings(stream, load, folder)
        finally:
            load.stop()
        check(stream, load.sent)
        memory(stream, records[:200])


if __name__ == "__main__":
    main(*sys.argv[1:])
