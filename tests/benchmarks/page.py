"""What the page costs. Run it from the top of the checkout.

python -m tests.benchmarks.page STORE.duckdb       its answers, from the report benchmark's store
python -m tests.benchmarks.page REVIEWS.jsonl.gz   a busy worker, with the page closed and open
"""

import asyncio
import gc
import sys
import tempfile
import threading
import time
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import msgspec

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.epoch import DAY, moment
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.store import ReviewStore
from reviewpulse.reporting.stored import encode
from reviewpulse_stream.page.alerts import AlertTable
from reviewpulse_stream.page.follower import Source
from reviewpulse_stream.page.query import Query
from reviewpulse_stream.page.reviews import ReviewRoutes
from reviewpulse_stream.settings import Settings
from tests.integration.broker import Broker
from tests.integration.corpus import as_records
from tests.integration.workers import REAL, Pipeline


async def ask_for(routes, route, values, started):
    while (reply := await getattr(routes, route)(Query(**values)))["loading"]:
        pass
    msgspec.json.encode(reply)
    return f"{route} {time.monotonic() - started:.2f}"


async def answers(path):
    """Each from a store that has just been opened and has caught up, as after a restart.

    A view asks all its questions at once. The time at which each is answered follows its name.
    """
    worker = SimpleNamespace(taxonomy=Taxonomy.load(), is_behind=lambda: False)
    with ReviewStore(path, read_only=True) as store, store.reading() as ask:
        whole = ask.total(Selection())
    print(f"{whole.reviews:,} reviews")
    week = {
        "since": moment(whole.last - 7 * DAY).isoformat(),
        "until": moment(whole.last).isoformat(),
    }
    one, always = week | {"product": ("sku-77",)}, {"days": 36_500}
    overview = "overview", "problems", "products", "report"
    views = {
        "the overview, of a week": [(route, week) for route in overview],
        "the same, of all the history": [(route, always) for route in overview],
        "a product": [(route, one) for route in ("overview", "report", "reviews")],
        "a word, in a week": [("reviews", week | {"word": "refund"})],
        "a common word, in a week": [("reviews", week | {"word": "the"})],
        "a word, in all": [("reviews", always | {"word": "refund"})],
        "a Chinese word, in all": [("reviews", always | {"word": "电池"})],
        "a product's name, first": [("search", week | {"q": "duct 77"})],
    }
    for name, requests in views.items():
        routes = ReviewRoutes(Settings(), Source({}), worker, AlertTable())
        keeper = routes.keeper
        keeper.store = ReviewStore(path, read_only=True, shared=True)
        keeper.store.warm_up()
        cpu, wall = time.process_time(), time.monotonic()
        keeper.read_at, keeper._feed = float("inf"), SimpleNamespace(progress=1, has_newest=True)
        parts = await asyncio.gather(*(ask_for(routes, *request, wall) for request in requests))
        cpu, wall = time.process_time() - cpu, time.monotonic() - wall
        print(f"  {name:38}{cpu:6.2f} s of CPU{wall:7.2f} s   {', '.join(parts)}", flush=True)
        await routes.stop()


def following(path):
    """Adds reviews as a worker does, with the page open and closed, and then removes them."""
    with ReviewStore(path, shared=True) as store:
        with store.reading() as ask:
            values = list(map(encode, ask.reviews(Selection(), 1_000)))
        keys = [b"added %d" % number for number in range(20_000)]
        store.apply([(keys[0], values[0])], 0)
        for size in 1_000, len(keys):
            cpu = time.process_time()
            for start in range(0, len(keys), size):
                store.apply(zip(keys[start : start + size], cycle(values)), 0)
            cost = (time.process_time() - cpu) / len(keys) * 1e6
            print(f"  following, {size:,} at a time: {cost:.0f} µs of CPU a review")
            store.apply([(key, None) for key in keys], 0)


def busy_worker(kafka, folder, corpus):
    records = list(as_records(corpus, products=100_000))
    routes = ["about", "alerts", "overview", "report", "products", "topics", "reviews"]

    def look(worker, done):
        while not done.wait(2):
            for route in routes:
                worker.get(f"/page/{route}.json?days=36500")

    for number, state in enumerate(["closed", "open"]):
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


if __name__ == "__main__":
    gc.set_threshold(100_000)  # As the command does.
    if sys.argv[1].endswith(".duckdb"):
        asyncio.run(answers(Path(sys.argv[1])))
        following(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as name, Broker(Path(name) / "kafka") as broker:
            busy_worker(broker, Path(name), sys.argv[1])
