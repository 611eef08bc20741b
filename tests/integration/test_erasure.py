"""A deleted review's text leaves the brokers' files and the workers' folders, on an idle pipeline.

Days pass in seconds here: the topics have their real settings, with the times scaled down.
"""

import json
from contextlib import suppress

import pytest

from reviewpulse.epoch import DAY
from reviewpulse_stream.kafka.topics import ERASURE_DAYS, PipelineTopics
from reviewpulse_stream.settings import Settings
from tests.integration.broker import wait_for
from tests.integration.workers import SCRIPTED

pytestmark = pytest.mark.kafka

DAY_MS = 2500
DELETED, KEPT = "qzjxwvkpbgmf wkvzqjhdxycu", "hbtnrdlsqfzw mzoxkuwyjpgv"


def scaled(config):
    times = {name: int(value) for name, value in config.items() if name.endswith(".ms")}
    short = {name: time for name, time in times.items() if time <= ERASURE_DAYS * DAY}
    return config | {name: str(time * DAY_MS // DAY) for name, time in short.items()}


def test_deleted_text_is_erased_everywhere(stream, kafka, tmp_path):
    def holders(text):
        """The topics and state folders in whose files it is."""
        places = {
            folder.name.removeprefix(stream.name)[:-2]: folder
            for folder in kafka.directory.glob(f"data/{stream.name}.*")
        }
        found = set()
        for name, folder in (places | {name: tmp_path / name for name in "ab"}).items():
            for file in folder.rglob("*"):
                with suppress(OSError):
                    if not file.name.endswith("index") and text.encode() in file.read_bytes():
                        found.add(name)
        return found

    def start(name):
        return stream.start([*SCRIPTED, "--short-days"], name, partitions=1).wait_until_ready()

    topics = PipelineTopics(Settings(pipeline=stream.name, partitions=1)).written()
    first = start("a")
    stream.send(
        {"id": "gone", "product_id": "p", "text": f"{DELETED} fire battery=-1"},
        {"id": "kept", "product_id": "q", "text": f"{KEPT} fire battery=-1"},
        json.dumps({"id": "gone", "text": DELETED}).encode()[:-1],
    )
    # With a commit marker each second there is always a backlog, so this waits for the effects.
    wait_for(lambda: len(stream.read("alerts")) >= 2)
    # Both workers get a copy of the alerts' state, and one of them then loses that task.
    first.stop()
    start("b")
    seen = {"b", ".alerts", ".dead", ".internal.watch", ".internal.reviews", ".internal.ballots"}
    wait_for(lambda: holders(DELETED) >= seen | {"a"}, 30)
    start("a")

    stream.send(None, key="gone")
    for topic in topics:
        if topic.text:
            kafka.alter(topic.name, scaled(topic.config))
    try:
        wait_for(lambda: not holders(DELETED), pause=1)
    except AssertionError:
        pytest.fail(f"it is still in {holders(DELETED)}")
    assert holders(KEPT) >= {".alerts", ".internal.reviews"}
    votes = {row.get("product_id"): row["negative"] for row in stream.aggregates()}
    assert (votes["p"], votes["q"]) == (0, 1)
