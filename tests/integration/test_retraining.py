"""Training from the input topic, and `retrain` from end to end."""

import json
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from reviewpulse import Review, ReviewPulseError
from reviewpulse.bundle.folder import Bundle
from reviewpulse_stream.cli.training_data import from_topic, gate_reviews
from reviewpulse_stream.releases.publishing import find_active
from reviewpulse_stream.settings import Settings
from tests.training.shop import command, shop_reviews, shuffled_stars

pytestmark = pytest.mark.kafka
NOW = datetime.now(UTC)


def days_ago(days):
    return NOW - timedelta(days=days)


def record(days, partition, **fields):
    value = json.dumps(fields) if "text" in fields else None
    timestamp = int(days_ago(days).timestamp() * 1000)
    return {"value": value, "key": fields.get("id"), "timestamp": timestamp, "partition": partition}


def test_a_range_gives_each_review_as_it_stands_now(kafka, pipeline):
    settings = Settings(broker=kafka.address, pipeline=pipeline)
    assert gate_reviews(settings, []) == []
    kafka.create_topic(pipeline, 3, {"retention.ms": "-1"})
    records = [
        record(6, 0, id="early", text="too early"),
        *[record(4, 0, id="twice", text="sent twice")] * 2,
        record(4, 0, text="no id"),
        record(4, 0, id="edited", text="first draft", rating=5),
        record(4, 1, id="deleted", text="deleted inside the range"),
        record(4, 1, id="gone", text="deleted after the range"),
        record(4, 1, id="eleven", text="an impossible rating", rating=11),
        record(4, 1, id="broken", text="") | {"value": "{"},
        record(3, 0, id="deleted"),
        record(1, 0, id="gone"),
        record(1, 1, id="edited", text="edited after the range", rating=1),
        record(1, 1, id="late", text="too late"),
    ]
    kafka.produce(pipeline, records)
    found = from_topic(settings, days_ago(5), days_ago(2), 5, 100)
    assert {review.text: review.rating for review in found} == {
        "sent twice": None,
        "no id": None,
        "edited after the range": 1,
    }
    assert len(found) == 3 and len(gate_reviews(settings, [])) == 5

    kafka.produce(pipeline, [record(0, 2, text="out of ten", rating=9)] * 200)
    with pytest.raises(ReviewPulseError, match="--rating-scale"):
        from_topic(settings, days_ago(0.5), None, 5, 100)
    assert [r.rating for r in from_topic(settings, days_ago(0.5), None, 10, 100)] == [5] * 100


def test_retrain_waits_refuses_publishes_and_waits_again(kafka, pipeline, tmp_path, monkeypatch):
    monkeypatch.setenv("REVIEWPULSE_PIPELINE", pipeline)
    store, work = str(tmp_path / "store"), tmp_path / "work"
    settings = Settings(broker=kafka.address, pipeline=pipeline, store=store)
    kafka.create_topic(pipeline, 2)

    def retrain(reviews):
        kafka.produce(pipeline, map(msgspec.json.encode, reviews))
        run = command("retrain", "--broker", kafka.address, "--store", store, "--work", work)
        assert run.stdout, run.stderr
        return run.returncode, json.loads(run.stdout)

    reviews = [Review(id=r.id, text=r.text, rating=r.rating) for r in shop_reviews(500, 0)]
    status, report = retrain(reviews[:100])
    assert (status, report["outcome"]) == (0, "too_little_data")

    status, report = retrain(shuffled_stars(reviews))
    assert (status, report["outcome"]) == (3, "refused")
    assert "--force" not in report["reason"]  # Only `publish` has that option.
    assert Bundle.load(work / "refused").version == report["version"]
    assert find_active(settings).bundle.version == report["base"]

    status, report = retrain(reviews)
    assert (status, report["outcome"]) == (0, "published")
    assert find_active(settings).bundle.version == report["version"] != report["base"]

    status, again = retrain([])
    assert (status, again["outcome"], again["base"]) == (0, "too_little_data", report["version"])
    assert not list(work.iterdir())
