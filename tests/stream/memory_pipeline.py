"""The worker's real stages with no broker: topics in memory, and a clock that the test moves.

    with MemoryPipeline(tmp_path) as pipeline:
        pipeline.send({"id": "r1", "product_id": "p", "text": "battery=-0.5 fire"})
        (alert,) = pipeline.read("alerts")
        pipeline.wait(days=8)

It says nothing of transactions or rebalances. Those need the tests on real Kafka.
"""

import json
import tempfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from aiokafka import ConsumerRecord

from reviewpulse.epoch import milliseconds
from reviewpulse_stream.kafka.cluster import FORMAT, Cluster, PipelineLayout
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.metrics.counters import Metrics
from reviewpulse_stream.releases.serving import Serving
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.store import StateStore, TaskState
from reviewpulse_stream.runtime.task import POSITION
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.worker import all_stages
from tests.integration.scripted import ScriptedAnalyzer

START = datetime(2027, 1, 1, tzinfo=UTC)


class MemoryOutbox(Outbox):
    def __init__(self, cluster):
        super().__init__(None, cluster)
        self.sent = []

    def send(self, topic, partition, key, value, headers=None):
        self.sent.append((topic.name, partition, key, value, headers or ()))

    def send_all(self, topic, partition, records):
        for key, value in records:
            self.send(topic, partition, key, value)

    def partitioner(self, topic):
        return lambda key: 0


class MemoryPipeline:
    """Topics are named by what follows `reviews.`, such as `alerts` or `internal.ledger`."""

    def __init__(self, folder, analyzer=None, now=START, shards=2, **settings):
        """The analysis is scripted unless an analyzer is given."""
        self.now = now
        self.logs = defaultdict(list)
        """The records of each topic and partition."""
        self.serving = Serving(analyzer or ScriptedAnalyzer())
        settings = Settings(**settings)
        self.topics = PipelineTopics(settings)
        layout = PipelineLayout(FORMAT, "test", settings.window_minutes, shards, shards)
        self.cluster = Cluster({}, self.topics, False, {}, layout)
        self.context = StageContext(settings, self.cluster, Metrics(), lambda: self.now.timestamp())
        self.states = {}
        """By stage name and partition."""
        self._folder, self._store, self._tasks = folder, None, []
        self._positions = defaultdict(int)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.restart()

    def append(self, topic, partition, key, value, headers=()):
        """Write one record to the topic of this full name, and run no stage."""
        log = self.logs[topic, partition]
        log.append(
            ConsumerRecord(
                topic=topic,
                partition=partition,
                offset=len(log),
                timestamp=milliseconds(self.now),
                timestamp_type=0,
                key=key,
                value=value,
                checksum=None,
                serialized_key_size=len(key or b""),
                serialized_value_size=len(value or b""),
                headers=tuple(headers),
            )
        )

    def send(self, *reviews, key=None):
        """One batch of reviews, as dicts or raw bytes, through every stage."""
        for review in reviews:
            value = json.dumps(review, default=str).encode() if isinstance(review, dict) else review
            self.append(self.topics.input.name, 0, key, value)
        self.run()

    def wait(self, **span):
        """Move the clock by a timedelta's arguments, and let every stage see it."""
        self.now += timedelta(**span)
        self.run()

    def run(self):
        """Give each task what waits for it, if anything, in the order of the flow."""
        if self._store is None:
            self._start()
        tasks = self._tasks
        while tasks:
            self._run(tasks)
            # The stages of the alerts also send to those before them.
            places = (((task[0].source.name, task[1]), task) for task in self._tasks)
            tasks = [task for at, task in places if self._positions[at] < len(self.logs[at])]

    def _run(self, tasks):
        for stage, partition, state, process in tasks:
            place = stage.source.name, partition
            records, outbox = (
                self.logs[place][self._positions[place] :],
                MemoryOutbox(self.cluster),
            )
            process(records, outbox)
            self._positions[place] += len(records)
            if stage.changelog:
                if records:
                    POSITION.set(state, self._positions[place])
                for key, value in state.pending.items():
                    outbox.send(stage.changelog, partition, key, value)
                state.save(state.pending, 0)
            for topic, *record in outbox.sent:
                assert topic in [each.name for each in (*stage.sinks, stage.changelog) if each]
                self.append(topic, *record)
            outbox.apply_counts()

    def restart(self):
        """Lose the worker. The next run restores a new one from the changelog topics."""
        if self._store:
            self._store.close()
        self._store, self._tasks = None, []

    def records(self, name):
        topic = f"{self.context.settings.pipeline}.{name}"
        return [one for place in sorted(self.logs) if place[0] == topic for one in self.logs[place]]

    def read(self, name):
        """The JSON values of a topic."""
        return [json.loads(record.value) for record in self.records(name) if record.value]

    def latest(self, name):
        """What a compacted topic would keep: the last JSON value of each key."""
        values = {record.key: record.value for record in self.records(name)}
        return [json.loads(value) for value in values.values() if value]

    def _start(self):
        self._store = StateStore(Path(tempfile.mkdtemp(dir=self._folder)), "test")
        for stage in all_stages(self.context, self.serving):
            for partition in range(stage.partitions or 1):
                state = TaskState(self._store, f"{stage.source.name}-{partition}")
                if stage.changelog:
                    changes = self.logs[stage.changelog.name, partition]
                    state.save({record.key: record.value for record in changes}, 0)
                    self._positions[stage.source.name, partition] = POSITION.get(state)
                    if stage.reread_from and (offset := stage.reread_from(state)) is not None:
                        self._positions[stage.source.name, partition] = offset
                self.states[stage.name, partition] = state
                self._tasks.append((stage, partition, state, stage.start(state, partition)))
