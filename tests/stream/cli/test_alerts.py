"""The `alerts` command, on the embedded broker. The test plays the worker."""

import json
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from reviewpulse.records.alert import Alert, Handling
from reviewpulse_stream.cli import alerts as alerts_command
from reviewpulse_stream.demo.broker import embedded_broker
from reviewpulse_stream.kafka import tail
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings

TOPICS = PipelineTopics(Settings())
NOW = datetime.now(UTC)


def alert(name, **fields):
    facts = {"kind": "shift", "product_id": "p", "category": "c", "group": "battery"}
    return Alert(id=name, timestamp=NOW, since=NOW, summary=f"about {name}", **facts | fields)


@pytest.fixture(scope="module")
def broker():
    with embedded_broker(TOPICS) as address, pytest.MonkeyPatch.context() as patch:
        open_tail = tail.open_tail
        patch.setattr(tail, "open_tail", lambda *given: open_tail(*given, embedded=True))
        patch.setattr(alerts_command, "CONFIRM_SECONDS", 0)
        producer = Producer({"bootstrap.servers": address})
        for one in (
            alert("seen", acknowledged=True),
            alert("ended"),
            alert("ended", state="resolved"),
            alert("member", incident="wide"),
            alert("wide", severity="critical"),
        ):
            producer.produce(TOPICS.alerts.name, msgspec.json.encode(one), one.key(), partition=0)
        producer.flush()
        yield address


def test_open_alerts_are_listed_with_the_critical_first(command, broker):
    assert [one["id"] for one in command("alerts", "--broker", broker).records] == ["wide", "seen"]
    shown = command("alerts", "--broker", broker, terminal=True).out
    assert "acknowledged\n  about seen" in shown


def test_an_action_becomes_a_record_only_if_every_alert_is_open(command, broker):
    refused = command("alerts", "resolve", "seen", "ended", "--broker", broker)
    assert refused.status == 1 and "no open alert has the id ended" in refused.err
    words = "alerts", "mute", "wide", "--for", "1.5d", "--by", "张", "--note", "recall"
    assert "wide  recorded" in command(*words, "--broker", broker).err

    consumer = Consumer({"bootstrap.servers": broker, "group.id": "test"})
    consumer.assign([TopicPartition(TOPICS.alert_updates.name, 0, 0)])
    record = consumer.poll(30)
    consumer.close()
    sent = msgspec.convert(json.loads(record.value()), Handling)
    assert (record.key(), sent.alert, sent.action) == (b"handling", "wide", "mute")
    assert (sent.until - sent.timestamp, sent.by, sent.note) == (
        timedelta(hours=36),
        "张",
        "recall",
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("mute a", "--for 3d"),
        ("mute a --for soon", "expected a period"),
        ("mute a --for 999w", "up to 366 days"),
        ("mute a --for 0h", "more than 0"),
        ("resolve a --for 1d", "no other action"),
        ("close a", "one of acknowledge, mute"),
        ("acknowledge", "an action and an id"),
    ],
)
def test_a_mistake_is_named_before_any_broker_is_asked(command, words, cause):
    outcome = command("alerts", *words.split())
    assert outcome.status and cause in outcome.err
