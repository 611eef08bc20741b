"""Sends a history through workers while faults strike, then checks every output."""

import itertools
import json
import random
import re
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.integration.broker import wait_for
from tests.integration.history import History
from tests.integration.recount import differences
from tests.integration.troubles import Troubles
from tests.integration.workers import SCRIPTED
from tests.receivers import Webhook

MOST_WORKERS = 3
_PATIENCE_SECONDS = 900
BROKER_SETTINGS = ("group.min.session.timeout.ms=1000",)
"""What the workers' short sessions need."""


class FaultRun:
    """A fault is a public method. It calls `_send` at the moment when records should flow."""

    def __init__(self, stream, brokers, seed, records_per_fault, command=SCRIPTED):
        self._stream = stream
        self._brokers = brokers
        self._command = command
        self._random = random.Random(seed)
        self._history = History(seed, products=max(50, records_per_fault // 4))
        self._troubles = Troubles(seed)
        self.records_per_fault = records_per_fault
        self._outputs = itertools.cycle(["analyzed", "alerts", "metrics", "internal.changes"])
        self._workers = []

    @property
    def sent(self):
        return self._history.results.total() + self._troubles.results.total() + self._history.bad

    def run(self, faults, report=print):
        """Returns what is wrong at the end, by kind. Alerts go to a webhook that often fails.

        `report` gets each fault, and the seconds from its start until all sent was counted.
        """
        self._report = report
        self._answers = itertools.cycle([503, 200, 200])
        with Webhook(lambda _: next(self._answers)) as self._webhook:
            return self._run(faults)

    def _run(self, faults):
        self._start().wait_until_ready()
        with ThreadPoolExecutor(1) as self._sender:
            for fault in faults:
                started = time.monotonic()
                getattr(self, fault)()
                self._sending.result()
                self._stream.drain(_PATIENCE_SECONDS)
                self._report(fault, time.monotonic() - started)
        return self._check()

    def kill(self):
        self._send()
        self._replace(self._victim())

    def kill_in_transaction(self):
        self._replace(self._trapped(signal.SIGKILL))

    def wipe_state(self):
        worker = self._trapped(signal.SIGKILL)
        worker.kill()
        shutil.rmtree(worker.state_dir)
        self._replace(worker)

    def pause_in_transaction(self):
        """It wakes only after the others have taken over and finished its work."""
        if len(self._workers) == 1:
            self._start().wait_until_ready()
        worker = self._trapped(signal.SIGSTOP)
        self._sending.result()
        self._stream.drain(_PATIENCE_SECONDS)
        worker.process.send_signal(signal.SIGCONT)

    def scale_up(self):
        if len(self._workers) == MOST_WORKERS:
            self._workers.pop().stop()
        worker = self._start()
        wait_for(lambda: worker.get("/healthz"))
        self._send()
        worker.wait_until_ready()

    def scale_down(self):
        while len(self._workers) < MOST_WORKERS:
            self._start().wait_until_ready()
        self._send()
        worker = self._victim()
        self._workers.remove(worker)
        worker.stop()

    def lose_group(self):
        """Every worker stops with records in flight, and Kafka forgets their offsets."""
        self._send()
        stopped, self._workers = self._workers, []
        for worker in stopped:
            worker.stop()
        self._stream.lose_group()
        for worker in [self._start() for _ in stopped]:
            worker.wait_until_ready()

    def quota(self):
        """The workers may write only 1 MB a second, until all is counted."""
        self._stream.broker.set_quota(1_000_000)
        self._send()
        self._sending.result()
        self._stream.drain(_PATIENCE_SECONDS)
        self._stream.broker.set_quota(None)

    def skew_clock(self):
        """A worker comes back with a clock that is two hours fast, and stays so."""
        self._send()
        self._replace(self._victim(), "--clock-ahead").wait_until_ready()

    def restart_broker(self):
        """It stops with the last records still in the stages, but not in the test's producer.

        librdkafka can stall for minutes when a cluster's only broker restarts under it.
        A worker that finds no broker at its start exits, so none may still be starting.
        """
        for worker in self._workers:
            worker.wait_until_ready()
        self._send()
        self._sending.result()
        broker = self._random.choice(self._brokers)
        broker.process.terminate()
        broker.process.wait()
        broker.launch()
        broker.wait_until_up()

    def lose_leader(self):
        """The broker stays away until everything has been counted without it."""
        topic = f"{self._stream.name}.internal.windows"
        found = self._stream.broker.admin.list_topics(topic, timeout=60).topics[topic]
        wait_for(self._all_in_sync)
        broker = self._brokers[found.partitions[0].leader - 1]
        self._send()
        broker.kill()
        self._sending.result()
        self._stream.drain(_PATIENCE_SECONDS)
        broker.launch()
        broker.wait_until_up()
        wait_for(self._all_in_sync)

    def _all_in_sync(self):
        topics = self._stream.broker.admin.list_topics(timeout=60).topics.values()
        return all(len(p.isrs) == len(self._brokers) for t in topics for p in t.partitions.values())

    def _send(self):
        """Returns once records are flowing. They go on for a second or more."""
        records = self._troubles.mixed_into(list(self._history.records(self.records_per_fault)))

        def paced():
            for number, record in enumerate(records):
                if number % (len(records) // 30) == 0:
                    time.sleep(0.05)
                yield record

        self._sending = self._sender.submit(self._stream.broker.produce, self._stream.name, paced())
        time.sleep(self._random.uniform(0.3, 1.2))

    def _start(self, state=None, *arguments):
        """It takes the state folder of a worker that has stopped, however long ago."""
        used = {worker.state_dir.name for worker in self._workers}
        state = state or next(name for n in itertools.count() if (name := f"state{n}") not in used)
        command = [*self._command, "--lean", *arguments]
        notify = json.dumps([{"url": self._webhook.url, "per_hour": 900}])
        self._workers.append(self._stream.start(command, state, notify=notify))
        return self._workers[-1]

    def _victim(self):
        return self._random.choice(self._workers)

    def _alerting_worker(self):
        owners = [one for one in self._workers if one.metric("reviewpulse_tasks", stage="alerts")]
        return owners[0] if len(owners) == 1 else None

    def _trapped(self, number):
        for worker in self._workers:
            worker.wait_until_ready()
        worker, output = self._victim(), next(self._outputs)
        if output == "alerts":
            worker = wait_for(self._alerting_worker)
        worker.set_trap(f"{self._stream.name}.{output}", number)
        self._send()
        while worker.trap.exists():
            # It had no partition of that stage while the records flowed.
            if self._sending.done() and not self._stream.backlog():
                self._send()
            time.sleep(0.1)
        return worker

    def _replace(self, worker, *arguments):
        worker.kill()
        self._workers.remove(worker)
        return self._start(worker.state_dir.name, *arguments)

    def _undelivered(self, waking):
        """A danger must be named. A summary with no room left may only count the other alerts."""
        texts = "\n".join(self._webhook.texts)
        named = set(re.findall(r"(?:^Alert |^• .*\()(\w+)\)?$", texts, re.M))
        counted = sum(map(int, re.findall(r"^… and (\d+) more$", texts, re.M)))
        unnamed = Counter(kind == "safety" for name, kind in waking.items() if name not in named)
        return unnamed[True] + max(0, unnamed[False] - counted)

    def _check(self):
        stream, history = self._stream, self._history
        self._answers = itertools.repeat(200)
        for worker in self._workers:
            worker.wait_until_ready()
        stream.drain()
        ids = Counter(message.key().decode() for message in stream.read("analyzed"))
        sent = history.results + self._troubles.results
        positions = {name: ids.pop(name) for name in list(ids) if name.startswith(stream.name)}
        ids[None] = len(positions)
        dead = Counter(dict(m.headers())["reviewpulse.position"] for m in stream.read("dead"))
        aggregates = stream.aggregates()
        alerts = [json.loads(message.value()) for message in stream.read("alerts")]
        due, published = self._troubles.alerts, Counter(Troubles.gists(alerts))
        counts = history.expected() | self._troubles.expected()
        waking = {alert["id"]: alert["kind"] for alert in alerts if alert["wake"]}
        with suppress(AssertionError):
            # A summary names about 22, and one is allowed every 4 seconds.
            wait_for(lambda: not self._undelivered(waking), 120 + len(waking) / 4)
        self.totals = {
            "records": self.sent,
            "dead letters": dead.total(),
            "aggregates": len(aggregates),
            "alerts": len(alerts),
            "waking alerts": len(waking),
            "messages": len(self._webhook.texts),
        }
        wrong = {
            "results lost": (sent - ids).total(),
            "results doubled": (ids - sent).total() + sum(positions.values()) - ids[None],
            "dead letters lost": history.bad - len(dead),
            "dead letters doubled": dead.total() - len(dead),
            "aggregates wrong": len(differences(aggregates, counts)),
            "alerts lost": (due - published).total(),
            "alerts not delivered": self._undelivered(waking),
            "alerts doubled or false": (published - due).total(),
        }
        return {kind: count for kind, count in wrong.items() if count}
