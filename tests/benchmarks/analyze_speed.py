"""`reviewpulse analyze`, file to file, beside SnowNLP's polarity, for each CPU-second.

python tests/benchmarks/analyze_speed.py DATA/zh-shop/train.jsonl.gz
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from snownlp import SnowNLP

from reviewpulse import Analyzer
from reviewpulse.intake.files import read_reviews
from reviewpulse.intake.options import InputOptions

ROUNDS = 3
SNOWNLP_SAMPLE = 1500


def command_cost(*arguments):
    """CPU-seconds and peak megabytes of the whole process, start-up included."""
    process = subprocess.Popen([sys.executable, "-m", "reviewpulse_stream", "analyze", *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def cost_of_each(work, items):
    started = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - started) / len(items)


def main(path):
    texts = [review.text for review in read_reviews(path, InputOptions())]
    sample = texts[:: max(1, len(texts) // SNOWNLP_SAMPLE)]
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        output = ["-o", str(Path(scratch) / "results.jsonl")]
        command_cost("--text", "好", *output)  # The first run ever compiles the kernels.
        print(f"analyze --text: {command_cost('--text', '好', *output)[0]:.2f} CPU-seconds")
        for _ in range(ROUNDS):
            seconds, megabytes = command_cost(str(path), *output)
            ours = len(texts) / seconds
            theirs = 1 / cost_of_each(lambda text: SnowNLP(text).sentiments, sample)
            ratios.append(ours / theirs)
            print(f"analyze {ours:,.0f}/s in {megabytes:.0f} MB; SnowNLP {theirs:,.0f}/s")
    print(f"{statistics.median(ratios):.1f} times SnowNLP (median of {ROUNDS})")
    analyzer = Analyzer.load()
    analyzer.warm_up()
    alone = cost_of_each(lambda text: analyzer.analyze([text]), sample)
    print(f"one review at a time through the library: {alone * 1000:.2f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
