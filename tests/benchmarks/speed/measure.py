"""What the parts of the benchmark share: corpora, and the cost of a call or a command."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from reviewpulse import Analyzer

EFFORTS = ("fast", "careful")
SHOP = "zh-shop/train"
CORPORA = {
    "short Chinese": "zh-restaurant/test",
    "long Chinese": "zh-long/test",
    "short English": "en-restaurant/train",
    "long English": "en-imdb/test",
}
"""Speed was tuned on none of these."""


class Run:
    """One run of the benchmark: its data, its size, and what its parts share."""

    def __init__(self, data, scale, port, stack):
        self.data, self.scale, self._port, self._stack = data, scale, port, stack
        self._rates = {}

    @cached_property
    def shop(self):
        """All of `zh-shop`. Speed was tuned on the start of its training split, which is last."""
        splits = [reviews_of(self.data, f"zh-shop/{name}") for name in ("test", "dev", "train")]
        return [*splits[0], *splits[1], *reversed(splits[2])]

    def count(self, effort, seconds):
        """About as many of those reviews as one core analyses in this time, at the run's scale."""
        if effort not in self._rates:
            texts = [review["text"] for review in self.shop[-600 if effort == "fast" else -150 :]]
            self._rates[effort] = rate(warm_analyzer(effort).analyze, texts)
        return max(20, round(self._rates[effort] * seconds * self.scale))

    @cached_property
    def folder(self):
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory()))

    @cached_property
    def broker(self):
        from tests.integration.broker import AdminClient, Broker

        broker = Broker(self.folder / "kafka", port=self._port)
        if self._port is None:
            return self._stack.enter_context(broker)
        broker.admin = AdminClient(broker.client_settings)
        return broker


@cache
def warm_analyzer(effort="fast"):
    analyzer = Analyzer.load(effort=effort)
    analyzer.warm_up()
    return analyzer


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of all its processes together. Memory that they share counts once."""


def path_of(data, corpus):
    return data / f"{corpus}.jsonl.gz"


def reviews_of(data, corpus):
    with gzip.open(path_of(data, corpus), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def texts_of(data, corpus):
    return [review["text"] for review in reviews_of(data, corpus)]


def repeated(items, count):
    return list(islice(cycle(items), count))


@contextmanager
def file_of(lines):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "reviews.jsonl"
        with path.open("w", encoding="utf-8") as stream:
            stream.writelines(f"{line}\n" for line in lines)
        yield path


def on_cores(count):
    """The start of a command line that confines the rest to this many cores."""
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))]


def command(*arguments, cores=1):
    """The cost of a whole `reviewpulse` process, start-up included."""
    line = [*on_cores(cores), sys.executable, "-m", "reviewpulse_stream", *map(str, arguments)]
    started, peak, turn = time.monotonic(), 0, 0
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=errors)
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            time.sleep(0.02)
            if (turn := turn + 1) % 40 == 0:
                peak = max(peak, megabytes(child.pid))
        child.returncode, usage = ended[1:]
        errors.seek(0)
        assert child.returncode == 0, errors.read()[-2000:].decode(errors="replace")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak)


def megabytes(pid):
    """Its own peak so far, or what it holds now with all that its children do not share."""

    def field(pid, file, name):
        return int(Path(f"/proc/{pid}/{file}").read_text().partition(name)[2].split()[0]) / 1024

    with suppress(OSError, IndexError):  # It has just ended.
        children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
        apart = sum(field(int(child), "smaps_rollup", "Private_Dirty:") for child in children)
        return max(field(pid, "status", "VmHWM:"), field(pid, "status", "VmRSS:") + apart)
    return 0


def analyze_rates(lines, effort, cores=1):
    """Reviews a second by the clock and a CPU-second, with start-up cancelled, and the peak MB.

    It takes the difference between a file of the first tenth of the lines and one of them all.
    """
    costs, few = [], len(lines) // 10
    for part in (lines[:few], lines):
        with file_of(part) as path:
            options = "--effort", effort, "-o", path.with_name("results.jsonl")
            costs.append(command("analyze", path, *options, cores=cores))
    (short, short_cpu, _), (long, long_cpu, peak) = costs
    return (len(lines) - few) / (long - short), (len(lines) - few) / (long_cpu - short_cpu), peak


def rate(work, items):
    """Items for each CPU-second, where `work` takes them all."""
    started = time.process_time()
    work(items)
    return len(items) / (time.process_time() - started)


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
