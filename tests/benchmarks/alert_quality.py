"""False alerts and caught shifts in seeded shops, and what steady real reviews raise.

The first rows are files of sentences through `reviewpulse aggregate --alerts` and the real model.
The others spell out their votes, and go through the same code behind it.
Run it from the top of the checkout: python -m tests.benchmarks.alert_quality [CORPUS...]
"""

import gc
import gzip
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from statistics import median

import msgspec

from reviewpulse.records.alert import Alert
from tests.reviewpulse.alerts.simulation import START, Shop, rehearse

TEXTS = (
    "电池很耐用 续航很给力 续航不错，一天一充 待机时间很长，满意 电池续航很好 充电很快，电池也耐用",
    "电池不耐用 续航太差了 续航不行，半天就没电 待机时间很短 电池很差，失望 耗电太快了",
)
STEADY = Shop(products=100, history=1000, after=0)
SHIFTING = Shop(products=100, history=100, shifted=100)

# A name, a shop, and how many times it is run.
REAL_MODEL = [
    ("steady at 8%", replace(STEADY, history=2000), 1),
    ("8% to 40% after 100 votes", SHIFTING, 3),
    ("the same, with no category", replace(SHIFTING, category=None), 3),
    ("8% to 40% after 300 votes", replace(SHIFTING, history=300), 3),
]
SCRIPTED = [
    ("steady at 8%", STEADY, 8),
    ("steady at 1%", replace(STEADY, usual=0.01), 3),
    ("steady at 30%", replace(STEADY, usual=0.3), 3),
    ("steady, 3,000 an hour", replace(STEADY, products=10, history=10_000, a_day=72_000), 3),
    (
        "steady and unlike, 3 a day",
        replace(STEADY, products=2000, history=270, a_day=3, spread=8),
        1,
    ),
    ("8% to 40%, 3 a day", replace(SHIFTING, a_day=3), 5),
    ("8% to 40%, 3,000 an hour", replace(SHIFTING, a_day=72_000), 5),
    ("8% to 40%, one product", replace(SHIFTING, products=1, shifted=1), 500),
    ("8% to 40% after 30 votes", replace(SHIFTING, history=30), 5),
    ("1% to 20%", replace(SHIFTING, usual=0.01, risen=0.2), 5),
    ("20% to 60%", replace(SHIFTING, usual=0.2, risen=0.6), 5),
    ("30% to 70%", replace(SHIFTING, usual=0.3, risen=0.7), 5),
    ("8% to 20%, over 300 votes", replace(SHIFTING, history=1000, risen=0.2, after=300), 1),
]


def through_the_command(reviews):
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        file.write(msgspec.json.Encoder().encode_lines(reviews))
        file.flush()
        command = [sys.executable, "-m", "reviewpulse_stream", "aggregate", "--alerts", file.name]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return msgspec.json.Decoder(Alert).decode_lines(output)


def report(name, shop, runs, find_alerts):
    false, votes, delays = 0, 0, []
    for seed in range(101, 101 + runs):
        one = replace(shop, seed=seed)
        its_false, its_votes, its_delays = one.score(find_alerts(one))
        false, votes, delays = false + its_false, votes + its_votes, delays + its_delays
    line = f"{name:30} {false:3} false in {votes:9,} votes ({false / votes * 1e6:3.0f} a million)"
    if shifts := shop.shifted * runs:
        line += f"; caught {len(delays) / shifts:.0%} of {shifts} within {shop.after} votes"
        line += f", the median at {median(delays):.0f}"
    elif shop.a_day == 3:
        line += f"; {false / votes * 600_000:.0f} a day for 100,000 products with 6 votes a day"
    print(line, flush=True)


def steady_corpus(path):
    """In shuffled order, so that nothing in it is new, over 200 products in each category."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    choose = random.Random(1)
    choose.shuffle(rows)
    reviews = [
        {"id": number, "text": row["text"], "category": row.get("category")}
        | {"product_id": f"{row.get('category')}-{choose.randrange(200)}"}
        | {"timestamp": START + timedelta(seconds=12 * number)}
        for number, row in enumerate(rows)
    ]
    kinds = Counter(alert.kind for alert in through_the_command(reviews) if not alert.revision)
    print(f"{Path(path).parent.name}: {len(rows):,} reviews raise {dict(kinds)}", flush=True)


def main(corpora):
    for path in corpora:
        steady_corpus(path)
    if corpora:
        return
    texts = [sentences.split() for sentences in TEXTS]
    print("Through the command and the model")
    for row in REAL_MODEL:
        report(*row, lambda shop: through_the_command(shop.reviews(texts)))
    print("Scripted")
    for row in SCRIPTED:
        report(*row, lambda shop: rehearse(shop.reviews()))


if __name__ == "__main__":
    gc.set_threshold(100_000)
    main(sys.argv[1:])
