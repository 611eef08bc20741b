"""`send`, `check`, `dead-letters` and Avro, on real Kafka."""

import json
import time
from datetime import UTC, datetime

import pytest

from tests.integration.broker import wait_for
from tests.stream.command import run_command, write_lines
from tests.stream.kafka.registry import REVIEW, framed, serving_registry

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
        aspects = json.loads(worker.get("/page/overview.json")).get("aspects")
        return aspects and aspects["rows"][0]["negative"]

    assert wait_for(page) == 3
    stream.send(b'{"review": {"body": "battery=-1"}, "sku": "a"}')
    wait_for(lambda: page() == 4)
    assert "<title>ReviewPulse" in worker.get("/")


def test_check_reads_what_send_wrote_whatever_the_encoding(command, tmp_path):
    assert command("send", write_lines(tmp_path / "a.txt", "续航太差了")).status == 0
    checked = command("check", "--encoding", "gb18030")
    assert (checked.status, "续航太差了" in checked.out) == (0, True)


def test_dead_letters_are_listed_then_replayed_after_a_fix(command, stream):
    assert "does not exist" in command("dead-letters").err
    worker = stream.start().wait_until_ready()
    misnamed = {"words": "battery=-1 call 13812345678 或１３８１２３４５６７８", "sku": "a"}
    stream.send(misnamed, b"ping from ops", {**misnamed, "id": "gone"}, partition=0)
    time.sleep(0.01)  # So that the deletion has a later Kafka time.
    stream.broker.produce(stream.name, [{"key": b"gone", "value": None, "partition": 0}])
    stream.drain()
    worker.stop()

    listed = command("dead-letters")
    causes = [letter["cause"] for letter in listed.records]
    assert causes == ["missing_text", "malformed_json", "missing_text"]
    assert not any(digits in listed.out for digits in ("1381234", "uff18"))  # As JSON escapes 8.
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
