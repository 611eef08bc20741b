"""The changelog's steps from 0.2.0, after that release's own worker has run on real Kafka."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.reporting.stored import decode
from tests.integration.broker import wait_for
from tests.integration.scripted import ScriptedAnalyzer
from tests.programs import give_up
from tests.stream.command import run_command, write_lines

pytestmark = pytest.mark.kafka

ROOT = Path(__file__).parents[2]
RELEASE = "363b14f"
STEPS = re.search("### Upgrading from 0.2.0(.*?)####", (ROOT / "CHANGELOG.md").read_text(), re.S)[1]
PARTITIONS = 2
RELEASED_QUEUES = "", ".internal.ballots", ".internal.changes", ".internal.sightings"


@pytest.fixture
def released(tmp_path):
    """The sources of 0.2.0, from the history."""
    paths = "processors", "stream_app", "tests/integration/scripted.py", ":!*/starter/*"
    archive = subprocess.run(["git", "archive", RELEASE, *paths], cwd=ROOT, capture_output=True)
    if archive.returncode:
        give_up(f"the release is not in this checkout's history: {archive.stderr.decode()}")
    (folder := tmp_path / "released").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def create_listed_topics(stream):
    """As someone does whose workers may not create topics."""
    rows = re.findall(r"^ +\| `reviews(\.[\w.]+)` \| (.+?) \| (.+?) \|$", STEPS, re.M)
    for suffix, partitions, settings in rows:
        config = dict(re.findall(r"`([\w.]+)=(.+?)`", settings))
        count = 1 if partitions == "1" else PARTITIONS
        stream.broker.create_topic(stream.name + suffix, count, config)
    return {stream.name + suffix for suffix, *_ in rows}


def stored_texts(stream):
    last = {message.key(): message.value() for message in stream.read("internal.reviews")}
    return {review.id: review.text for review in map(decode, filter(None, last.values()))}


def review(name, text):
    return {"id": name, "product_id": "p", "text": text}


def test_the_steps_keep_counts_alerts_and_texts(stream, kafka, released, capfd, monkeypatch):
    monkeypatch.setenv("REVIEWPULSE_PIPELINE", stream.name)
    monkeypatch.setattr(ScriptedAnalyzer, "taxonomy", Taxonomy.load())

    def command(*arguments, **options):
        outcome = run_command(capfd, *arguments, "--broker", kafka.address, **options)
        assert outcome.status == 0, outcome.out + outcome.err
        return outcome

    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{released / 'processors'}:{released / 'stream_app'}")
        old = stream.start([released / "tests/integration/scripted.py"], partitions=PARTITIONS)
    old.wait_until_ready()
    stream.send(*(review(name, "battery=-1") for name in "abcde"), review("f", "fire=-1"))
    stream.send(review("b", "battery=1"), {"id": "c", "deleted": True})
    wait_for(lambda: not stream.backlog(RELEASED_QUEUES))
    (alert,) = (json.loads(message.value()) for message in stream.read("alerts"))

    advice = command("check", scripted=False).out
    missing = re.search("a worker will create (.*)", advice)[1].split(", ")
    assert create_listed_topics(stream) == set(missing)

    old.stop()
    stream.send({"id": "d", "deleted": True}, review("e", "battery=0.5"))
    new = stream.start(partitions=PARTITIONS).wait_until_ready()
    assert stream.counts()["p", "battery"] == (1, 2)
    expected = {"a": "battery=-1", "b": "battery=1", "e": "battery=0.5", "f": "fire=-1"}
    wait_for(lambda: stored_texts(stream) == expected)
    assert [each["id"] for each in command("alerts").records] == [alert["id"]]
    assert not any(json.loads(message.value()).get("wake") for message in stream.read("alerts"))

    assert f"{stream.name}.dead" in command("check", scripted=False).out
    retention = re.search(r"`retention.ms` to (\d+)", STEPS)[1]
    kafka.alter(f"{stream.name}.dead", {"retention.ms": retention})
    assert stream.name + "." not in command("check", scripted=False).out

    # The new analysis of the same review names its problem.
    again = review("a", "battery/will_not_charge=-1")
    command("send", write_lines(released / "again.jsonl", again))
    assert stream.counts()["p", "battery"] == (1, 2)
    ranked = {each["id"]: each["review_ids"] for each in command("report").records[0]["problems"]}
    assert ranked["will_not_charge"] == ["a"]
    new.stop()
