"""Workers as real processes, and a pipeline as seen from outside."""

import json
import os
import subprocess
import sys
import urllib.request
from itertools import groupby
from pathlib import Path

import msgspec
from confluent_kafka import Consumer, KafkaException, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from tests.integration.broker import free_port, wait_for
from tests.integration.forked import ForkedWorker

SCRIPTED = [str(Path(__file__).with_name("scripted.py"))]
REAL = ["-m", "reviewpulse_stream", "run"]
STAGES = (
    "",
    ".internal.ballots",
    ".internal.changes",
    ".internal.review_changes",
    ".internal.sightings",
)


class WorkerProcess:
    def __init__(self, command, state_dir, settings):
        self.port = settings.get("port") or free_port()
        self.state_dir = state_dir
        self.trap = Path(f"{state_dir}.trap")
        self.log_file = state_dir.with_name(f"{state_dir.name}-{self.port}.log")
        settings = {"port": self.port, "state_dir": state_dir} | settings
        variables = {
            f"REVIEWPULSE_{key.upper()}": str(value) for key, value in settings.items() if value
        }
        with self.log_file.open("w") as log:
            if command[:1] == SCRIPTED:
                self.process = ForkedWorker(command[1:], os.environ | variables, self.log_file)
            else:
                self.process = subprocess.Popen(
                    [sys.executable, *command], env=os.environ | variables, stdout=log, stderr=log
                )

    @property
    def log(self):
        return self.log_file.read_text()

    def get(self, path):
        """The body, or None if the request fails."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{self.port}{path}", timeout=30) as response:
                return response.read().decode()
        except OSError:
            return None

    def is_ready(self, prefix=""):
        assert self.process.poll() is None, self.log
        return self.get(f"{prefix}/readyz")

    def wait_until_ready(self):
        wait_for(self.is_ready, 300)
        return self

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def set_trap(self, topic, signal):
        """Have a scripted worker signal itself inside its next transaction to this topic."""
        draft = self.trap.with_suffix(".draft")
        draft.write_text(f"{topic} {signal:d}")
        draft.rename(self.trap)

    def memory(self):
        """The peak resident size, in MB. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def error(self):
        """The last line of a worker that gives up."""
        assert self.process.wait(180) == 1, self.log
        assert "Traceback" not in self.log, self.log
        return self.log.splitlines()[-1]


class Pipeline:
    def __init__(self, broker, name, directory):
        self.broker = broker
        self.name = name
        self.directory = directory
        self.group = f"reviewpulse.{name}"
        self.workers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def start(self, command=SCRIPTED, state="state", **settings):
        settings = {"broker": self.broker.address, "pipeline": self.name} | settings
        self.workers.append(WorkerProcess(command, self.directory / state, settings))
        return self.workers[-1]

    def send(self, *reviews, **where):
        """Reviews as dicts, or raw bytes. `where` may give a key or a partition."""
        values = (json.dumps(r).encode() if isinstance(r, dict) else r for r in reviews)
        self.broker.produce(self.name, ({"value": value} | where for value in values))

    def backlog(self, sources=STAGES):
        """How many offsets wait at the first stage that has any. It may be too high."""
        consumer = Consumer(self.broker.client_settings | {"group.id": self.group})
        try:
            topics = consumer.list_topics(timeout=20).topics
            names = [self.name + suffix for suffix in sources]
            places = [TopicPartition(name, n) for name in names for n in topics[name].partitions]
            # Ends are read last, so that nothing can pass unseen from one stage to another.
            for _, done in groupby(consumer.committed(places, 20), lambda place: place.topic):
                ends = ((consumer.get_watermark_offsets(at, 20)[1], at.offset) for at in done)
                if waiting := sum(max(0, end - max(0, offset)) for end, offset in ends):
                    return waiting
            return 0
        except (KafkaException, KeyError, TypeError):
            return 1
        finally:
            consumer.close()

    def drain(self, seconds=180):
        try:
            wait_for(lambda: not self.backlog(), seconds)
        except AssertionError as error:
            error.add_note("\n".join(worker.log[-3000:] for worker in self.workers[-4:]))
            raise

    def lose_group(self):
        """As when its offsets expire. Kafka allows it once no worker is a member."""

        def is_deleted():
            return not self.broker.admin.delete_consumer_groups([self.group])[
                self.group
            ].exception()

        wait_for(is_deleted)

    def results(self):
        return [json.loads(message.value()) for message in self.read("analyzed")]

    def read(self, suffix):
        return self.broker.read(f"{self.name}.{suffix}")

    def aggregates(self):
        """The last record of each key. No key may be on two partitions."""
        latest, partitions = {}, {}
        for message in self.read("metrics"):
            assert partitions.setdefault(message.key(), message.partition()) == message.partition()
            latest[message.key()] = message.value()
        return list(map(msgspec.json.decode, latest.values()))

    def counts(self, scope="product"):
        """Once all is counted: the negative and positive votes of each subject and group."""
        self.drain()
        counts = {}
        for aggregate in self.aggregates():
            if aggregate["scope"] == scope:
                key = aggregate.get("product_id") or aggregate["category"], aggregate["group"]
                negative, positive = counts.get(key, (0, 0))
                counts[key] = negative + aggregate["negative"], positive + aggregate["positive"]
        return counts
