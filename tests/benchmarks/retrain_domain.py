"""What `train` gains on a domain that its base never saw, and what it loses elsewhere.

python tests/benchmarks/retrain_domain.py DATA [--split dev]

The base is built without hotel reviews, once (7 CPU-minutes). It is then trained on 5,000 of them,
with the corpus's own labels, through the command.
"""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
from unseen_domain import DOMAIN, base_bundle

from reviewpulse import Analyzer
from reviewpulse_train.evaluation.scores import score
from reviewpulse_train.starter.sources import Sources

REVIEWS = 5_000


def train(reviews, base, folder):
    (folder / "reviews.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(reviews))
    command = ["train", folder / "reviews.jsonl", "--base", base, "-o", folder / "bundle"]
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "reviewpulse_stream", *command], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"trained on {len(reviews):,} reviews in {time.monotonic() - started:.0f} s, "
        f"{used.ru_utime + used.ru_stime:.0f} CPU-seconds and {used.ru_maxrss >> 10:,} MB"
    )
    return Analyzer.load(folder / "bundle")


def main(data, split, work):
    base, sources = base_bundle(data, work), Sources(data, "zh")
    own = [review for review in sources.read("shop", "train") if review.category == DOMAIN]
    with tempfile.TemporaryDirectory() as folder:
        trained = train(random.Random(0).sample(own, REVIEWS), base, Path(folder))
    shop = sources.read("shop", split)
    sets = {
        DOMAIN: [review for review in shop if review.category == DOMAIN],
        "the rest of zh-shop": [review for review in shop if review.category != DOMAIN],
    } | {f"zh-{name}": sources.read(name, split) for name in ("jd-stars", "produce")}
    for name, reviews in sets.items():
        before, after = score(Analyzer.load(base), reviews), score(trained, reviews)
        for measure in before.keys() & {"sentiment_accuracy", "star_accuracy"}:
            old, new = before[measure].value, after[measure].value
            print(
                f"{name}, {measure} of {before[measure].count:,}: {old:.4f} to {new:.4f}, "
                f"{100 * (new - old):+.2f} points, {(new - old) / (1 - old):+.1%} of errors removed"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--work", type=Path, default=Path("build/without-hotels"))
    main(**vars(parser.parse_args()))
