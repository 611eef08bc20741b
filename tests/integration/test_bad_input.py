"""Whatever is on the input topic, the stream goes on and nothing is lost."""

import json
import signal
from pathlib import Path

import pytest
from confluent_kafka import Producer

pytestmark = pytest.mark.kafka


def review(name, text="battery=-0.5"):
    return {"id": name, "product_id": "p", "text": text}


def dead_letters(stream):
    return [
        (message, {name.removeprefix("reviewpulse."): v.decode() for name, v in message.headers()})
        for message in stream.read("dead")
    ]


def test_refused_records_are_dead_lettered_alone_with_their_cause(stream):
    worker = stream.start().wait_until_ready()
    bad = [
        ("malformed_json", b"ping from ops"),
        ("missing_text", b'{"id": "x"}'),
        ("bad_encoding", '{"text": "电池很差"}'.encode("gbk")),
        ("oversized", json.dumps({"text": "好" * 400_000}).encode()),
        ("analysis_failed", json.dumps(review("x", "crash 13812345678")).encode()),
    ]
    records = [review("first")]
    for number, (_, value) in enumerate(bad):
        records += [value, review(f"after-{number}")]
    stream.send(*records, partition=1)

    assert stream.counts() == {("p", "battery"): (6, 0)}
    assert len(stream.results()) == 6
    letters = sorted(dead_letters(stream), key=lambda letter: int(letter[1]["offset"]))
    assert [(facts["cause"], message.value()) for message, facts in letters] == bad
    assert [facts["position"] for _, facts in letters] == [
        f"{stream.name}-1-{offset}" for offset in (1, 3, 5, 7, 9)
    ]
    assert worker.metric("reviewpulse_dead_letters_total") == 5
    assert worker.metric("reviewpulse_results_total") == 6
    assert "13812345678" not in worker.log + letters[-1][1]["message"]


FRAGILE = """
import os, signal
from tests.integration import scripted
def result(review, plain=scripted.scripted_result):
    if "fatal" in review.text:
        os.kill(os.getpid(), signal.SIGKILL)
    return plain(review)
scripted.scripted_result = result
scripted.serve(scripted.load_settings(), scripted.ScriptedAnalyzer())
"""


def test_a_record_that_kills_the_worker_is_dead_lettered_alone(stream, kafka, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    kafka.create_topic(stream.name, 1)
    stream.send(review("before"), review("x", "fatal"), review("after"))
    for _ in range(3):
        worker = stream.start(["-c", FRAGILE], partitions=1)
        assert worker.process.wait(180) == -signal.SIGKILL, worker.log

    stream.start(["-c", FRAGILE], partitions=1)
    assert stream.counts() == {("p", "battery"): (2, 0)}
    ((message, facts),) = dead_letters(stream)
    assert (json.loads(message.value())["id"], facts["cause"]) == ("x", "analysis_failed")


def test_topics_of_the_users_own_making(stream, kafka):
    """Unkeyed input, and output topics that are compacted and take only small records."""
    kafka.create_topic(stream.name, 3)
    for suffix in ("analyzed", "metrics", "dead"):
        config = {"cleanup.policy": "compact", "max.message.bytes": "20000"}
        kafka.create_topic(f"{stream.name}.{suffix}", 2, config)
    many = [{"product_id": "p", "text": "battery=0.5"}] * 500
    stream.send(b"x" * 50_000, review("wordy", "screen=1 " * 1000), *many)
    stream.start().wait_until_ready()

    assert stream.counts() == {("p", "battery"): (0, 500)}
    assert len({result["id"] for result in stream.results()}) == 500
    letters = {facts["cause"]: (message, facts) for message, facts in dead_letters(stream)}
    assert letters.keys() == {"malformed_json", "result_too_large"}
    cut, facts = letters["malformed_json"]
    assert facts["truncated"] == "50000"
    assert cut.key().decode() == facts["position"]
    assert json.loads(letters["result_too_large"][0].value())["id"] == "wordy"


def test_every_compression_codec_and_no_aborted_input(stream, kafka):
    stream.start().wait_until_ready()
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        values = [json.dumps(review(f"{codec}-{n}", f"{codec}=1")).encode() for n in range(50)]
        kafka.produce(stream.name, values, {"compression.type": codec, "linger.ms": 100})

    producer = Producer(kafka.client_settings | {"transactional.id": stream.name})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(stream.name, json.dumps(review("aborted")))
    producer.flush(60)
    producer.abort_transaction(60)

    assert stream.counts() == {("p", codec): (0, 50) for codec in ("gzip", "snappy", "lz4", "zstd")}
