"""Workers as a cluster changes around them."""

import json
import re
import socket
import subprocess

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from tests.integration.broker import DEPLOY, wait_for
from tests.integration.workers import Pipeline

pytestmark = pytest.mark.kafka

PRODUCTS = [f"p{number}" for number in range(30)]


def reviews(text):
    return [{"id": name, "product_id": name, "category": name, "text": text} for name in PRODUCTS]


def test_more_partitions_and_workers_split_no_count(stream, kafka):
    first = stream.start(partitions=2).wait_until_ready()
    stream.send(*reviews("battery=-1"))
    stream.drain()

    grown = ["", ".analyzed", ".metrics"]
    grown += [f".internal.{name}" for name in ("ballots", "ledger", "changes", "windows")]
    changes = kafka.admin.create_partitions([NewPartitions(stream.name + s, 5) for s in grown])
    for change in changes.values():
        change.result()
    wait_for(lambda: len(kafka.partitions(stream.name)) == 5)
    stream.send(*reviews("battery=1 screen=1"), partition=4)
    stream.drain()
    second = stream.start(state="second", partitions=5).wait_until_ready()
    stream.send(*reviews("battery=1"), partition=3)

    assert stream.counts() == {
        (name, group): (0, positive)
        for name in PRODUCTS
        for group, positive in (("battery", 1), ("screen", 0))
    }

    def shares():
        return [worker.metric("reviewpulse_votes") for worker in (first, second)]

    wait_for(lambda: sum(shares()) == len(PRODUCTS))


def test_state_is_restored_past_the_empty_markers_that_compaction_leaves(stream, kafka):
    ledger = f"{stream.name}.internal.ledger"
    eager = {"segment.ms": "1", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0"}
    kafka.create_topic(ledger, config={"cleanup.policy": "compact"} | eager)
    worker = stream.start(partitions=1).wait_until_ready()
    stream.send(*reviews("battery=-1"))
    stream.drain()
    worker.stop()

    crashed, successor = (
        Producer(kafka.client_settings | {"transactional.id": stream.name}) for _ in range(2)
    )
    crashed.init_transactions(60)
    crashed.begin_transaction()
    crashed.produce(ledger, b"aborted", b"rp0")
    crashed.flush(60)
    successor.init_transactions(60)

    def has_an_empty_marker():
        kafka.produce(ledger, [{"key": "!padding", "value": "a new segment"}])
        files = ",".join(map(str, kafka.directory.glob(f"data/{ledger}-0/*.log")))
        command = [DEPLOY / "tool", "kafka.tools.DumpLogSegments", "--files", files]
        dump = subprocess.run(command, capture_output=True, text=True).stdout
        return re.search("count: 0 .* isControl: true", dump)

    wait_for(has_an_empty_marker)
    stream.start(state="empty").wait_until_ready()
    stream.send(*reviews("battery=1"))
    assert stream.counts() == {(name, "battery"): (0, 1) for name in PRODUCTS}


def test_two_pipelines_count_one_input_apart(stream, kafka, tmp_path):
    with Pipeline(kafka, f"{stream.name}-daily", tmp_path) as daily:
        stream.start().wait_until_ready()
        daily.start(input_topic=stream.name, window_minutes=1440).wait_until_ready()
        stream.send(*reviews("battery=1"))
        wait_for(lambda: len(daily.aggregates()) == len(stream.aggregates()) == 2 * len(PRODUCTS))
        assert all(row["window_end"].endswith("T00:00:00Z") for row in daily.aggregates())
        assert stream.counts() == {(name, "battery"): (0, 1) for name in PRODUCTS}


def test_topics_are_learnt_once_and_reach_a_new_worker(stream, kafka):
    """The snapshots topic takes only small records, so a model travels in parts."""
    small = {"cleanup.policy": "compact", "max.message.bytes": "1000"}
    kafka.create_topic(f"{stream.name}.internal.snapshots", config=small)
    worker = stream.start().wait_until_ready()
    themes = [[f"{theme}{a}{b}" for a in "abcdef" for b in "abcdef"] for theme in ("cell", "box")]
    texts = [" ".join(words[start : start + 6]) for words in themes for start in range(30)]
    stream.send(*({"text": text} for text in texts * 10))
    wait_for(lambda: worker.metric("reviewpulse_topic_reviews_total", outcome="learned") == 600)
    assert len({message.key() for message in stream.read("internal.snapshots")}) > 2
    worker.stop()

    stream.start(state="empty").wait_until_ready()
    stream.send({"id": "probe", "text": texts[0]})
    stream.drain()
    (probe,) = (result for result in stream.results() if result["id"] == "probe")
    topics = [json.loads(m.value()) for m in stream.read("topics") if m.value()]
    assert probe["topics"][0]["id"] in {topic["id"] for topic in topics}


def test_a_worker_refuses_what_would_make_the_counts_wrong(stream, kafka):
    worker = stream.start(partitions=1).wait_until_ready()
    stream.send(*reviews("battery=1"))
    stream.drain()
    worker.stop()
    assert "counts in windows of 60 minutes" in stream.start(window_minutes=5).error()

    windows = f"{stream.name}.internal.windows"
    kafka.admin.delete_topics([windows])[windows].result()
    wait_for(lambda: not kafka.partitions(windows))
    kafka.create_topic(windows, config={"cleanup.policy": "delete"})
    assert f"{windows} has cleanup.policy=delete" in stream.start().error()

    kafka.admin.delete_topics([windows])[windows].result()
    wait_for(lambda: not kafka.partitions(windows))
    assert f"{windows} has lost state" in stream.start().error()


def test_counting_afresh_as_the_guide_says(stream, kafka):
    worker = stream.start().wait_until_ready()
    stream.send(*reviews("battery=1"))
    before = stream.counts()
    worker.stop()

    topics = kafka.admin.list_topics(timeout=60).topics
    doomed = [name for name in topics if name.startswith(f"{stream.name}.")]
    for deletion in kafka.admin.delete_topics(doomed).values():
        deletion.result()
    kafka.admin.delete_consumer_groups([stream.group])[stream.group].result()
    wait_for(lambda: not any(map(kafka.partitions, doomed)))
    stream.start().wait_until_ready()
    assert stream.counts() == before


def test_a_port_in_use_is_one_line(stream):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot serve on 127.0.0.1" in stream.start(port=taken.getsockname()[1]).error()
