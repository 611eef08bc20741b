"""`publish`, `rollback` and `history` on real Kafka, with no worker."""

import asyncio
import json
import random
from pathlib import Path

import jsonschema
import pytest
from confluent_kafka import Producer

from reviewpulse import ReviewPulseError
from reviewpulse.records.model import Release
from reviewpulse_stream.releases import announcements
from reviewpulse_stream.releases.announcements import OWN, Announcement, announce, read_announced
from reviewpulse_stream.settings import Settings
from tests.integration.broker import wait_for
from tests.integration.bundles import Publisher, renamed

# The bucket is asked for early, so that it is ready when later tests write to it.
pytestmark = [pytest.mark.kafka, pytest.mark.usefixtures("bucket")]

SCHEMA = Path(__file__).parents[2] / "docs" / "schemas" / "model.json"


@pytest.fixture
def publisher(stream, tmp_path, capfd, monkeypatch):
    return Publisher(stream, tmp_path, tmp_path / "store", capfd, monkeypatch)


def release(version):
    return Release(version=version, place=f"{version}/0", digest="0")


def test_history_and_rollbacks_outlast_compaction(publisher, stream, kafka):
    eager = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    kafka.create_topic(f"{stream.name}.models", config=eager)
    assert "Nothing has been published" in publisher.run("history").err
    assert "nothing to roll back" in publisher.run("rollback").err
    for version in ("v1", "v2", "v3"):
        assert publisher.publish(renamed(version)).status == 0
    assert "already active" in publisher.publish(renamed("v3")).err

    def compacted():
        kafka.produce(f"{stream.name}.models", [{"key": b"other", "value": b"rolls the log"}])
        return [message.key() for message in stream.read("models")].count(b"active") == 1

    wait_for(compacted)
    jsonschema.validate(publisher.record(), json.loads(SCHEMA.read_text()))
    for arguments in ([], [], [], ["--to", "v2"], ["--to", "v2"]):
        assert publisher.run("rollback", *arguments).status == 0
    assert "never published" in publisher.run("rollback", "--to", "v9").err
    changes = publisher.run("history", "--json").records
    versions = [change["release"]["version"] for change in changes]
    assert versions == ["v2", None, "v1", "v2", "v3", "v2", "v1"]
    assert publisher.run("history").out.splitlines()[0].endswith("v2  (active)")


def test_of_publishers_who_saw_the_same_one_wins_and_the_others_are_told(stream):
    settings = Settings(broker=stream.broker.address, pipeline=stream.name)

    async def attempt(seen, version):
        try:
            await announce(settings, seen, seen.published(release(version), "store", False))
        except ReviewPulseError as error:
            assert "another publish or rollback came first" in str(error)
        else:
            return version

    async def race():
        winners = []
        for turn in range(3):
            seen = await read_announced(settings)
            names = await asyncio.gather(*(attempt(seen, f"v{turn}-{n}") for n in range(3)))
            (winner,) = filter(None, names)
            winners.insert(0, winner)
            assert not await attempt(seen, "late")
        return winners, (await read_announced(settings)).model

    winners, model = asyncio.run(race())
    assert [change.release.version for change in model.history] == winners


def test_a_publish_that_died_before_its_commit_does_not_count_or_block(publisher, stream, kafka):
    publisher.publish(renamed("v1"))
    topic = f"{stream.name}.models"
    dead = Producer(kafka.client_settings | {"transactional.id": f"{stream.group}.{topic}"})
    dead.init_transactions(60)
    dead.begin_transaction()
    dead.produce(topic, json.dumps(publisher.record() | {"version": "dead"}), b"active")
    assert dead.flush(60) == 0
    assert publisher.publish(renamed("v2")).status == 0
    assert [json.loads(message.value())["version"] for message in stream.read("models")] == [
        "v1",
        "v2",
    ]


def test_rollbacks_undo_publishes_in_order_and_the_record_is_bounded(monkeypatch):
    choose, announced, stack = random.Random(1), Announcement(), []
    for _ in range(300):
        version = f"v{choose.randrange(5)}"
        if stack and choose.random() < 0.5:
            announced = Announcement(announced.rolled_back())
            stack.pop()
        elif version not in stack[-1:]:
            announced = Announcement(announced.published(release(version), "store", False))
            stack.append(version)
        assert announced.release == (release(stack[-1]) if stack else OWN)
    assert len(announced.model.history) == announcements.MAX_HISTORY


def test_mistakes_are_named_and_change_nothing(publisher, stream, kafka, tmp_path):
    def error(*arguments):
        outcome = publisher.run("publish", *arguments)
        assert outcome.status == 1
        return outcome.err

    folder = publisher.save(renamed("v1"))
    assert "nothing to publish" in error()
    assert "no store is set" in error(folder)
    assert "not a whole model bundle" in error(tmp_path, "--store", tmp_path)
    assert "hunter2" not in error(folder, "--store", "s3://key:hunter2@bucket")
    assert publisher.publish(renamed("v1")).status == 0
    wrong_store = error(publisher.save(renamed("v2")), "--store", tmp_path / "elsewhere")
    assert f"published to {publisher.store}, cannot be loaded" in wrong_store
    assert "other content" in publisher.publish(renamed("v1", {"extra.json": b""}), "--force").err
    assert len(stream.read("models")) == 1


def test_a_topic_that_would_forget_the_bundle_is_refused(publisher, stream, kafka):
    kafka.create_topic(f"{stream.name}.models", config={"cleanup.policy": "delete"})
    assert "set cleanup.policy=compact" in publisher.publish(renamed("v1")).err


def test_the_first_publish_notices_that_the_workers_have_their_own_model(publisher, stream, kafka):
    kafka.create_topic(f"{stream.name}.analyzed")
    kafka.produce(f"{stream.name}.analyzed", [b'{"model": "theirs"}'])
    refusal = publisher.publish(renamed("v1"))
    assert refusal.status == 3
    assert "the newest result is from theirs" in refusal.err
    theirs = publisher.save(renamed("theirs"))
    assert publisher.publish(renamed("v1"), "--model", theirs).status == 0
