"""Real reviews, the real command and the starter bundle."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from aiokafka.partitioner import DefaultPartitioner
from jsonschema import Draft202012Validator

from tests.integration.broker import DEPLOY, wait_for
from tests.integration.corpus import as_records
from tests.integration.recount import differences, recount_results
from tests.integration.workers import REAL

pytestmark = pytest.mark.kafka

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"


def test_ten_thousand_real_reviews_give_one_result_each_and_equals_a_recount(
    stream, kafka, shared_data
):
    records = list(as_records(shared_data / "zh-shop" / "train.jsonl.gz"))[::5]
    worker = stream.start(REAL).wait_until_ready()
    kafka.produce(stream.name, records)
    stream.drain(900)

    results = stream.results()
    assert Counter(result["id"] for result in results) == Counter(r["key"] for r in records)
    expected = recount_results(results)
    assert len(expected) > 10_000
    assert differences(stream.aggregates(), expected) == {}
    assert stream.read("dead") == []
    assert worker.metric("reviewpulse_votes", group="price", polarity="positive") > 0
    wait_for(lambda: stream.read("topics"))
    worker.stop()


def test_kafkas_own_consumer_reads_records_that_fit_the_schemas(stream, kafka):
    stream.start(REAL).wait_until_ready()
    texts = ["屏幕很清晰，续航太差", "物流很快，价格便宜", "", "The battery is terrible."]
    stream.send(*({"product_id": "p", "text": text} for text in texts * 100))
    stream.drain()
    wait_for(lambda: stream.read("topics"))

    for suffix, schema in (("analyzed", "result"), ("metrics", "aggregate"), ("topics", "topic")):
        expected = [message.value() for message in stream.read(suffix)]
        options = f"--topic {stream.name}.{suffix} --max-messages {len(expected)} --from-beginning"
        options += f" --bootstrap-server {kafka.address} --isolation-level read_committed"
        command = [DEPLOY / "tool", "org.apache.kafka.tools.consumer.ConsoleConsumer"]
        java = subprocess.run([*command, *options.split()], capture_output=True, timeout=180)
        assert Counter(java.stdout.splitlines()) == Counter(value or b"null" for value in expected)
        validator = Draft202012Validator(json.loads((SCHEMAS / f"{schema}.json").read_text()))
        for value in filter(None, expected):
            validator.validate(json.loads(value))

    partitions = kafka.partitions(f"{stream.name}.analyzed")
    for message in stream.read("analyzed"):
        assert message.partition() == DefaultPartitioner()(message.key(), partitions, partitions)
