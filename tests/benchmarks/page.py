"""What the page costs on real Kafka. Run it from the top of the checkout.

python -m tests.benchmarks.page 10000 100000       a week of so many products, at 3 reviews a day
python -m tests.benchmarks.page REVIEWS.jsonl.gz   a busy worker, with the page closed and open
"""

import asyncio
import json
import random
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from reviewpulse.counting.excerpts import Excerpt, ExcerptMention
from reviewpulse.counting.versions import UNIT, ReviewChange, ReviewVersion
from reviewpulse.epoch import DAY, MINUTE, moment
from reviewpulse.records.aggregate import Aggregate
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.page.follower import Source
from reviewpulse_stream.page.watcher import Query, Watcher
from reviewpulse_stream.settings import Settings
from tests.integration.broker import Broker
from tests.integration.corpus import as_records
from tests.integration.workers import REAL, Pipeline

HOUR = 60 * MINUTE
GROUPS = [f"group{number}" for number in range(30)]
TEXT = "屏幕很清晰，续航太差，" * 5


def hours(products):
    """Each hour's start, and the product and the two votes of each of its reviews."""
    chance, now = random.Random(1), int(time.time() * 1000) // HOUR * HOUR
    for start in range(now - 7 * DAY + HOUR, now + 1, HOUR):
        yield start, [
            (f"sku-{n}", {g: chance.choice([-UNIT, UNIT, UNIT]) for g in chance.sample(GROUPS, 2)})
            for n in chance.sample(range(products), products * 3 // 24)
        ]  # fmt: skip


def aggregates(products):
    for start, reviews in hours(products):
        window = {"window_start": moment(start), "window_end": moment(start + HOUR)}
        cells = [({"product_id": p}, *vote) for p, votes in reviews for vote in votes.items()]
        cells += [({"category": f"c{n}"}, group, -1) for n in range(20) for group in GROUPS]
        for subject, group, vote in cells:
            value = Aggregate(
                schema=1, scope="category" if "category" in subject else "product", group=group,
                positive=int(vote > 0), neutral=0, negative=int(vote < 0), mean_intensity=0,
                **subject, **window,
            )  # fmt: skip
            yield {"key": value.key(), "value": msgspec.json.encode(value), "timestamp": start}


def review_changes(products):
    for start, reviews in hours(products):
        seen = []
        for product, votes in reviews:
            remarks = [ExcerptMention(group, "negative", (6, 8), (8, 10)) for group in votes]
            excerpt = Excerpt(TEXT, remarks, None, [], "zh", "model")
            version = ReviewVersion(
                window=start,
                product_id=product,
                category="c0",
                votes=votes,
                follow_up=None,
                deleted=False,
                dated=start,
                exact=True,
                source=0,
                arrived=start,
            )
            version.time, version.excerpt = start, excerpt
            seen.append(ReviewChange(f"{product}-{start}", version, [], start))
        for first in range(0, len(seen), 500):
            yield {"value": msgspec.msgpack.encode(seen[first : first + 500]), "timestamp": start}


def memory():
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


def disk():
    """Of the index files, which have no names."""
    size = 0
    for file in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            size += file.stat().st_size * ("/page-" in str(file.readlink()))
    return size / 1e6


async def visit(watcher):
    async def timed(name, question, **query):
        cpu, started = time.process_time(), time.monotonic()
        while (await question(Query(**query)))["loading"]:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        cpu, wall = time.process_time() - cpu, time.monotonic() - started
        print(f"  {name:36}{cpu:8.3f} s of CPU{wall:8.2f} s", flush=True)

    before = memory()
    await timed("first figures of 24 hours", watcher.overview, days=1)
    await timed("first figures of 7 days", watcher.overview)
    await timed("first reviews of 7 days", watcher.reviews, product="sku-1")
    await timed("worst products", watcher.products)
    await timed("search", watcher.search, q="ku-77")
    await timed("a product's figures", watcher.product, id="sku-77")
    await timed("a product's reviews", watcher.reviews, product="sku-77")
    await timed("reviews with a word that none has", watcher.reviews, word="none")
    print(f"  {memory() - before:.0f} MB more memory, {disk():.0f} MB of disk")
    await watcher.stop()


def catalogue(kafka, folder, products):
    settings = Settings(broker=kafka.address, pipeline=f"of-{products}")
    for suffix, partitions, records in [
        ("metrics", 4, aggregates(products)),
        ("internal.sightings", 1, review_changes(products)),
    ]:
        kafka.create_topic(f"{settings.pipeline}.{suffix}", partitions, {"retention.ms": "-1"})
        kafka.produce(f"{settings.pipeline}.{suffix}", records)
    print(f"{products:,} products, {products * 21:,} reviews")
    asyncio.run(visit(Watcher(settings, Source(client_options(settings), folder))))


def busy_worker(kafka, folder, corpus):
    records = list(as_records(corpus, products=100_000))
    product = json.loads(records[0]["value"])["product_id"]
    routes = ["alerts", "overview", "products", "topics", "reviews"]

    def look(worker, done):
        while not done.wait(2):
            for route in routes:
                assert worker.get(f"/page/{route}.json?product={product}")

    for number, state in enumerate(["closed", "open"] * 2):
        with Pipeline(kafka, f"busy-{number}", folder) as stream:
            worker, done = stream.start(REAL).wait_until_ready(), threading.Event()
            if state == "open":
                threading.Thread(target=look, args=(worker, done), daemon=True).start()
            cpu, started = worker.metric("process_cpu_seconds_total"), time.monotonic()
            kafka.produce(stream.name, records)
            stream.drain(1800)
            wall = time.monotonic() - started
            done.set()
            cpu = worker.metric("process_cpu_seconds_total") - cpu
            rates = f"{len(records) / wall:,.0f} reviews a second, {len(records) / cpu:,.0f} a"
            print(f"page {state:7}{rates} CPU-second, {worker.memory():.0f} MB", flush=True)
            time.sleep(1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Broker(Path(name) / "kafka") as broker:
        for argument in sys.argv[1:]:
            if argument.isdecimal():
                catalogue(broker, Path(name), int(argument))
            else:
                busy_worker(broker, Path(name), argument)
