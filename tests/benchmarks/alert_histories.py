"""Who a real history would have woken, as it happened and with its dates shuffled.

    python -m tests.benchmarks.alert_histories FILE... [--effort fast] [--keep PREFIX]

`--before RESULTS` takes what another model made of the same files, such as the output of release
0.2.0's `analyze`. It then reads the first half of a shuffled history, as if a swap came there.
"""

import argparse
import gc
import random
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import msgspec
from msgspec.structs import replace

from reviewpulse import Analyzer, Result, Review
from reviewpulse.alerts.replay import AlertReplay
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.counting.excerpts import complaint_words
from reviewpulse.counting.ledger import Ledger
from reviewpulse.counting.versions import TimePolicy
from reviewpulse.epoch import MINUTE, milliseconds
from reviewpulse_stream.cli.reading import ReviewFiles
from reviewpulse_stream.settings import Settings
from tests.reviewpulse.alerts.simulation import Stream

PARTS = {"reviews.jsonl": Review, "jsonl": Result, "words.jsonl": list[str]}


def read(path, kind):
    return msgspec.json.Decoder(kind).decode_lines(Path(path).read_bytes())


def analysed(files, effort, keep):
    """The reviews, their results and their words of complaint."""
    if keep and Path(f"{keep}.words.jsonl").exists():
        return [read(f"{keep}.{suffix}", kind) for suffix, kind in PARTS.items()]
    analyzer, parts = Analyzer.load(effort=effort), ([], [], [])
    with ReviewFiles(files, Settings()) as reviews:
        for batch in reviews.batches():
            results, documents = analyzer.analyze_for_learning(batch)
            for part, more in zip(
                parts, (batch, results, complaint_words(results, documents)), strict=True
            ):
                part += more
    for suffix, part in zip(PARTS, parts, strict=True) if keep else ():
        Path(f"{keep}.{suffix}").write_bytes(msgspec.json.Encoder().encode_lines(part))
    return parts


def wakings(title, reviews, results, words):
    replay = AlertReplay(taxonomy=Taxonomy.load())
    replay.add(reviews, results, words)
    started = time.process_time()
    woken = [alert for alert in replay.alerts() if alert.wake]
    cost = (time.process_time() - started) / len(reviews) * 1e6
    print(f"{title}: {dict(Counter(one.kind for one in woken))}, {cost:.0f} µs a review")
    for alert in woken:
        if alert.signals or len(woken) < 20:
            print(f"  {alert.timestamp:%Y-%m-%d} {alert.summary}", flush=True)
            for quote in alert.quotes:
                print(
                    f"      {quote.text[slice(*quote.span)] if quote.span else quote.text!r:.120}"
                )
    return woken


def speed(reviews, results, words, batch=2000):
    """As four engines and the publisher would take the history, were it squeezed into two days."""
    stream, ledger, seconds = Stream(engines=4), Ledger({}), Counter()

    def timed(name, take):
        def run(*arguments):
            seconds[name] -= time.process_time()
            output = take(*arguments)
            seconds[name] += time.process_time()
            return output

        return run

    for part in (*stream.engines, stream.publisher):
        part.take = timed(type(part).__name__, part.take)
    rows = sorted(zip(reviews, results, words, strict=True), key=lambda row: row[0].timestamp)
    for number, (review, result, its_words) in enumerate(rows, 1):
        stream.now += timedelta(days=2) / len(rows)
        now, review = milliseconds(stream.now), replace(review, timestamp=stream.now)
        version = TimePolicy(now, MINUTE).version_of(review, result, 0, now, its_words)
        ledger.record([(review.id, version)])
        if number % batch == 0 or number == len(rows):
            stream.run(ledger.take_review_changes())
    for name, total in seconds.items():
        print(f"{name}: {total / len(rows) * 1e6:.1f} µs a review")


def shuffled(reviews, seed):
    """Each product keeps its reviews and its dates."""
    choose, dates = random.Random(seed), {}
    for review in reviews:
        dates.setdefault(review.product_id, []).append(review.timestamp)
    for own in dates.values():
        choose.shuffle(own)
    return [replace(review, timestamp=dates[review.product_id].pop()) for review in reviews]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--effort", default="fast")
    parser.add_argument("--keep", help="Stores the analysis under this prefix, or reuses it.")
    parser.add_argument("--shuffles", type=int, default=1)
    parser.add_argument("--before")
    parser.add_argument("--speed", action="store_true", help="Also times the stream's two parts.")
    options = parser.parse_args()
    reviews, results, words = analysed(options.files, options.effort, options.keep)
    woken = wakings(f"{len(reviews):,} reviews", reviews, results, words)
    harmed = {one.product_id for one in results if one.danger and one.danger.severity == "harm"}
    told = {alert.product_id for alert in woken if alert.danger == "harm"}
    reported = {one.product_id for one in results if one.danger_span}
    print(f"{len(reported)} with a danger, {len(harmed)} with harm, {len(harmed - told)} missed")
    for seed in range(options.shuffles):
        wakings("shuffled", shuffled(reviews, seed), results, words)
    if options.speed:
        speed(reviews, results, words)
    if options.before:
        steady, earlier = shuffled(reviews, 99), read(options.before, Result)
        swap = sorted(review.timestamp for review in steady)[len(steady) // 2]
        is_old = [review.timestamp < swap for review in steady]
        mixed = [
            replace(before, model="before", rating=now.rating) if old else now
            for old, before, now in zip(is_old, earlier, results, strict=True)
        ]
        words = [[] if old else own for old, own in zip(is_old, words, strict=True)]
        wakings(f"shuffled, with a swap on {swap:%Y-%m-%d}", steady, mixed, words)


if __name__ == "__main__":
    gc.set_threshold(100_000)
    main()
