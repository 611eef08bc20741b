"""Workers on real Kafka, with every stage and transactions."""

import json
import os
import random
import re
import subprocess
import sys
import threading
import time
import uuid
from collections import Counter
from itertools import chain, count, cycle, islice

import numpy as np
from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from reviewpulse_stream.metrics.counters import STAGES
from tests.benchmarks.speed.measure import analyze_rates, cpu_seconds
from tests.integration.broker import wait_for
from tests.integration.recount import differences, recount_results
from tests.integration.workers import REAL, Pipeline

RESULTS = "reviewpulse_results_total"
SOAK_MINUTES, SOAK_RATE = 30, 300
LATENCY_SECONDS = 65
"""Long enough to include the page's store and the learner, which work every 30 s and 60 s."""
WEEK = 7 * 86_400
IN_AN_APP = """
import os, faust, reviewpulse_stream
folder, broker, port = (os.environ[f"REVIEWPULSE_{n}"] for n in ("STATE_DIR", "BROKER", "PORT"))
app = faust.App(
    os.environ["REVIEWPULSE_PIPELINE"] + "-app", broker=f"kafka://{broker}",
    datadir=f"{folder}-faust", web_bind="127.0.0.1", web_port=int(port),
)
reviewpulse_stream.install(app, prefix="")
faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
"""


class Shop:
    """The corpus again and again, as new reviews of 2,000 products."""

    def __init__(self, run):
        self._reviews, self._chance = zip(count(), cycle(run.shop)), random.Random(1)

    def take(self, total, times=None):
        """Without `times`, each review has the time at which it reaches Kafka."""
        for number, review in islice(self._reviews, total):
            product = f"{review['category']}-{self._chance.randrange(200)}"
            own = {"id": f"r{number}", "product_id": product, "timestamp": times and next(times)}
            yield {"key": own["id"], "value": json.dumps(review | own, ensure_ascii=False)}

    def spread(self, total, first_day, last_day):
        """In order of time, between so many days ago."""
        start, stop = (time.time() - days * 86_400 for days in (first_day, last_day))
        return list(self.take(total, map(int, np.linspace(start, stop, total))))

    def shuffled(self, total):
        """At random times of the last week, so that most come late."""
        now = int(time.time())
        return list(self.take(total, (now - self._chance.randrange(WEEK) for _ in count())))


def pipeline(run):
    name = f"speed-{uuid.uuid4().hex[:8]}"
    (run.folder / name).mkdir()
    return Pipeline(run.broker, name, run.folder / name)


def paced(records, rate):
    started = time.monotonic()
    for number, record in enumerate(records):
        if (early := started + number / rate - time.monotonic()) > 0.002:
            time.sleep(early)
        yield record


def work_through(stream, workers, records):
    """The clock time, and the CPU time of the workers and of all else, to count these records.

    The workers' time includes the topics, and the page's store, which is filled every 30 s.
    """
    others = [
        os.getpid(),
        *([stream.broker.process.pid] if hasattr(stream.broker, "process") else []),
    ]

    def used():
        return sum(cpu_seconds(worker.process.pid) for worker in workers)

    def is_idle():
        before = used()
        time.sleep(0.5)
        return used() - before < 0.04 * len(workers)

    started, own, other = time.monotonic(), used(), sum(map(cpu_seconds, others))
    stream.broker.produce(stream.name, records)
    while left := stream.backlog([""]):
        assert all(worker.process.poll() is None for worker in workers)
        time.sleep(min(2, max(0.1, left / 5000)))
    stream.drain(600)
    seconds, other = time.monotonic() - started, sum(map(cpu_seconds, others)) - other
    wait_for(lambda: not stream.backlog([".internal.documents"]))
    wait_for(is_idle, pause=0)
    return seconds, used() - own, other


def stage_seconds(worker):
    found = re.findall(r'_cpu_seconds_total\{stage="(\w+)"\} (\S+)', worker.get("/metrics"))
    return np.array([float(dict(found)[stage]) for stage in STAGES])


def fast_worker(run):
    one_worker(run, "fast")


def careful_worker(run):
    one_worker(run, "careful")


def one_worker(run, effort):
    shop = Shop(run)
    batches = {
        "after the start": shop.spread(run.count(effort, 14), 14, 7),
        "in order": shop.spread(run.count(effort, 22), 7, 0),
    }
    if effort == "fast":
        batches["shuffled"] = shop.shuffled(run.count(effort, 12))
    _, file_rate, _ = analyze_rates([record["value"] for record in batches["in order"]], effort)
    print(f"analyze: {file_rate:,.0f} a CPU-second, or {1e6 / file_rate:,.0f} µs a review")
    with pipeline(run) as stream:
        started, rates = time.monotonic(), {}
        worker = stream.start(REAL, effort=effort).wait_until_ready()
        print(f"ready after {time.monotonic() - started:.1f} s")
        for name, records in batches.items():
            before, size = stage_seconds(worker), len(records)
            seconds, cpu, _ = work_through(stream, [worker], records)
            costs = dict(zip(STAGES, stage_seconds(worker) - before, strict=True))
            costs["Kafka, state and page"] = cpu - sum(costs.values())
            rates[name] = size / cpu
            print(
                f"{size:,} reviews, {name}: {size / seconds:,.0f} a second, and {size / cpu:,.0f} "
                f"a CPU-second: {size / cpu / file_rate:.0%} of analyze\n  µs a review:",
                ", ".join(f"{stage} {cost / size * 1e6:,.0f}" for stage, cost in costs.items()),
            )
        latency(stream, shop, rates["in order"] / 2, max(3, LATENCY_SECONDS * run.scale))
        skipped = worker.metric("reviewpulse_topic_reviews_total", outcome="skipped")
        print(f"a peak of {worker.memory():.0f} MB; the learner skipped {skipped:,.0f}")
        sent = worker.metric(RESULTS)
        worker.stop()
        results, aggregates = stream.results(), stream.aggregates()
        once = set(Counter(result["id"] for result in results).values()) == {1}
        wrong = differences(aggregates, recount_results(results))
        print(
            f"one result each: {once and len(results) == sent}; "
            f"{len(wrong)} of {len(aggregates):,} aggregates are wrong"
        )


def latency(stream, shop, rate, seconds):
    """One review in ten is timed. It has a product of its own, so that its count can be told."""
    sent, seen = {}, {"analyzed": {}, "counts": {}}
    records = list(shop.take(int(rate * seconds)))
    for record in records[:: 10 if rate > 200 else 1]:
        review = json.loads(record["value"]) | {"product_id": f"timed-{record['key']}"}
        record["value"] = json.dumps(review, ensure_ascii=False)

    def stamped():
        # A new producer takes half a second to connect, which is none of the worker's time.
        yield json.dumps({"text": ""})
        time.sleep(2)
        for record in paced(records, rate):
            sent[f"timed-{record['key']}"] = time.monotonic()
            yield record

    settings = {"group.id": "latency", "fetch.wait.max.ms": 100, "enable.auto.commit": False}
    consumer = Consumer(stream.broker.client_settings | settings)
    topics = [f"{stream.name}.{suffix}" for suffix in seen]
    consumer.assign(
        [TopicPartition(t, n, OFFSET_END) for t in topics for n in stream.broker.partitions(t)]
    )
    consumer.poll(1)
    sender = threading.Thread(target=stream.broker.produce, args=(stream.name, stamped()))
    sender.start()
    arrivals = []
    while (message := consumer.poll(2)) or sender.is_alive() or stream.backlog():
        arrivals.append((time.monotonic(), message))
    consumer.close()
    for at, message in arrivals:
        if message and (name := json.loads(message.value()).get("product_id")) in sent:
            seen[message.topic().rpartition(".")[2]].setdefault(name, at - sent[name])
    for what, waits in zip(("a result", "a count"), seen.values(), strict=True):
        median, worst = np.percentile(list(waits.values()), [50, 99])
        print(
            f"at {rate:,.0f} a second, to {what}: median {median:.3f} s, 99th percentile "
            f"{worst:.3f} s, of {len(waits):,}"
        )


def two_workers(run):
    """Each worker has a core. With two, the broker and the sender take a share of those."""
    cores, size, rates = sorted(os.sched_getaffinity(0)), run.count("fast", 24), []
    for number in (1, 2):
        shop = Shop(run)
        with pipeline(run) as stream:
            workers = [stream.start(REAL, state=str(n), effort="fast") for n in range(number)]
            for worker, core in zip(workers, cores, strict=False):
                os.sched_setaffinity(worker.process.pid, [core])
            wait_for(lambda own=workers: all(map(analyses, own)))
            work_through(stream, workers, shop.spread(size // 2, 14, 7))
            seconds, _, others = work_through(stream, workers, shop.spread(size, 7, 0))
            rates.append([size / seconds, size / (seconds - others / 2 * (number - 1))])
            print(f"{number}: {seconds:.1f} s; the broker and sender used {others:.1f} CPU-seconds")
    (one, _), (two, apart) = rates
    print(
        f"{one:,.0f} and {two:,.0f} reviews a second: {two / one:.2f} times, "
        f"or {apart / one:.2f} without the broker's and sender's share of the cores"
    )


def analyses(worker):
    return worker.wait_until_ready().metric("reviewpulse_tasks", stage="analyse")


def in_an_app(run):
    for name, command in (("install(app)", ["-c", IN_AN_APP]), ("reviewpulse run", REAL)):
        shop, size = Shop(run), run.count("fast", 10)
        with pipeline(run) as stream:
            worker = stream.start(command, effort="fast").wait_until_ready()
            work_through(stream, [worker], shop.spread(size // 2, 14, 7))
            seconds, cpu, _ = work_through(stream, [worker], shop.spread(size, 7, 0))
        print(f"{name}: {size / seconds:,.0f} a second, and {size / cpu:,.0f} a CPU-second")


def hand_over(run):
    with pipeline(run) as stream:
        staying = stream.start(REAL).wait_until_ready()
        for how in ("stop", "kill"):
            leaving = stream.start(REAL, state=how).wait_until_ready()
            staying.wait_until_ready()
            began = time.monotonic()
            getattr(leaving, how)()
            for partition in stream.broker.partitions(stream.name):
                review = {"text": "电池很差", "product_id": f"{how}{partition}"}
                stream.send(review, partition=partition)
            stream.drain()
            print(
                f"{how}: the other worker counts everything after {time.monotonic() - began:.1f} s"
            )


def plain_worker(run, total=2500, warm_up=300):
    """The plain assembly's Faust worker, to hold beside the part `fast`."""
    from tests.benchmarks.speed import plain

    broker, shop = run.broker, Shop(run)

    def used_after(more, total):
        broker.produce(plain.INPUT, shop.take(more))
        wait_for(lambda: worker.poll() or len(broker.read(plain.OUTPUT)) >= total, 600, pause=1)
        assert worker.poll() is None
        return cpu_seconds(worker.pid)

    for topic in (plain.INPUT, plain.OUTPUT):
        broker.create_topic(topic, 4)
    arguments = ["-m", plain.__name__, broker.address, run.folder / "plain", run.data]
    worker = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.DEVNULL)
    try:
        warm = used_after(warm_up, warm_up)
        print(f"{total / (used_after(total, warm_up + total) - warm):,.0f} a CPU-second")
    finally:
        worker.kill()


def soak(run):
    """A burst every 15 s. The scale is of the rate, and not of the time."""
    shop, size = Shop(run), round(15 * SOAK_RATE * run.scale)
    bursts = paced((shop.take(size) for _ in range(4 * SOAK_MINUTES)), 1 / 15)
    with pipeline(run) as stream:
        worker = stream.start(REAL, effort="fast").wait_until_ready()
        for minutes in range(3, SOAK_MINUTES + 1, 3):
            run.broker.produce(stream.name, chain.from_iterable(islice(bursts, 12)))
            resident = worker.metric("process_resident_memory_bytes") / 2**20
            print(
                f"{minutes} min: {worker.metric(RESULTS):,.0f} reviews, {resident:.0f} MB, "
                f"and a peak of {worker.memory():.0f}",
                flush=True,
            )
