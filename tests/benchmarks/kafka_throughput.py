"""A corpus through real Kafka and one worker: cost, a recount, latency and hand-over times.

Run it from the top of the checkout: python -m tests.benchmarks.kafka_throughput REVIEWS.jsonl.gz
"""

import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from tests.integration.broker import Broker, wait_for
from tests.integration.corpus import as_records
from tests.integration.recount import differences, recount_results
from tests.integration.workers import REAL, Pipeline

CPU = "process_cpu_seconds_total"


def analyze_seconds(*arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    command = [sys.executable, "-m", "reviewpulse_stream", "analyze", *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return used() - before


def throughput(stream, worker, records, file_rate):
    cpu, started = worker.metric(CPU), time.monotonic()
    stream.broker.produce(stream.name, records)
    stream.drain(1800)
    wall = time.monotonic() - started
    wait_for(lambda: not stream.backlog([".internal.documents"]))
    rate = len(records) / (worker.metric(CPU) - cpu)
    print(f"{len(records):,} reviews in {wall:.1f} s, with a peak of {worker.memory():.0f} MB")
    print(f"{rate:,.0f} a worker CPU-second: {rate / file_rate:.0%} of analyze's {file_rate:,.0f}")

    results, aggregates = stream.results(), stream.aggregates()
    once = Counter(result["id"] for result in results) == Counter(r["key"] for r in records)
    wrong = differences(aggregates, recount_results(results))
    print(f"one result each: {once}; {len(wrong)} of {len(aggregates):,} aggregates are wrong")
    return len(records) / wall


def latency(stream, records, rate, seconds=15):
    """Each review has a product of its own, so that its aggregate can be told from the others."""
    sent, seen = {}, {"analyzed": {}, "metrics": {}}

    def paced():
        started = time.monotonic()
        for number, record in enumerate(records[: int(rate * seconds)]):
            time.sleep(max(0, started + number / rate - time.monotonic()))
            name = f"timed-{number}"
            sent[name] = time.monotonic()
            yield json.dumps(json.loads(record["value"]) | {"id": name, "product_id": name})

    settings = {"group.id": "latency", "fetch.wait.max.ms": 10, "enable.auto.commit": False}
    consumer = Consumer(stream.broker.client_settings | settings)
    topics = [f"{stream.name}.{suffix}" for suffix in seen]
    consumer.assign(
        [TopicPartition(t, n, OFFSET_END) for t in topics for n in stream.broker.partitions(t)]
    )
    consumer.poll(2)
    sender = threading.Thread(target=stream.broker.produce, args=(stream.name, paced()))
    sender.start()
    while (message := consumer.poll(5)) or sender.is_alive():
        if message and (name := json.loads(message.value()).get("product_id")):
            seen[message.topic().rpartition(".")[2]].setdefault(name, time.monotonic())
    consumer.close()
    for suffix, times in seen.items():
        median, worst = np.percentile([at - sent[name] for name, at in times.items()], [50, 99])
        print(f"at {rate:,.0f} a second, to {suffix}: median {median:.2f} s, 99th {worst:.2f} s")


def hand_over(stream, staying):
    for how in ("stop", "kill"):
        leaving = stream.start(REAL, state=how).wait_until_ready()
        staying.wait_until_ready()
        started = time.monotonic()
        getattr(leaving, how)()
        for partition in stream.broker.partitions(stream.name):
            stream.send(
                {"text": "电池很差", "product_id": f"{how}{partition}"}, partition=partition
            )
        stream.drain()
        print(f"{how}: the other worker counts everything after {time.monotonic() - started:.1f} s")


def main(path):
    records = list(as_records(path))
    analyze_seconds("--text", "好")  # Compiles the kernels.
    file_rate = len(records) / (analyze_seconds(path) - analyze_seconds("--text", "好"))
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(Path(folder) / "kafka") as broker,
        Pipeline(broker, "reviews", Path(folder)) as stream,
    ):
        started = time.monotonic()
        worker = stream.start(REAL).wait_until_ready()
        print(f"ready after {time.monotonic() - started:.1f} s")
        rate = throughput(stream, worker, records, file_rate)
        latency(stream, records, rate / 2)
        hand_over(stream, worker)


if __name__ == "__main__":
    main(sys.argv[1])
