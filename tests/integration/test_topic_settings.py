"""The settings of a pipeline and its topics: what is kept, what is mended and what is refused."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from reviewpulse import ReviewPulseError
from reviewpulse.epoch import DAY
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.preparation import prepare
from reviewpulse_stream.settings import load_settings
from tests.integration.broker import wait_for
from tests.stream.command import run_command

pytestmark = pytest.mark.kafka


@pytest.fixture(autouse=True)
def on_this_pipeline(stream, monkeypatch):
    monkeypatch.setenv("REVIEWPULSE_BROKER", stream.broker.address)
    monkeypatch.setenv("REVIEWPULSE_PIPELINE", stream.name)
    monkeypatch.setenv("REVIEWPULSE_PARTITIONS", "1")


def start(**options):
    """What a worker does first. Returns the settings that it would run with."""
    own = load_settings(**options)
    return asyncio.run(prepare(own, client_options(own)))[1]


def has(stream, suffix, **days):
    """Waits for these settings, with underscores for dots and days for milliseconds."""
    wanted = {
        name.replace("_", "."): value if isinstance(value, str) else str(int(value * DAY))
        for name, value in days.items()
    }
    return wait_for(
        lambda: wanted.items() <= stream.broker.config(f"{stream.name}.{suffix}").items(), 20
    )


def test_topics_that_a_consumer_created_are_mended(stream, kafka, capfd):
    for suffix in ("metrics", "models", "alerts", "topics", "analyzed"):
        kafka.create_topic(f"{stream.name}.{suffix}")
    assert f"a worker will set cleanup.policy=compact on {stream.name}.models" in (
        run_command(capfd, "check").out
    )
    assert has(stream, "models", cleanup_policy="delete")

    start()
    assert has(stream, "models", cleanup_policy="compact")
    assert has(stream, "topics", cleanup_policy="compact")
    assert has(stream, "metrics", cleanup_policy="compact,delete", retention_ms=730)
    assert has(stream, "alerts", cleanup_policy="compact,delete", retention_ms=90)
    assert has(stream, "analyzed", retention_ms=6, segment_ms=0.5)
    outcome = run_command(capfd, "check")
    assert (outcome.status, "note topics" in outcome.out) == (0, False), outcome


def test_a_choice_is_kept_or_else_refused_by_name(stream, kafka, capfd):
    kafka.create_topic(f"{stream.name}.analyzed", config={"retention.ms": "-1"})
    kafka.create_topic(f"{stream.name}.metrics", config={"retention.ms": str(7 * DAY)})
    kafka.create_topic(f"{stream.name}.models", config={"cleanup.policy": "delete"})
    outcome = run_command(capfd, "check")
    assert outcome.status == 1
    assert f"FAIL topics: the topic {stream.name}.models has cleanup.policy=delete" in outcome.out
    assert f"{stream.name}.analyzed can keep a deleted review's text" in outcome.out
    with pytest.raises(ReviewPulseError, match=r"\.metrics has .*\.models has"):
        start()
    assert has(stream, "analyzed", retention_ms="-1")


def test_the_topics_of_the_last_release_gain_their_bounds(stream, kafka):
    alerts = {"cleanup.policy": "compact,delete", "min.compaction.lag.ms": str(7 * DAY)}
    kafka.create_topic(f"{stream.name}.alerts", config=alerts | {"retention.ms": str(90 * DAY)})
    for suffix in ("metrics", "internal.watch"):
        kafka.create_topic(f"{stream.name}.{suffix}", config={"cleanup.policy": "compact"})
    start()
    assert has(stream, "alerts", min_compaction_lag_ms=3, max_compaction_lag_ms=3)
    assert has(stream, "internal.watch", cleanup_policy="compact", max_compaction_lag_ms=3)
    assert has(stream, "metrics", cleanup_policy="compact,delete", retention_ms=730)


def test_a_pipeline_keeps_its_settings_until_they_are_changed_on_purpose(stream, capfd):
    assert "has no settings yet" in run_command(capfd, "configure").err
    assert start(retention_days=30).retention_days == 30
    assert start().retention_days == 30
    assert start(retention_days=5, history_days=5).history_days == 730
    assert start(retention_days=365).retention_days == 365
    assert has(stream, "internal.ballots", retention_ms=365)

    worker = stream.start(retention_days=1).wait_until_ready()
    assert "keeps retention_days=365, not 1" in worker.log
    old = {"product_id": "p", "text": "a=1", "timestamp": str(datetime.now(UTC) - timedelta(20))}
    stream.send(old)
    assert stream.counts() == {("p", "a"): (0, 1)}

    assert "must be one of" in run_command(capfd, "configure", "port=1").err
    assert "Expected `int` >= 1" in run_command(capfd, "configure", "retention_days=0").err
    outcome = run_command(capfd, "configure", "retention_days=10", "history_days=36500")
    assert "retention_days=10\n" in outcome.out
    assert has(stream, "metrics", retention_ms=36_500)
    wait_for(lambda: worker.log.count("Ready, with") > 1 and "new settings" in worker.log)
    stream.send(old)
    assert stream.counts() == {("p", "a"): (0, 1)}
    assert stream.results()[-1]["flags"] == ["too_old"]
    assert start(retention_days=365).retention_days == 10
