"""All the stages together, with no broker."""

import json
import random
import re
from collections import Counter
from datetime import timedelta

import pytest

from reviewpulse_stream.kafka.handling import HANDLING_KEY
from reviewpulse_stream.metrics import gauges
from tests.stream.memory_pipeline import START, MemoryPipeline
from tests.stream.metrics.test_gauges import samples


@pytest.fixture
def pipeline(tmp_path):
    with MemoryPipeline(tmp_path) as pipeline:
        yield pipeline


def review(name, text, **fields):
    return {"id": name, "product_id": "p", "text": text, "timestamp": START} | fields


def votes(pipeline):
    rows = (row for row in pipeline.latest("metrics") if row["scope"] == "product")
    return {row["group"]: (row["positive"], row["negative"]) for row in rows}


def test_an_edit_withdraws_its_votes_after_a_restart(pipeline):
    pipeline.send(review("a", "battery=-1 screen=1"), review("b", "battery=-1"), b"{broken")
    pipeline.restart()
    pipeline.send(review("a", "battery=1"))
    assert votes(pipeline) == {"battery": (1, 1), "screen": (0, 0)}
    assert [record.value for record in pipeline.records("dead")] == [b"{broken"]


@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_a_recount_through_edits_deletions_and_restarts(pipeline, seed):
    choose, standing = random.Random(seed), {}
    for step in range(12):
        batch = []
        for name in map(str, choose.choices(range(40), k=15)):
            problems = choose.choices(["a/drains", "a/swells", "b/cracked", "b"], k=step % 4)
            text = " ".join(f"{problem}=-1" for problem in problems)
            rating, product = choose.choice([None, 1, 4.5, 5]), choose.choice(["p", "q", None])
            one = review(name, text, rating=rating, product_id=product, category="c")
            standing[name] = None if choose.random() < 0.2 else one
            batch.append(standing[name] or {"id": name, "deleted": True})
        pipeline.send(*batch)
        if step % 5 == 4:
            pipeline.restart()
    rows = pipeline.latest("counts")
    assert len(rows) == 3
    for row in rows:
        own = [
            r for r in standing.values() if r and row.get("product_id") in (None, r["product_id"])
        ]
        ratings = [one["rating"] for one in own if one["rating"]]
        problems = Counter(name for r in own for name in set(re.findall(r"/(\w+)", r["text"])))
        assert (row["reviews"], row["rated"], row["problems"]) == (len(own), len(ratings), problems)
        assert row["ratings"] == Counter("1" if rating == 1 else "5" for rating in ratings)
        assert row["mean_rating"] == pytest.approx(sum(ratings) / len(ratings), abs=1e-4)


def test_an_alert_resolves_by_the_clock_alone(pipeline):
    pipeline.send(review("a", "battery=-1 fire"))
    pipeline.wait(days=1)
    assert samples(gauges.alert_gauges(pipeline.states["alerts", 0]), "alert_firing")
    pipeline.wait(days=40)
    events = [(event["kind"], event["state"]) for event in pipeline.read("alerts")]
    assert events == [("safety", "firing"), ("safety", "resolved")]


def test_what_a_person_does_reaches_the_alert_and_a_broken_record_is_passed_over(pipeline):
    pipeline.send(review("a", "battery=-1 fire"))
    (alert,) = pipeline.read("alerts")
    handling = {"alert": alert["id"], "action": "false", "timestamp": START.isoformat()}
    for value in (b"{", json.dumps(handling).encode()):
        pipeline.append(pipeline.topics.alert_updates.name, 0, HANDLING_KEY, value)
    pipeline.run()
    assert [one["reason"] for one in pipeline.read("alerts")] == [None, "false"]


def test_state_expires_after_the_retention_and_older_reviews_are_flagged(pipeline):
    def kept():
        states = (
            pipeline.states[name, shard] for name in ("ledger", "windows") for shard in (0, 1)
        )
        return [key for state in states for key, _ in state.scan() if not key.startswith(b"!")]

    pipeline.send(review("a", "battery=-1"))
    pipeline.wait(days=89)
    assert len(kept()) == 5
    pipeline.wait(days=3)
    assert kept() == []
    pipeline.send(review("b", "battery=-1", timestamp=START + timedelta(minutes=1)))
    assert pipeline.read("analyzed")[-1]["flags"] == ["too_old"]
    assert votes(pipeline) == {"battery": (0, 1)}


def test_drift_counts_each_sign_once_for_a_review(pipeline):
    pipeline.send(
        review("agrees", "battery=1", rating=5),
        review("too kind", "battery=-1", rating=4),
        review("too harsh", "battery=1 other=1", rating=1),
        review("middling", "other=-1 other=-1", rating=3),
        review("not scored", "nothing", rating=1),
    )
    found = samples(pipeline.context.metrics.render(), "drift_reviews_total")
    assert {sample.labels["signal"]: sample.value for sample in found} == {
        "scored": 4,
        "no_mention": 0,
        "unknown_aspect": 2,
        "rated": 3,
        "rating_disagrees": 2,
    }


def test_drift_counts_scored_reviews_that_mention_nothing(tmp_path, analyzer):
    with MemoryPipeline(tmp_path, analyzer) as pipeline:
        pipeline.send(review("a", "I bought this on Tuesday."), review("b", "续航太差"))
        assert [bool(result["mentions"]) for result in pipeline.read("analyzed")] == [False, True]
        found = samples(pipeline.context.metrics.render(), "drift_reviews_total")
    assert {sample.labels["signal"]: sample.value for sample in found}["no_mention"] == 1
