"""What happens to a real cluster over the years. No count may be lost or doubled by it."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import TopicPartition

from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings
from tests.integration.broker import wait_for
from tests.integration.workers import SCRIPTED
from tests.stream.command import run_command

pytestmark = pytest.mark.kafka

NAMELESS = {"product_id": "p", "text": "battery=-1"}


def alert_states(stream):
    return [json.loads(message.value())["state"] for message in stream.read("alerts")]


def test_a_lost_group_doubles_nothing_and_a_new_input_topic_erases_nothing(stream, kafka):
    worker = stream.start(partitions=1).wait_until_ready()
    stream.send(NAMELESS, NAMELESS, b"not JSON", {"id": "x", "product_id": "q", "text": "fire"})
    stream.drain()
    stream.send(None, key="x")
    stream.drain()
    worker.stop()
    before = alert_states(stream)
    assert (before[0], before[-1]) == ("firing", "resolved")

    stream.lose_group()
    worker = stream.start(partitions=1).wait_until_ready()
    assert stream.counts() == {("p", "battery"): (2, 0)}
    assert (len(stream.results()), len(stream.read("dead")), alert_states(stream)) == (4, 1, before)

    # Under the running worker, and with more records than the old topic had.
    kafka.delete_topic(stream.name)
    kafka.create_topic(stream.name)
    stream.send(*[NAMELESS] * 8)
    assert stream.counts() == {("p", "battery"): (10, 0)}

    worker.stop()
    kafka.delete_topic(stream.name)
    kafka.create_topic(stream.name)
    stream.send(NAMELESS)
    worker = stream.start(partitions=1)
    assert stream.counts() == {("p", "battery"): (11, 0)}
    firsts = {f"{stream.name}-0-0{generation}" for generation in ("", "~1", "~2")}
    assert firsts <= {result["id"] for result in stream.results()}
    assert worker.metric("reviewpulse_lost_records_total") == 0


def test_input_that_was_removed_unread_is_counted_and_logged(stream, kafka):
    def remove(before):
        place = TopicPartition(stream.name, 0, before)
        for removal in kafka.admin.delete_records([place]).values():
            removal.result()

    kafka.create_topic(stream.name)
    stream.send(NAMELESS, NAMELESS, NAMELESS)
    remove(2)  # Before the pipeline's time, so no loss of its own.
    worker = stream.start(partitions=1).wait_until_ready()
    stream.drain()
    assert worker.metric("reviewpulse_lost_records_total") == 0
    worker.stop()

    stream.send(*[NAMELESS] * 7)
    remove(8)
    worker = stream.start(partitions=1).wait_until_ready()
    assert stream.counts() == {("p", "battery"): (3, 0)}
    assert worker.metric("reviewpulse_lost_records_total", stage="analyse") == 5
    assert f"removed up to 5 records of {stream.name}-0 before they were read" in worker.log


def test_an_aggregate_is_kept_for_history_days_from_its_last_change(stream, kafka):
    def write(key, days):
        written = int((now - timedelta(days)).timestamp() * 1000)
        kafka.produce(topic, [{"key": key, "value": "{}", "timestamp": written}])

    now, topic = datetime.now(UTC), f"{stream.name}.metrics"
    kafka.create_topic(topic, config=PipelineTopics(Settings()).metrics.config)
    write("expired", 731)
    wait_for(lambda: not stream.read("metrics"))

    write("kept", 729)
    stream.start(partitions=1).wait_until_ready()
    stream.send(NAMELESS | {"timestamp": str(now - timedelta(80))})
    stream.drain()
    kept, *new = stream.read("metrics")
    assert (kept.key(), len(new)) == (b"kept", 2)
    assert all(message.timestamp()[1] >= (now.timestamp() - 1) * 1000 for message in new)


def test_odd_headers_and_changes_from_a_database(stream, kafka, capfd, monkeypatch):
    def change(op, number):
        row = {"id": number, "product_id": "p", "text": "screen=1"}
        return {"before": row if op == "d" else None, "after": None if op == "d" else row, "op": op}

    kafka.create_topic(stream.name)
    plain = json.dumps(NAMELESS)
    odd = {"value": plain, "headers": [("来源".encode("gbk"), b"shop")]}
    for codec in ("none", "lz4"):
        kafka.produce(stream.name, [plain, odd, plain], {"compression.type": codec})
    monkeypatch.setenv("REVIEWPULSE_PIPELINE", stream.name)
    outcome = run_command(capfd, "check", "--broker", kafka.address, "--records", 6)
    assert (outcome.status, outcome.out.count("a review")) == (0, 6), outcome

    stream.send(*(change("c", number) for number in (71, 72, 73, 74)))
    stream.send(None, key='{"id":72}')
    stream.send(None, key='{"schema":{"type":"struct"},"payload":{"id":74}}')
    stream.send({"schema": {"type": "struct"}, "payload": change("d", 73) | {"source": {}}})
    stream.start(partitions=1)
    assert stream.counts() == {("p", "battery"): (6, 0), ("p", "screen"): (0, 1)}
    assert stream.read("dead") == []


def test_a_worker_adapts_to_its_wrong_clock_and_to_smaller_limits(stream, kafka):
    worker = stream.start([*SCRIPTED, "--clock-ahead"], partitions=1).wait_until_ready()
    assert "clock is +7200 s from the brokers'" in worker.log
    for suffix in ("analyzed", "internal.ballots"):
        kafka.alter(f"{stream.name}.{suffix}", {"max.message.bytes": "3000"})
    stream.send(*[NAMELESS] * 500)
    assert stream.counts() == {("p", "battery"): (500, 0)}
    assert len(stream.results()) == 500

    kafka.alter(f"{stream.name}.metrics", {"max.message.bytes": "100"})
    stream.send(NAMELESS)
    assert f"{stream.name}.metrics refuses records as too large" in worker.error()


IMPATIENT = """
from reviewpulse_stream.runtime import pace
from tests.integration import scripted
pace.REQUEST_SECONDS, pace._SLOW_SECONDS = 3, 1
scripted.serve(scripted.load_settings(), scripted.ScriptedAnalyzer())
"""


def test_a_backlog_gets_through_a_quota(stream, kafka, monkeypatch, request):
    """With a fifth of the usual patience, so that it need not take minutes."""
    monkeypatch.chdir(request.config.rootpath)
    kafka.create_topic(stream.name)
    noise = random.Random(1).randbytes
    texts = (f"battery=-1 {noise(150).hex()}" for _ in range(2500))
    stream.send(*({"product_id": "p", "text": text} for text in texts))
    stream.send({"product_id": "q", "text": "fire"})
    kafka.set_quota(250_000)
    request.addfinalizer(lambda: kafka.set_quota(None))
    stream.start(["-c", IMPATIENT], partitions=1)
    assert stream.counts() == {("p", "battery"): (2500, 0)}
    assert len(stream.results()) == 2501
    assert "safety" in {json.loads(message.value())["kind"] for message in stream.read("alerts")}
