"""The topic learner at the most that it promises to read, on a clock that the benchmark moves."""

import time
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice

from reviewpulse import Review
from reviewpulse.topics.online import learner
from reviewpulse.topics.online.messages import to_messages
from reviewpulse.topics.online.token_bucket import RATE
from tests.benchmarks.speed.measure import warm_analyzer

BATCH, ROUND_SECONDS = 200, 2


def at_full_rate(run):
    analyzer, shop = warm_analyzer(), run.shop[: run.count("fast", 8) + BATCH]
    reviews = [Review(text=review["text"], category=review["category"]) for review in shop]
    starts = range(0, len(reviews) - BATCH + 1, BATCH)
    parts = [analyzer.analyze_for_learning(reviews[at : at + BATCH])[1] for at in starts]
    started = time.process_time()
    batches = [[value for one in part for _, value in to_messages(one)] for part in parts]
    print(
        f"packing: {(time.process_time() - started) / len(batches) / BATCH * 1e6:.0f} µs a review"
    )

    learner.warm_up()
    models = learner.Learner(analyzer.bundle.topics, analyzer.bundle.associations, {})
    endless, now = cycle(batches), datetime.now(UTC)
    for label, rate, seconds in (("young", RATE, 20), ("older", RATE, 30), ("flood", 100_000, 8)):
        rounds = max(1, round(seconds * run.scale / ROUND_SECONDS))
        started, learned, skipped = time.process_time(), 0, 0
        for _ in range(rounds):
            now += timedelta(seconds=ROUND_SECONDS)
            values = [v for batch in islice(endless, rate * ROUND_SECONDS // BATCH) for v in batch]
            update = models.learn(values, now)
            learned, skipped = learned + update.learned, skipped + update.skipped
        share = (time.process_time() - started) / (rounds * ROUND_SECONDS)
        print(
            f"{label}, at {rate:,} a second: {learned:,} learned, {skipped:,} skipped; "
            f"{share / rate * 1e6:.0f} µs a review, or {share:.0%} of a core"
        )
