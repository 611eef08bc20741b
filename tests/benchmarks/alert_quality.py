"""False wakings and caught shifts in seeded shops, whose reviews spell out their complaints.

    python -m tests.benchmarks.alert_quality [WORD...]

Given words, it runs only the rows whose names have one.
"""

import gc
import sys
from dataclasses import replace
from statistics import median

from tests.reviewpulse.alerts.simulation import SCRIPTED_TEXTS, Market, Shop, rehearse

NEVER_PRAISED = (["overall=1"], ["overall=1 packaging/box_damaged=-0.5"])
MARKET = Market(products=100, days=140, a_day=4)
_VARIED = [review.text for review in replace(MARKET, products=20, days=20).reviews()]
AMONG_OTHERS = (_VARIED, [f"{text} packaging/box_damaged=-0.5" for text in _VARIED])
STEADY = Shop(products=100, history=1000, after=0)
VOTES = Shop(products=100, history=100, shifted=100)
BOXES = Shop(products=100, history=150, shifted=100, usual=0.02, risen=0.2, after=60)

# A name, a shop, how many times it is run, and its texts.
SHOPS = [
    ("votes, 8% to 40%", VOTES, 5, SCRIPTED_TEXTS),
    ("the same with no other product", replace(VOTES, products=1, shifted=1), 200, SCRIPTED_TEXTS),
    ("never praised, 2% to 20%", BOXES, 3, NEVER_PRAISED),
    (
        "the same alone, after 300",
        replace(BOXES, products=1, shifted=1, history=300),
        100,
        NEVER_PRAISED,
    ),
    ("the same among 12 other aspects", BOXES, 2, AMONG_OTHERS),
    ("steady at 8%", STEADY, 2, SCRIPTED_TEXTS),
]


def report(name, shop, runs, texts):
    false, reviews, delays = 0, 0, []
    for seed in range(101, 101 + runs):
        one = replace(shop, seed=seed)
        its_false, its_reviews, its_delays = one.score(rehearse(one.reviews(texts)))
        false, reviews, delays = false + its_false, reviews + its_reviews, delays + its_delays
    line = f"{name}: {false} false in {reviews:,} steady reviews"
    if shifts := shop.shifted * runs:
        line += f"; caught {len(delays) / shifts:.0%} of {shifts} within {shop.after}"
        line += f", the median at {median(delays):.0f}"
    print(line, flush=True)


def main(words):
    def is_chosen(name):
        return not words or any(word in name for word in words)

    for row in SHOPS:
        if is_chosen(row[0]):
            report(*row)
    if is_chosen(name := "weekly cycles and sales"):
        false = total = 0
        for seed in range(101, 104):
            reviews = replace(MARKET, seed=seed).reviews()
            false += sum(alert.wake for alert in rehearse(reviews))
            total += len(reviews)
        print(f"{name}: {false} false in {total:,} steady reviews")


if __name__ == "__main__":
    gc.set_threshold(100_000)
    main(sys.argv[1:])
