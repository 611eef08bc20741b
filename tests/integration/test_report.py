"""The report from a pipeline on real Kafka."""

import asyncio
import random

import pytest

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.kafka import store_feed
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings
from tests.integration.scripted import ScriptedAnalyzer
from tests.stream.command import run_command, write_lines

pytestmark = pytest.mark.kafka

WORDS = ["x/a=-1", "y/b=-0.5", "lid=-1", "hose=-1", "price=1", "fire", "13812345678"]


def records(chance, count):
    for _ in range(count):
        review = {"id": f"review-{chance.randrange(300)}", "product_id": chance.choice("pq")}
        if chance.random() < 0.1:
            yield {"id": review["id"], "deleted": True}
        else:
            yield review | {
                "text": " ".join(chance.sample(WORDS, 2)),
                "timestamp": f"2020-06-{chance.randint(1, 28):02}T10:00:00Z",
                "rating": chance.randint(1, 5),
                "region": chance.choice(["CA", "US"]),
                "follow_up": chance.random() < 0.1,
            }


def test_files_and_the_pipeline_give_the_same_report(stream, kafka, capfd, tmp_path, monkeypatch):
    chance, files, kept = random.Random(1), [], tmp_path / "kept.duckdb"
    pipeline = "--broker", kafka.address
    monkeypatch.setenv("REVIEWPULSE_PIPELINE", stream.name)
    monkeypatch.setattr(ScriptedAnalyzer, "taxonomy", Taxonomy.load())
    question = "--since", "2020-06-15", "--by", "region"

    def report(*source):
        outcome = run_command(capfd, "report", *source, *question)
        assert outcome.status == 0, outcome.err
        return outcome.records[0]

    stream.start().wait_until_ready()
    # The second round edits and deletes what the kept store already holds.
    for name in ("first.jsonl", "second.jsonl"):
        files.append(write_lines(tmp_path / name, *records(chance, 400)))
        assert run_command(capfd, "send", files[-1], *pipeline).status == 0
        stream.drain()
        expected = report(*files)
        assert len(expected["problems"]) == 4
        assert report(*pipeline, "--keep", kept) == expected
    assert report(*pipeline) == report(kept) == expected

    # A long backlog is read newest first, and older versions must not come back after it.
    monkeypatch.setattr(store_feed, "BATCH_CHANGES", 50)
    monkeypatch.setattr(store_feed, "_NEWEST_RECORDS", 200)
    settings = Settings(broker=kafka.address, pipeline=stream.name)

    class Interrupted(Exception):
        pass

    async def fill(store, interrupt):
        async def after_batch(_):
            if interrupt and feed.has_newest:
                raise Interrupted

        options, topics = client_options(settings), PipelineTopics(settings)
        async with store_feed.open_store_feed(store, options, topics) as feed:
            await feed.catch_up(after_batch)

    def content(store):
        with store.reading() as ask:
            return list(ask.all_reviews(Selection()))

    with ReviewStore.temporary() as store, ReviewStore(kept) as whole:
        with pytest.raises(Interrupted):
            asyncio.run(fill(store, interrupt=True))
        asyncio.run(fill(store, interrupt=False))
        assert content(store) == content(whole)
