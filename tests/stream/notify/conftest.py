import threading
from contextlib import ExitStack
from datetime import timedelta

import msgspec
import pytest

from reviewpulse_stream.notify.sender import THREAD_NAME
from reviewpulse_stream.settings import load_settings
from tests.receivers import Webhook
from tests.stream.memory_pipeline import MemoryPipeline


class Pipeline(MemoryPipeline):
    """A pipeline in memory whose notify stage sends for real."""

    def publish(self, *alerts):
        for one in alerts:
            self.append(self.topics.alerts.name, 0, one.key(), msgspec.json.encode(one))
        self.settle()

    def settle(self, **span):
        """Moves the clock, and runs until nothing more can be sent."""
        self.now += timedelta(**span)
        quiet = 0
        while quiet < 2:
            before = self._activity()
            self.run()
            for thread in threading.enumerate():
                if thread.name == THREAD_NAME:
                    thread.join()
            quiet = quiet + 1 if before == self._activity() else 0

    def _activity(self):
        (attempts,) = self.context.metrics.notifications.collect()
        return len(self.records("internal.deliveries")), attempts.samples

    def notify(self, *entries):
        self.restart()
        self.context.settings.notify = load_settings(notify=list(entries)).notify


@pytest.fixture
def webhooks():
    with ExitStack() as stack:
        yield lambda *answer: stack.enter_context(Webhook(*answer))


@pytest.fixture
def webhook(webhooks):
    return webhooks()


@pytest.fixture
def pipeline(tmp_path, webhook):
    with Pipeline(tmp_path) as running:
        running.notify(webhook.url)
        yield running
