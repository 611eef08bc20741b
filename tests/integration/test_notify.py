"""Delivery and handling on real Kafka."""

import asyncio
import time

import pytest

from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.stages.digest import fill
from tests.integration.broker import wait_for
from tests.receivers import Webhook
from tests.stream.command import run_command

pytestmark = pytest.mark.kafka


def test_an_alert_outlasts_an_outage_and_a_lost_worker_and_is_then_handled(stream, capfd):
    started = int(time.time() * 1000)
    with Webhook(lambda _: 503) as webhook:
        # The first worker leads the group, and has no receivers.
        plain = stream.start(state="plain").wait_until_ready()
        first = stream.start(state="first", notify=webhook.url).wait_until_ready()
        stream.send({"id": "r1", "product_id": "kettle", "text": "it caught fire"})
        wait_for(lambda: first.metric("reviewpulse_notify_waiting") and webhook.attempts > 1, 180)
        first.kill()
        webhook.answer = lambda _: 200
        stream.start(state="second", notify=webhook.url)
        (text,) = wait_for(lambda: webhook.texts, 300)
    assert "“it caught fire”" in text
    assert "Cannot notify json-1" in first.log and "s3cr3t" not in first.log + plain.log

    settings = Settings(broker=stream.broker.address, pipeline=stream.name)
    cluster = Cluster(client_options(settings), PipelineTopics(settings), False, {}, None)
    with ReviewStore.temporary() as store:
        asyncio.run(fill(store, cluster, started))
        with store.reading() as ask:
            assert ask.total(Selection()).reviews == 1

    def alerts(*words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("REVIEWPULSE_PIPELINE", stream.name)
            return run_command(capfd, "alerts", *words, "--broker", stream.broker.address)

    (alert,) = alerts().records
    assert alert["id"] in text
    assert "no open alert" in alerts("false", "another").err
    assert alerts("acknowledge", alert["id"], "--by", "ann").status == 0
    (seen,) = wait_for(lambda: [one for one in alerts().records if one["acknowledged"]])
    assert seen["handling"]["by"] == "ann"
    assert alerts("false", alert["id"]).status == 0
    wait_for(lambda: not alerts().records)
