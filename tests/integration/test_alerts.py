"""Alerts and their metrics through real Kafka, on state that an earlier release wrote."""

import json
import time
import zlib

import jsonschema
import msgspec
import pytest

from reviewpulse.records.alert import Alert
from reviewpulse.records.schemas import json_schema
from tests.integration.broker import wait_for

pytestmark = pytest.mark.kafka

HOUR = 3600


def reviews(name, texts, start, **fields):
    fields = {"product_id": "p", "category": "phone"} | fields
    return [
        {"id": f"{name}{n}", "text": text, "timestamp": start + n} | fields
        for n, text in enumerate(texts)
    ]


def alerts(stream):
    stream.drain()
    found = [(message.key(), json.loads(message.value())) for message in stream.read("alerts")]
    for key, alert in found:
        jsonschema.validate(alert, json_schema(Alert))
        assert key.decode() == alert["id"]
    return [alert for _, alert in found]


def test_alerts_and_their_metrics_outlive_a_worker(stream):
    now = int(time.time())
    first = stream.start(watch_products="calm, p").wait_until_ready()
    # A version as the first release wrote it, with neither a time nor an excerpt.
    old = [(now - now % HOUR) * 1000, "p", "phone", {"screen": -1}, None, False, 0, False, 0, now]
    packed = {"value": msgspec.msgpack.encode([("old", old)]), "partition": zlib.crc32(b"old") % 4}
    stream.broker.produce(f"{stream.name}.internal.ballots", [packed])
    usual = (["battery=1"] * 11 + ["battery=-1"]) * 15
    stream.send(*reviews("b", ["battery=-1 fire", *usual], now - 240 * HOUR))
    stream.send(*reviews("c", ["screen=1"] * 3, now, product_id="calm"))
    assert alerts(stream) == []
    assert first.metric("reviewpulse_late_reviews_total") == 181

    wave = reviews("w", [f"battery=-1 13812345678 n={n}" for n in range(15)], now - HOUR)
    stream.send(*wave, *reviews("f", ["fire"], now, product_id=None))
    woken = [alert for alert in alerts(stream) if alert["wake"]]
    shift, safety = sorted(woken, key=lambda alert: alert["kind"], reverse=True)
    assert (shift["product_id"], shift["group"], shift["usual_total"]) == ("p", "battery", 181)
    assert "138" not in json.dumps([quote["text"] for quote in shift["quotes"]])
    assert (safety["category"], safety["quotes"][0]["id"]) == ("phone", "f0")

    second = stream.start(state="empty", watch_products="calm, p").wait_until_ready()
    first.wait_until_ready()

    def total(name, **labels):
        return sum(one.metric(f"reviewpulse_{name}", **labels) for one in (first, second))

    wait_for(lambda: total("tasks") == 18 and not total("tasks_waiting"))
    assert total("alert_firing") == 2
    assert total("votes", group="battery", polarity="negative") == 15
    first.stop()
    wait_for(lambda: second.metric("reviewpulse_tasks") == 18)
    assert second.metric("reviewpulse_alert_firing", id=shift["id"], product_id="p") == 1
    assert second.metric("reviewpulse_product_votes", product_id="calm") == 3

    stream.send(*wave, {"id": "old", "deleted": True})
    assert sum(alert["wake"] for alert in alerts(stream)) == 2
    assert stream.counts()["p", "screen"] == (0, 0)
    stream.send(*({"id": review["id"], "deleted": True} for review in wave))
    last = alerts(stream)[-1]
    assert (last["id"], last["state"], last["reason"]) == (shift["id"], "resolved", "withdrawn")
    wait_for(lambda: second.metric("reviewpulse_alerts_open") == 1)
