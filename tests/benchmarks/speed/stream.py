"""Workers on real Kafka, with every stage and transactions."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from tests.benchmarks.speed.measure import SHOP, command, cpu_seconds, file_of, path_of
from tests.integration.broker import Broker, wait_for
from tests.integration.corpus import as_records
from tests.integration.recount import differences, recount_results
from tests.integration.workers import REAL, Pipeline

RESULTS = "reviewpulse_results_total"
SOAK_MINUTES, SOAK_RATE = 30, 500


@contextmanager
def cluster():
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder) / "kafka") as broker:
        yield broker, Path(folder)


def paced(records, rate):
    started = time.monotonic()
    for number, record in enumerate(records):
        if (early := started + number / rate - time.monotonic()) > 0.002:
            time.sleep(early)
        yield record


def work_through(stream, workers, records):
    """The clock time, and the CPU time of the workers and of all else, to count these records."""
    processes = [worker.process.pid for worker in workers], [stream.broker.process.pid, os.getpid()]

    def clocks():
        return np.array([time.monotonic(), *(sum(map(cpu_seconds, pids)) for pids in processes)])

    def analysed():
        return sum(worker.metric(RESULTS) for worker in workers)

    wanted, before = analysed() + len(records), clocks()
    stream.broker.produce(stream.name, records)
    while (left := wanted - analysed()) > 0:
        time.sleep(max(0.2, left / 20_000))  # Seldom, since a scrape costs the worker time.
    stream.drain()
    seconds = time.monotonic() - before[0]
    wait_for(lambda: not stream.backlog([".internal.documents"]))
    return seconds, *(clocks() - before)[1:]


def one_worker(data):
    records = list(as_records(path_of(data, SHOP)))
    with file_of(record["value"] for record in records) as path:
        file_rate = len(records) / command("analyze", path, "-o", f"{path}.out").cpu_seconds
    with cluster() as (broker, folder), Pipeline(broker, "reviews", folder) as stream:
        plain_rate = plain_worker(broker, folder, data, records[:2500])
        started = time.monotonic()
        worker = stream.start(REAL).wait_until_ready()
        print(f"ready after {time.monotonic() - started:.1f} s")
        seconds, cpu, _ = work_through(stream, [worker], records)
        rate = len(records) / cpu
        print(
            f"{len(records):,} reviews in {seconds:.1f} s, with a peak of {worker.memory():.0f} MB"
        )
        print(
            f"{rate:,.0f} a worker CPU-second: {rate / file_rate:.0%} of analyze's {file_rate:,.0f}"
            f", and {rate / plain_rate:.1f} times the plain assembly's {plain_rate:,.0f}"
        )
        for stage in ("analyse", "ledger", "windows", "detect", "alerts", "learn"):
            busy = worker.metric("reviewpulse_batch_seconds_sum", stage=stage)
            print(f"  {stage}: {busy / len(records) * 1e6:.0f} µs of clock time a review")
        recount(stream, records)
        latency(stream, records, rate / 2)
        latency(stream, records, 100)
        hand_over(stream, worker)


def plain_worker(broker, folder, data, records, warm_up=300):
    """Reviews for each CPU-second of the plain assembly's Faust worker."""
    from tests.benchmarks.speed import plain

    def used_after(part, total):
        broker.produce(plain.INPUT, part)
        wait_for(lambda: worker.poll() or len(broker.read(plain.OUTPUT)) >= total, 600, pause=1)
        assert worker.poll() is None
        return cpu_seconds(worker.pid)

    for topic in (plain.INPUT, plain.OUTPUT):
        broker.create_topic(topic, 4)
    arguments = ["-m", plain.__name__, broker.address, folder / "plain", data]
    worker = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.DEVNULL)
    try:
        warm = used_after(records[:warm_up], warm_up)
        return (len(records) - warm_up) / (used_after(records[warm_up:], len(records)) - warm)
    finally:
        worker.kill()


def recount(stream, records):
    results, aggregates = stream.results(), stream.aggregates()
    once = Counter(result["id"] for result in results) == Counter(r["key"] for r in records)
    wrong = differences(aggregates, recount_results(results))
    print(f"one result each: {once}; {len(wrong)} of {len(aggregates):,} aggregates are wrong")


def latency(stream, records, rate, seconds=20):
    """Each review has a product of its own, so that its aggregate can be told from the others."""
    sent, seen = {}, {"analyzed": {}, "metrics": {}}
    named = [
        (
            f"timed-{rate:.0f}-{n}",
            json.loads(record["value"])
            | {"id": f"timed-{rate:.0f}-{n}", "product_id": f"timed-{rate:.0f}-{n}"},
        )
        for n, record in enumerate(records[: int(rate * seconds)])
    ]

    def stamped():
        # A new producer takes half a second to connect, which is none of the worker's time.
        yield json.dumps({"text": ""})
        time.sleep(2)
        for name, review in paced(named, rate):
            sent[name] = time.monotonic()
            yield {"key": name, "value": json.dumps(review)}

    settings = {"group.id": "latency", "fetch.wait.max.ms": 10, "enable.auto.commit": False}
    consumer = Consumer(stream.broker.client_settings | settings)
    topics = [f"{stream.name}.{suffix}" for suffix in seen]
    consumer.assign(
        [TopicPartition(t, n, OFFSET_END) for t in topics for n in stream.broker.partitions(t)]
    )
    consumer.poll(2)
    sender = threading.Thread(target=stream.broker.produce, args=(stream.name, stamped()))
    sender.start()
    arrivals = []
    while (message := consumer.poll(5)) or sender.is_alive():
        arrivals.append((time.monotonic(), message))
    consumer.close()
    for at, message in arrivals:
        if message and (name := json.loads(message.value()).get("product_id")):
            seen[message.topic().rpartition(".")[2]].setdefault(name, at)
    for suffix, times in seen.items():
        waits = [at - sent[name] for name, at in times.items() if name in sent]
        median, worst = np.percentile(waits, [50, 99])
        print(f"at {rate:,.0f} a second, to {suffix}: median {median:.3f} s, 99th {worst:.3f} s")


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


def two_workers(data):
    """Each worker has a core. With two, the broker and the sender take a share of those."""
    records = list(renamed(data, 100_000))
    cores, rates = sorted(os.sched_getaffinity(0)), []
    with cluster() as (broker, folder):
        for size in (1, 2):
            with Pipeline(broker, f"workers-{size}", folder) as stream:
                workers = [stream.start(REAL, state=f"{size}-{n}") for n in range(size)]
                for worker, core in zip(workers, cores, strict=False):
                    os.sched_setaffinity(worker.process.pid, [core])
                work_through(stream, [w.wait_until_ready() for w in workers], records[:5000])
                seconds, _, others = work_through(stream, workers, records[5000:])
                rates.append(len(records[5000:]) / (seconds - others / 2 * (size - 1)))
                print(
                    f"{size}: {seconds:.1f} s; the broker and sender used {others:.1f} CPU-seconds"
                )
    print(f"{rates[0]:,.0f} and {rates[1]:,.0f} reviews a second: {rates[1] / rates[0]:.2f} times")


def renamed(data, total, **more):
    """The corpus again and again, as new reviews."""
    reviews = [json.loads(record["value"]) for record in as_records(path_of(data, SHOP))]
    for number, review in islice(zip(count(), cycle(reviews)), total):
        yield {"key": f"r{number}", "value": json.dumps(review | {"id": f"r{number}"} | more)}


def soak(data):
    records = paced(renamed(data, SOAK_MINUTES * 60 * SOAK_RATE, timestamp=None), SOAK_RATE)
    with cluster() as (broker, folder), Pipeline(broker, "reviews", folder) as stream:
        worker = stream.start(REAL).wait_until_ready()
        for minutes in range(3, SOAK_MINUTES + 1, 3):
            broker.produce(stream.name, islice(records, 3 * 60 * SOAK_RATE))
            resident = worker.metric("process_resident_memory_bytes") / 2**20
            print(f"{minutes} min: {worker.metric(RESULTS):,.0f} reviews, {resident:.0f} MB")
