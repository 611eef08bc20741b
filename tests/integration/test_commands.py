"""`send`, `check`, `dead-letters`, Avro and the page's data, on real Kafka."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from reviewpulse.records.aggregate import Aggregate
from reviewpulse_stream.connection import client_options
from reviewpulse_stream.page import watcher
from reviewpulse_stream.settings import Settings
from tests.integration.broker import wait_for
from tests.stream.command import run_command, write_lines
from tests.stream.registry import REVIEW, framed, serving_registry

pytestmark = pytest.mark.kafka


@pytest.fixture
def command(capfd, stream, monkeypatch):
    def command(*arguments):
        with monkeypatch.context() as patch:
            patch.setenv("REVIEWPULSE_PIPELINE", stream.name)
            return run_command(capfd, *arguments, "--broker", stream.broker.address)

    return command


def test_sent_files_count_once_each_and_show_on_the_page(command, stream, tmp_path):
    rows = ["sku,评论", "a,battery=-1", "a,battery=-1", "a,too,wide"]
    monday = write_lines(tmp_path / "monday.csv", *rows)
    tuesday = write_lines(tmp_path / "tuesday.csv", *rows[:2])
    done = command("send", monday, tuesday)
    assert (done.status, "Sent 3 reviews" in done.err, "line 4" in done.err) == (1, True, True)
    write_lines(monday, *rows[:3], "a,battery=1")
    assert command("send", monday).status == 0
    old = write_lines(
        tmp_path / "old.jsonl", {"text": "battery=1", "timestamp": "2015-01-01T00:00Z"}
    )
    assert "older than retention_days" in command("send", old).err

    # What `send` wrote is read whatever the worker expects of other producers.
    worker = stream.start(text_field="review.body", encoding="gb18030").wait_until_ready()
    assert stream.counts() == {("a", "battery"): (3, 1)}

    def page():
        overview = json.loads(worker.get("/page/overview.json"))
        return overview["products"] and [
            overview[part]["rows"][0]["negative"] for part in ("aspects", "products")
        ]

    assert wait_for(page) == [3, 3]
    stream.send(b'{"review": {"body": "battery=-1"}, "sku": "a"}')
    wait_for(lambda: page() == [4, 4])
    assert "<title>ReviewPulse" in worker.get("/")


def test_dead_letters_are_listed_then_replayed_after_a_fix(command, stream):
    assert "does not exist" in command("dead-letters").err
    worker = stream.start().wait_until_ready()
    misnamed = {"words": "battery=-1 call 13812345678", "sku": "a"}
    stream.send(misnamed, b"ping from ops", {**misnamed, "id": "gone"}, partition=0)
    time.sleep(0.01)  # So that the deletion has a later Kafka time.
    stream.broker.produce(stream.name, [{"key": b"gone", "value": None, "partition": 0}])
    stream.drain()
    worker.stop()

    listed = command("dead-letters")
    causes = [letter["cause"] for letter in listed.records]
    assert causes == ["missing_text", "malformed_json", "missing_text"]
    assert "1381234" not in listed.out
    assert command("dead-letters", "--raw").out.splitlines()[1] == "ping from ops"
    before, after = command("check"), command("check", "--field", "text=words")
    assert (before.out.count("FAIL"), after.out.count("FAIL")) == (3, 1)
    assert "(from words)" in after.out

    stream.start(text_field="words").wait_until_ready()
    assert "Replayed 3 dead letters" in command("dead-letters", "--replay").err
    assert stream.counts() == {("a", "battery"): (1, 0)}
    (still_dead,) = command("dead-letters").records
    assert still_dead["position"] == listed.records[1]["position"]

    assert "Replayed 4 dead letters" in command("dead-letters", "--replay", "--all").err
    assert stream.counts() == {("a", "battery"): (1, 0)}


def test_the_page_reads_back_a_bounded_history_and_rests_when_idle(kafka, pipeline, monkeypatch):
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=5)
    records = [
        {
            "value": msgspec.json.encode(
                Aggregate(
                    schema=1, scope="product", product_id=f"p{n}", group="battery",
                    window_start=hour + timedelta(hours=n // 10),
                    window_end=hour + timedelta(hours=n // 10 + 1),
                    positive=0, neutral=0, negative=1, mean_intensity=-1,
                )
            ),
            "timestamp": int((hour + timedelta(minutes=6 * n + 1)).timestamp() * 1000),
        }
        for n in range(40)
    ]  # fmt: skip
    for suffix in ("metrics", "topics"):
        kafka.create_topic(f"{pipeline}.{suffix}")
    kafka.produce(f"{pipeline}.metrics", [*records, b"not ours", {"key": b"k", "value": None}])
    monkeypatch.setattr(watcher, "MAX_HISTORY", 27)
    settings = Settings(broker=kafka.address, pipeline=pipeline)

    async def look():
        page = watcher.Watcher(settings, client_options(settings), embedded=False)
        async with asyncio.timeout(60):
            while (seen := json.loads(await page.overview()))["loading"]:  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            monkeypatch.setattr(watcher, "IDLE_SECONDS", 0)
            await asyncio.gather(
                *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
            )
        return seen["products"], json.loads(await page.overview())

    products, after_rest = asyncio.run(look())
    assert (products["subjects"], products["partial"]) == (25, True)
    assert (after_rest["loading"], after_rest["products"]) == (True, None)


def test_avro_waits_out_a_registry_outage(stream):
    review = {"review_id": 7, "content": "battery=-1", "created_at": datetime.now(UTC)}
    with serving_registry() as registry:
        registry.down = True
        stream.start(schema_registry_url=registry.url).wait_until_ready()
        stream.send(framed(1, REVIEW, review))
        wait_for(lambda: registry.requests)
        registry.down = False
        assert stream.counts("category") == {("other", "battery"): (1, 0)}
    assert not stream.read("dead")
    assert "p%40ss" not in stream.workers[0].log
