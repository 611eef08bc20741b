"""The page's figures come from Kafka alone, so they are the same wherever it is served."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from reviewpulse.records.aggregate import Aggregate
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.page import follower
from reviewpulse_stream.page.follower import Source
from reviewpulse_stream.page.watcher import Query, Watcher
from reviewpulse_stream.settings import Settings

pytestmark = pytest.mark.kafka

HOUR = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)


def aggregate(hours_ago, negative, published_hours_ago, partition=0):
    start = HOUR - timedelta(hours=hours_ago)
    value = Aggregate(
        schema=1, scope="product", product_id="p", group="battery",
        window_start=start, window_end=start + timedelta(hours=1),
        positive=0, neutral=0, negative=negative, mean_intensity=-1,
    )  # fmt: skip
    return {
        "key": value.key(),
        "value": msgspec.json.encode(value),
        "partition": partition,
        "timestamp": int(1000 * (time.time() - 3600 * published_hours_ago)),
    }


async def until(watcher, wanted, days):
    async with asyncio.timeout(120):
        while not wanted(reply := await watcher.product(Query(id="p", days=days))):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return reply


async def complaints(watcher, days):
    """In the first answer that is not marked as loading."""
    reply = await until(watcher, lambda reply: not reply["loading"], days)
    return reply["aspects"].rows[0].negative


def test_each_period_is_whole_from_its_first_answer_on(kafka, pipeline, tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "_RETRY_SECONDS", 0)
    settings, topic = Settings(broker=kafka.address, pipeline=pipeline), f"{pipeline}.metrics"

    async def visit(watcher):
        reply = await until(watcher, lambda reply: reply["error"], 1)
        assert (reply["loading"], "does not exist" in reply["error"]) == (True, True)

        kafka.create_topic(topic, 3, {"retention.ms": "-1"})
        ahead_of_its_window = aggregate(20, 1, published_hours_ago=40)
        history = [aggregate(500, 1000, 500), aggregate(100, 100, 100), ahead_of_its_window]
        history += [aggregate(2, count % 11, 1, partition=1) for count in range(5_500)]
        kafka.produce(topic, [*history, b"not an aggregate"])
        assert [await complaints(watcher, days) for days in (1, 7, 30, 1)] == [11, 111, 1111, 11]

        # Nobody looks for a while. What was missed is read before anything is shown again.
        monkeypatch.setattr(follower, "IDLE_SECONDS", 0)
        while watcher.quiet_seconds() is not None:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        monkeypatch.undo()
        kafka.produce(topic, [aggregate(3, 5, 0, partition=2)])
        assert await complaints(watcher, 7) == 116

    async def main():
        watcher = Watcher(settings, Source(client_options(settings), tmp_path))
        try:
            await asyncio.wait_for(visit(watcher), 300)
        finally:
            await watcher.stop()

    asyncio.run(main())
