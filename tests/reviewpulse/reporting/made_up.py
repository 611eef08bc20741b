"""Stores of scripted reviews: see tests/integration/scripted.py for how their text is read."""

from datetime import UTC, datetime, timedelta

from reviewpulse import Review
from reviewpulse.epoch import milliseconds
from reviewpulse.reporting.filling import StoreFiller
from reviewpulse.reporting.report import build_report
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.store import ReviewStore
from tests.integration.scripted import ScriptedAnalyzer, scripted_result

START = datetime(2026, 6, 1, tzinfo=UTC)
"""A Monday."""
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def review(number, text, day=0, product="p", **fields):
    time = START + timedelta(days=day)
    return Review(id=f"r{number}", text=text, product_id=product, timestamp=time, **fields)


def at(day):
    return milliseconds(START + timedelta(days=day))


def fill(store, reviews):
    filler = StoreFiller(store, NOW)
    results = [scripted_result(each) for each in reviews]
    filler.add(filler.versions(reviews, results, ScriptedAnalyzer()))
    filler.flush()


def report_on(reviews, selection=None, **options):
    with ReviewStore.temporary() as store:
        fill(store, reviews)
        with store.reading() as ask:
            return build_report(ask, selection or Selection(), ScriptedAnalyzer.taxonomy, **options)


def simulated(chance, count, rates, costs=None, days=14, **fields):
    """Reviews with these problems at these rates. `b` is five times likelier beside `a`."""
    reviews = []
    for _ in range(count):
        own = []
        for name, rate in rates.items():
            if chance.random() < rate * (5 if name == "b" and "a" in own else 1):
                own.append(name)
        rating = 4.6 - sum(costs[name] for name in own) + chance.gauss(0, 0.3) if costs else None
        text = " ".join(f"quality/{name}=-1" for name in own)
        day = chance.uniform(*days) if isinstance(days, tuple) else chance.uniform(0, days)
        reviews.append(review(chance.getrandbits(60), text, day, rating=rating, **fields))
    return reviews
