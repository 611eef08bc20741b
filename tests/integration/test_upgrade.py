"""Today's worker takes over a pipeline that release 0.1.0 stored.

The fixture holds the partition, key and value of the records that the release wrote for 571 made-up
reviews, with the starter bundle. Every stage stopped with some of its input unread. Offsets in the
state were renumbered, since the fixture has no transaction markers. Never write it with newer code.
"""

import json
import lzma
from pathlib import Path

import msgspec
import pytest

from reviewpulse.topics import storage
from reviewpulse_stream.kafka.chunks import ChunkJoiner
from tests.integration.broker import wait_for
from tests.integration.recount import differences, recount_results
from tests.integration.workers import REAL

pytestmark = pytest.mark.kafka

FIXTURE = Path(__file__).with_name("first_release.msgpack.xz")
QUEUES = ("analyzed", "ballots", "changes", "documents")
UNSHARDED = ("topics", "layout", "documents", "learner", "snapshots")


def restore(stream):
    stored = msgspec.msgpack.decode(lzma.decompress(FIXTURE.read_bytes()))
    for suffix, records in stored.items():
        topic = f"{stream.name}.{suffix}"
        config = {"cleanup.policy": "delete" if suffix.endswith(QUEUES) else "compact"}
        stream.broker.create_topic(topic, 1 if suffix.endswith(UNSHARDED) else 2, config)
        # Some of the learner's keys hold a topic's name.
        renamed = b"#reviews.", f"#{stream.name}.".encode()
        messages = (
            {"partition": partition, "key": key and key.replace(*renamed), "value": value}
            for partition, key, value in records
        )
        stream.broker.produce(topic, messages)
    return stored


def reviews_learnt(stream):
    snapshots = ChunkJoiner()
    for message in stream.read("internal.snapshots"):
        snapshots.add(message.key(), message.value())
    return storage.unpack_model(snapshots.values["zh/model/phone"]).learnt


def test_counts_and_topics_go_on_from_the_first_release(stream):
    stored = restore(stream)
    stream.broker.create_topic(stream.name, 2)
    # The reviews' dates are fixed, so they must never pass out of retention.
    worker = stream.start(REAL, partitions=2, retention_days=36_500)
    phone = {"product_id": "p0", "category": "phone", "timestamp": "2026-12-01T08:00:00Z"}
    edit = {"id": "r0", "text": "续航很好", "updated_at": "2026-12-05T08:00:00Z"}
    new = ({"id": f"new{number}", "text": "物流很快"} for number in range(50))
    stream.send(*(phone | review for review in (edit, *new)), partition=0)
    stream.send(None, key="r1", partition=0)
    worker.wait_until_ready()
    stream.drain()

    results = stream.results()
    assert len(results) == len(stored["analyzed"]) + 52
    current = {(result["id"], "follow_up" in result["flags"]): result for result in results}
    assert current["r1", False]["flags"] == ["deleted"]
    assert [mention["polarity"] for mention in current["r0", False]["mentions"]] == ["positive"]
    assert differences(stream.aggregates(), recount_results(current.values())) == {}

    chinese = sum(result["language"] == "zh" for result in results)
    wait_for(lambda: reviews_learnt(stream) == chinese, pause=1)
    before = {key: json.loads(value) for _, key, value in stored["topics"]}
    after = {message.key(): message.value() for message in stream.read("topics")}
    # Those that only the bundle had brought are withdrawn.
    kept = {key: json.loads(value) for key, value in after.items() if value}
    assert after.keys() == before.keys() and kept
    assert all(topic["updated_at"] > before[key]["updated_at"] for key, topic in kept.items())
    assert "not from a worker" not in worker.log
    worker.stop()
