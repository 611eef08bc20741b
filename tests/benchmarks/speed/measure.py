"""What the parts of the benchmark share: corpora, and the cost of a call or a command."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

SHOP = "zh-shop/train"
CORPORA = {
    "short Chinese": "zh-restaurant/test",
    "long Chinese": "zh-long/test",
    "short English": "en-restaurant/train",
    "long English": "en-imdb/test",
}
"""Speed was tuned on none of these."""

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import os, subprocess, sys, time
started = time.monotonic()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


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
    run = subprocess.run([sys.executable, "-Sc", _LAUNCHER, *line], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-2000:]
    return Cost(*map(float, run.stdout.split()))


def rate(work, items):
    """Items for each CPU-second, where `work` takes them all."""
    started = time.process_time()
    work(items)
    return len(items) / (time.process_time() - started)


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
