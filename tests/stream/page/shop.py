"""A real worker and its page in this process, on the demo's broker, with scripted analysis."""

import asyncio
import json
import threading
import time
import urllib.request
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import msgspec
from confluent_kafka import Producer

from reviewpulse import Review
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse_stream.app import own_app
from reviewpulse_stream.demo.broker import embedded_broker
from reviewpulse_stream.demo.replay import open_replay
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.page.follower import Source
from reviewpulse_stream.page.watcher import Watcher
from reviewpulse_stream.settings import Settings, load_settings
from reviewpulse_stream.worker import Worker
from tests.integration.broker import free_port
from tests.integration.scripted import ScriptedAnalyzer

TOKEN = "a token for the tests"


class ShopAnalyzer(ScriptedAnalyzer):
    taxonomy = Taxonomy.load()

    def analyze(self, reviews):
        return self.analyze_for_learning(reviews)[0]


def review(name, text, product=None, hours_ago=0.0, **fields):
    time = datetime.now(UTC) - timedelta(hours=hours_ago)
    return Review(id=str(name), text=text, product_id=product, timestamp=time, **fields)


class Shop:
    def __init__(self, settings: Settings, analyzer):
        self.settings, self.address = settings, f"http://127.0.0.1:{settings.port}"
        self._analyzer, self._started = analyzer, threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    def __enter__(self):
        self._thread.start()
        assert self._started.wait(300)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join(60)

    async def _serve(self):
        self._loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        options = client_options(self.settings)
        self.worker = Worker(self.settings, options, self._analyzer, embedded=True)
        self.watcher = Watcher(self.settings, Source(options, embedded=True), self.worker)
        async with (
            own_app(self.settings, self.worker, self.watcher),
            open_replay(self.settings, self.worker, self.watcher) as self._replay,
        ):
            self._started.set()
            await self._done.wait()

    def send(self, *reviews):
        """Returns when the page has them."""
        work = self._replay.play([list(reviews)], 0, lambda _: None)
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def delete(self, *names):
        self.send(*(Review(id=name, text="", deleted=True) for name in names))

    def publish(self, topic, key, value):
        producer = Producer({"bootstrap.servers": self.settings.broker, "log_level": 0})
        producer.produce(f"reviews.{topic}", msgspec.json.encode(value), key, partition=0)
        assert not producer.flush(30)

    def fetch(self, path, body=None):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            self.address + path, body and json.dumps(body).encode(), headers
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=120) as response:
            return response.read()

    def ask(self, route, **values):
        while (reply := json.loads(self.fetch(f"/page/{route}.json?{urlencode(values, True)}")))[
            "loading"
        ]:
            time.sleep(0.1)
        return reply


@contextmanager
def open_shop(folder, analyzer=None):
    settings = load_settings(port=free_port(), state_dir=folder, page_token=TOKEN)
    with embedded_broker(PipelineTopics(settings)) as broker:
        settings = msgspec.structs.replace(settings, broker=broker)
        with Shop(settings, analyzer or ShopAnalyzer()) as shop:
            yield shop
