"""The report's speed on a large store, and its statistics on simulated reviews.

python -m tests.benchmarks.report speed STORE.duckdb FILE...   # builds the store if it is missing
python -m tests.benchmarks.report statistics
"""

import os
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.epoch import DAY
from reviewpulse.reporting.catalogue import Catalogue
from reviewpulse.reporting.report import build_report
from reviewpulse.reporting.rows import WHOLE_ROWS, rows_of
from reviewpulse.reporting.scope import checked
from reviewpulse.reporting.selection import Selection, key_of
from reviewpulse.reporting.store import ReviewStore
from reviewpulse.reporting.stored import StoredReview, encode
from tests.reviewpulse.reporting.made_up import START, at, report_on, simulated

REVIEWS, PRODUCTS, DAYS = 5_000_000, 100_000, 90
COMMAND = sys.executable, "-m", "reviewpulse_stream", "report"


def build(path, files):
    """Real analysed reviews, repeated under new ids, products, times and attributes."""
    import pyarrow as pa

    real = path.with_suffix(".real.duckdb")
    if not real.exists():
        command = [*COMMAND, *files, "--effort", "fast", "--keep", real]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    with ReviewStore(real, read_only=True) as store, store.reading() as ask:
        reviews = list(ask.all_reviews(Selection()))
    random.Random(1).shuffle(reviews)
    for number, review in enumerate(reviews):
        review.rating = review.rating or (1 if review.sentiment == "negative" else 4) + number % 2
    own = rows_of(dict(enumerate(map(encode, reviews))))
    own = own.append_column("rest", pa.array(_after_attributes(review) for review in reviews))
    keys = [key_of(b"sku-%d" % number) for number in range(PRODUCTS)]
    with ReviewStore(path) as store, store.reading() as ask:
        run = ask.cursor.execute
        run("COMMIT")
        store.apply([], 0, catalogue=Catalogue.of(Taxonomy.load()))
        ask.cursor.register("originals", own)
        ask.cursor.register("products", pa.table({"p": range(PRODUCTS), "k": keys}))
        run(f"CREATE TEMP TABLE own AS SELECT {WHOLE_ROWS} FROM originals")
        run(_PACKING)
        step = 2 * 122_880  # Whole row groups go straight to the file.
        for start in range(0, REVIEWS, step):
            run(f"""INSERT INTO reviews BY NAME SELECT * EXCLUDE (rest) REPLACE (
                    unhex('dc{len(StoredReview.__struct_fields__):04x}01') || packed(id)
                    || unhex('c2') || packed(product) || packed(name) || packed(category)
                    || unhex(printf('cf%016xcf%016x%02x82', time, arrived, rating::INTEGER))
                    || packed('region') || packed(region) || packed('channel') || packed(channel)
                    || rest AS stored)
                FROM (SELECT own.* REPLACE (
                    (hash(i)::HUGEINT - (1::HUGEINT << 63))::BIGINT AS key, 'r' || i AS id,
                    k AS product_key, 'sku-' || p AS product, 'Product ' || p AS name,
                    'category-' || p % 40 AS category,
                    {at(0)} + i * {DAYS * DAY // REVIEWS} AS time,
                    'R' || hash(i, 1) % 30 AS region, 'C' || i % 3 AS channel, NULL AS version)
                FROM range({start}, {min(REVIEWS, start + step)}) AS numbers(i)
                JOIN own ON own.key = i % {len(reviews)}
                JOIN products ON p = hash(i, 2) % {PRODUCTS})""")


_PACKING = "CREATE TEMP MACRO packed(s) AS unhex(printf('%02x', 160 + strlen(s))) || encode(s)"
"""A short string in MessagePack, with which SQL writes the first fields of a stored review."""


def _after_attributes(review):
    fields = review.__struct_fields__
    return b"".join(encode(getattr(review, name)) for name in fields[fields.index("language") :])


def speed(path, files):
    if not path.exists():
        build(path, files)
    # The commands go first, since a child's peak memory is at least that of its parent.
    for arguments, suffix in (["--product", "sku-8"], ".html"), ([], ".html"), ([], ".json"):
        out, wall = path.with_suffix(suffix), time.perf_counter()
        used = os.wait4(subprocess.Popen([*COMMAND, path, *arguments, "-o", out]).pid, 0)[2]
        wall, cpu, peak = time.perf_counter() - wall, sum(used[:2]), used.ru_maxrss >> 10
        print(f"command {arguments} {suffix}: {cpu:.2f} s CPU, {wall:.2f} s, {peak} MB")
        out.unlink()
    taxonomy, zone = Taxonomy.load(), START.tzinfo
    scopes = {
        "one product": Selection(products=("sku-7",)),
        "another": Selection(products=("sku-8",)),
        "a category": Selection(category="category-3"),
        "the shop, a week": Selection(since=at(DAYS - 7)),
        "the shop, all": Selection(),
    }
    with ReviewStore(path, read_only=True) as store:
        store.warm_up()
        for name, selection in scopes.items():
            cpu, wall = time.process_time(), time.perf_counter()
            with store.reading() as ask:
                report = build_report(ask, checked(ask, selection, zone), taxonomy)
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            print(f"{name}: {report.reviews:,} reviews, {cpu:.2f} s CPU, {wall:.2f} s, {peak} MB")


def statistics(runs=100):
    chance, claims, segments = random.Random(1), 0, 0
    for _ in range(runs):
        rates = {f"p{rank}": 0.2 / rank for rank in range(1, 31)}
        size, reviews = chance.choice([25, 100, 250]), []
        for region in "ABCD":
            reviews += simulated(chance, size, rates, attributes={"region": region})
        problems = report_on(reviews, Selection(since=at(7), until=at(14))).problems
        claims += any(p.change and p.change.verdict in ("higher", "lower") for p in problems)
        segments += any(p.segment for p in problems)
    print(f"Of {runs} unchanged products, {claims} claim a change and {segments} a segment")

    costs, errors = {"a": 2.0, "b": 0.5, "c": 1.0}, []
    for _ in range(runs // 10):
        reviews = simulated(chance, 3000, {"a": 0.2, "b": 0.1, "c": 0.1}, costs)
        errors += [abs(p.star_cost / costs[p.id] - 1) for p in report_on(reviews).problems]
    mean = sum(errors) / len(errors)
    print(f"{len(errors)} costs are off by {mean:.1%} on average, and {max(errors):.1%} at most")


if __name__ == "__main__":
    if sys.argv[1] == "speed":
        speed(Path(sys.argv[2]), sys.argv[3:])
    else:
        statistics()
