import asyncio
import json
import random
from collections import Counter
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from reviewpulse.topics.online import messages
from reviewpulse_stream.runtime.fetching import Fetcher
from reviewpulse_stream.runtime.joining import Batch, Joiner
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.pace import Pace
from reviewpulse_stream.stages.analyse import Analysis
from tests.stream.memory_pipeline import MemoryOutbox, MemoryPipeline

PLACE = TopicPartition("reviews", 0)


class Consumer:
    """Hands out these fetches. Only the first has been made ahead, if `ahead`."""

    def __init__(self, *sizes, ahead=True, end=None):
        self.sizes, self.end = list(sizes), end
        self.left = self.sizes.pop(0) if ahead else 0
        self.taken = 0

    async def getmany(self, timeout_ms, max_records):
        if not self.left and timeout_ms and self.sizes:
            self.left = self.sizes.pop(0)
        count = min(self.left, max_records)
        self.left, self.taken = self.left - count, self.taken + count
        return {PLACE: [SimpleNamespace(serialized_value_size=10)] * count} if count else {}

    async def position(self, place):
        return self.taken

    def last_stable_offset(self, place):
        return self.end or self.taken


def batches(consumer, count, most_records=100):
    """The size of each batch, and a 0 for each wait."""
    steps = []

    async def linger(since):
        steps.append(0)

    async def run():
        fetcher = Fetcher(consumer, PLACE, linger)
        for _ in range(count):
            steps.append(len(await fetcher.batch(most_records, 10_000, 10)))

    asyncio.run(run())
    return steps


def test_a_trickle_is_taken_in_two_fetches_a_batch():
    assert batches(Consumer(3, 4, 5, 6), 1) == [7]
    assert batches(Consumer(3, 4, ahead=False), 1) == [0, 7]


def test_a_backlog_is_taken_without_waiting():
    assert batches(Consumer(70, 70, 70, 40, end=250), 3) == [100, 100, 50]


def test_a_slow_stage_takes_a_second_of_records():
    pace = Pace(batch_seconds=1)
    pace.computed(200, 4)
    assert pace.most_records == 50
    pace.computed(50, 0.001)
    assert pace.most_records == Pace(None).most_records


def test_small_batches_are_joined_and_fail_together():
    calls = []

    async def compute(joined):
        calls.append([len(batch.records) for batch in joined])
        if len(calls) == 1:
            raise OSError

    async def run():
        joiner = Joiner(compute)
        jobs = [joiner.compute(Batch([0] * size, None, None), 10) for size in (3, 4, 9, 1, 30)]
        return await asyncio.gather(*jobs, return_exceptions=True)

    assert [bool(error) for error in asyncio.run(run())] == [True, True, False, False, False]
    assert calls == [[3, 4], [9, 1], [30]]


def test_the_batch_of_a_stopped_task_is_not_computed():
    calls = []

    async def compute(joined):
        calls.append([len(batch.records) for batch in joined])

    async def run():
        joiner = Joiner(compute)
        batches = [Batch([0] * size, None, None) for size in (30, 3, 4)]
        jobs = [asyncio.create_task(joiner.compute(batch, 10)) for batch in batches]
        await asyncio.sleep(0)
        jobs[0].cancel()
        jobs[1].cancel()
        await jobs[2]

    asyncio.run(run())
    assert calls == [[4]]


@pytest.mark.parametrize("limit", [20_000, 1 << 20, 1_048_588])
@pytest.mark.parametrize("repeated", [b"", b"same"])
def test_what_does_not_compress_still_fits_its_topic(tmp_path, limit, repeated):
    cluster, chance = MemoryPipeline(tmp_path).cluster, random.Random(1)
    topic = cluster.topics.snapshots
    cluster.limits[topic.name] = limit
    outbox = Outbox(SimpleNamespace(_txn_manager=SimpleNamespace(transactional_id="t")), cluster)
    noise = b"".join(chance.randbytes(61) + repeated for _ in range(limit // 61))
    pieces = [noise[at : at + 500] for at in range(0, len(noise), 500)]
    outbox.send_all(topic, 0, [(None, value) for value in (noise[: cluster.room(topic)], *pieces)])
    batches = outbox._batches[topic.name, 0]
    assert sum(batch.record_count() for batch in batches) == 1 + len(pieces)
    assert max(len(batch._build()) for batch in batches) <= limit


@pytest.mark.parametrize("odd", [b"{", b'{"text": "crash"}', b'{"text": "hinge=-1"}'])
def test_joined_batches_fill_the_outboxes_that_they_would_alone(tmp_path, odd):
    """Each outbox commits by itself, so nothing of one partition may be in another's."""
    with MemoryPipeline(tmp_path) as pipeline:
        pipeline.run()
        for partition in range(3):
            for number in range(4):
                text = f"battery=-0.5 word{'abc'[partition]} thing{'wxyz'[number]}"
                pipeline.append("reviews", partition, None, json.dumps({"text": text}).encode())
            pipeline.append("reviews", partition, None, odd)
        analysis, state = (
            Analysis(pipeline.context, pipeline.serving),
            pipeline.states["analyse", 0],
        )
        joined, alone = (
            [
                Batch(pipeline.logs["reviews", partition], MemoryOutbox(pipeline.cluster), state)
                for partition in range(3)
            ]
            for _ in range(2)
        )
        analysis.process(joined)
        for batch in alone:
            analysis.process([batch])

    def sent(batch):
        words, others = Counter(), []
        for topic, *record in batch.outbox.sent:
            if topic.endswith("documents"):
                corpus = messages.decode(record[2])
                words.update(corpus.vocabulary[word] for word in corpus.words)
            else:
                others.append((topic, *record))
        return words, others

    assert [sent(batch) for batch in joined] == [sent(batch) for batch in alone]
    assert sent(joined[1])[0]["wordb"] == 4
