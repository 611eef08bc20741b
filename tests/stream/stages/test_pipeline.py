"""All the stages together, with no broker."""

from datetime import timedelta

import pytest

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


def test_an_alert_resolves_by_the_clock_alone(pipeline):
    pipeline.send(review("a", "battery=-1 fire"))
    pipeline.wait(days=1)
    assert samples(gauges.alert_gauges(pipeline.states["alerts", 0], []), "alert_firing")
    pipeline.wait(days=40)
    events = [(event["kind"], event["state"]) for event in pipeline.read("alerts")]
    assert events == [("safety", "firing"), ("safety", "resolved")]


def test_state_expires_after_the_retention_and_older_reviews_are_flagged(pipeline):
    def kept():
        states = (
            pipeline.states[name, shard] for name in ("ledger", "windows") for shard in (0, 1)
        )
        return [key for state in states for key, _ in state.scan() if not key.startswith(b"!")]

    pipeline.send(review("a", "battery=-1"))
    pipeline.wait(days=89)
    assert len(kept()) == 3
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
