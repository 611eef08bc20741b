"""Edits, deletions and odd times, through real Kafka."""

import time
from datetime import UTC, datetime, timedelta, timezone

import pytest

from reviewpulse_stream.kafka.dead_letters import POSITION

pytestmark = pytest.mark.kafka


def review(name, text, **fields):
    return {"id": name, "product_id": "p", "text": text} | fields


def test_edits_and_tombstones_from_other_partitions_after_restarts(stream):
    worker = stream.start().wait_until_ready()
    stream.send(review("r1", "battery=-0.9"), review("r3", "screen=-0.5"), partition=0)
    assert stream.counts() == {("p", "battery"): (1, 0), ("p", "screen"): (1, 0)}

    worker.stop()
    worker = stream.start().wait_until_ready()
    stream.send(None, key="r1", partition=1)
    stream.send(review("r2", "battery=0.8"), partition=2)
    assert stream.counts() == {("p", "battery"): (0, 1), ("p", "screen"): (1, 0)}

    worker.stop()
    worker = stream.start(state="empty").wait_until_ready()
    stream.send(
        review("r3", "screen=0.5", product_id="q"), review("r2", "battery=0.8"), partition=3
    )
    assert stream.counts() == {
        ("p", "battery"): (0, 1),
        ("p", "screen"): (0, 0),
        ("q", "screen"): (0, 1),
    }
    assert stream.counts("category") == {("other", "battery"): (0, 1), ("other", "screen"): (0, 1)}
    assert len(stream.results()) == 6
    assert worker.metric("reviewpulse_votes", category="other", polarity="positive") == 2


def test_a_replayed_dead_letter_does_not_undo_a_later_deletion(stream):
    stream.start(partitions=1).wait_until_ready()
    replayed = {"timestamp": int(time.time() - 60) * 1000, "headers": {POSITION: "reviews-0-7"}}
    stream.send(None, key="r1")
    stream.send(review("r1", "battery=-1"), *[review(None, "screen=1")] * 2, **replayed)
    assert stream.counts() == {("p", "screen"): (0, 1)}


def test_times(stream, kafka):
    worker = stream.start().wait_until_ready()
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(days=80)
    same_hour = [
        (hour + timedelta(minutes=5)).astimezone(timezone(timedelta(hours=8))).isoformat(),
        (hour + timedelta(minutes=40)).isoformat(),
        int(hour.timestamp()) + 60,
        int(hour.timestamp()) * 1000 + 1,
    ]
    stream.send(review("future", "battery=-1", timestamp="2099-01-01T00:00:00Z"))
    stream.send(review("now", "screen=1", timestamp=time.time()))
    stream.drain()
    stream.send(review("old", "battery=-1", timestamp=(hour - timedelta(days=11)).isoformat()))
    stream.send(*(review(f"r{n}", "battery=-1", timestamp=t) for n, t in enumerate(same_hour)))
    stream.send(review("undated", "battery=-1"), timestamp=same_hour[-1])

    assert stream.counts() == {("p", "battery"): (5, 0), ("p", "screen"): (0, 1)}
    windows = {row["window_start"] for row in stream.aggregates() if row["group"] == "battery"}
    assert windows == {hour.strftime("%Y-%m-%dT%H:%M:%SZ")}
    flagged = {result["id"]: result["flags"] for result in stream.results() if result["flags"]}
    assert flagged == {"future": ["future_timestamp"], "old": ["too_old"]}
    assert worker.metric("reviewpulse_flagged_results_total", flag="too_old") == 1
    assert "retention_days" in worker.log
