"""A worker whose analysis is spelled out in the text, so that tests know every vote.

"battery=-0.5 screen=0.25" has two mentions, other words go to the topic model, and "crash" raises
an error. "battery/drains=-1" names a problem.
"fire" is a hazard, "hurt" is harm, and "rash" is an ailment.
With the argument --no-transactions, the worker sends and commits as separate steps.
With --clock-ahead, its clock is two hours fast. With --short-days, it erases text every second.
With --lean, it costs less: no reviews for the page, Python's own switch interval, a short session.
"""

import asyncio
import os
import re
import sys
import time
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from reviewpulse import Mention, Result, Review, ReviewPulseError
from reviewpulse.records.result import Danger, Sentiment
from reviewpulse.reporting import store as review_store
from reviewpulse.topics.documents import Documents
from reviewpulse.topics.online.index import TopicIndex
from reviewpulse_stream.cli.run import serve
from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.page import keeper
from reviewpulse_stream.runtime import erasure, group, store, task
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.settings import load_settings

DANGERS = {"hurt": ("burn", "harm"), "fire": ("fire", "hazard"), "rash": ("reaction", "ailment")}


class ScriptedAnalyzer:
    bundle = SimpleNamespace(version="scripted", digest="scripted", topics=b"", associations={})
    taxonomy = SimpleNamespace(digest="scripted", groups={}, problems={})
    reader = SimpleNamespace(digest="scripted", careful_seconds=0)
    effort = "fast"

    def __init__(self):
        self.topics = TopicIndex(b"")

    def warm_up(self):
        pass

    def word_vectors(self, texts):
        """Mentions are alike if they start with the same word."""
        rows = [zlib.crc32(re.split(r"[\W_]", text)[0].encode()) % 64 for text in texts]
        return np.eye(64, dtype=np.float32)[rows] * np.float32([["=" in t] for t in texts])

    def analyze_for_learning(self, reviews):
        reviews = [Review(text=item) if isinstance(item, str) else item for item in reviews]
        results = [scripted_result(review) for review in reviews]
        words = [[word for word in review.text.split() if "=" not in word] for review in reviews]
        if not any(words):
            return results, []
        documents = _documents(words)
        for result, topics in zip(results, self.topics.assign(documents), strict=True):
            result.topics = topics
        return results, [documents]


def _documents(words):
    lengths = [len(own) for own in words]
    owners = np.repeat(np.arange(len(words)), lengths)
    return Documents(
        language="en",
        categories=["other"] * len(words),
        bounds=np.cumsum([0, *lengths]),
        words=[word for own in words for word in own],
        roles=np.zeros(len(owners), np.uint8),
        partners=np.full(len(owners), -1),
        intensities=np.zeros(len(owners), np.float32),
        sentences=owners,
        clauses=owners,
    )


def scripted_result(review):
    if "crash" in review.text:
        raise IndexError(review.text)
    mentions = []
    for word in re.finditer(r"\S+", review.text):
        name, _, number = word[0].partition("=")
        if number:
            intensity = float(number)
            polarity = "positive" if intensity > 0 else "negative" if intensity < 0 else "neutral"
            name, _, problem = name.partition("/")
            opinion = number, word.span(), name, polarity, intensity
            mentions.append(Mention(name, None, *opinion, 1, problem or None))
    dangers = (
        Danger(kind, severity, (at, at + len(word)))
        for word, (kind, severity) in DANGERS.items()
        if (at := review.text.find(word)) >= 0
    )
    danger, total = next(dangers, None), sum(mention.intensity for mention in mentions)
    is_unsafe = danger is not None and danger.severity != "ailment"
    label = "negative" if total < 0 else "positive"
    return Result(
        id=review.id,
        product_id=review.product_id,
        product_name=review.product_name,
        timestamp=review.timestamp,
        rating=review.rating,
        attributes=review.attributes,
        grouping_category=review.category or "other",
        mentions=mentions,
        language="en",
        sentiment=Sentiment(label, total, 3, (0, 1)) if mentions else None,
        flags=["deleted"] * review.deleted + ["safety"] * is_unsafe,
        danger=danger,
        danger_span=danger.span if is_unsafe else None,
        model="scripted",
    )


class PlainProducer(AIOKafkaProducer):
    def __init__(self, *, transactional_id, transaction_timeout_ms, **options):
        super().__init__(enable_idempotence=True, **options)
        self.servers = options["bootstrap_servers"]

    async def begin_transaction(self):
        pass

    async def send_offsets_to_transaction(self, offsets, group):
        # A live group refuses commits from outside it, so these go to a group of their own.
        async with AIOKafkaConsumer(
            bootstrap_servers=self.servers, group_id=f"{group}.plain", enable_auto_commit=False
        ) as consumer:
            consumer.assign(list(offsets))
            await consumer.commit(offsets)

    async def commit_transaction(self):
        pass


def _turn_off_transactions():
    def consumer(self, create=Cluster.consumer, **options):
        if list(options) == ["group_id"]:
            options["group_id"] += ".plain"
        return create(self, **options)

    task.AIOKafkaProducer = PlainProducer
    Cluster.consumer = consumer

    def send(self, topic, *record, send=Outbox.send, **more):
        """A position that went out with the results would itself save them from doubling."""
        if not topic.name.endswith(".positions"):
            send(self, topic, *record, **more)

    Outbox.send = send


def _obey_traps(trap):
    """The file names a topic and a signal, which strikes between sending there and committing."""

    async def deliver(self, send=Outbox.deliver):
        await send(self)
        if trap.exists():
            topic, number = trap.read_text().split()
            if topic in self.ends:
                trap.unlink()
                os.kill(os.getpid(), int(number))

    Outbox.deliver = deliver


def main(arguments):
    _obey_traps(Path(f"{os.environ['REVIEWPULSE_STATE_DIR']}.trap"))
    if "--no-transactions" in arguments:
        _turn_off_transactions()
    if "--clock-ahead" in arguments:
        time.time = lambda true=time.time: true() + 7200
    if "--short-days" in arguments:
        task.TOUCH_SECONDS = erasure.ROUND_SECONDS = store.PURGE_SECONDS = 1
        store.FRESH_SECONDS = 5
        keeper._TIDY_SECONDS = keeper._UNSEEN_ROUND_SECONDS = 1
        review_store.REWRITE_AFTER = 1000
    if "--lean" in arguments:
        group.SESSION_SECONDS = 4
        sys.setswitchinterval = lambda _: None
        keeper.StoreKeeper.run = lambda _: asyncio.sleep(0)
    try:
        serve(load_settings(), ScriptedAnalyzer())
    except ReviewPulseError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(sys.argv)
