"""Stores of scripted reviews: see tests/integration/scripted.py for how their text is read."""

from datetime import UTC, datetime, timedelta

from reviewpulse import Review
from reviewpulse.epoch import milliseconds
from reviewpulse.reporting.filling import StoreFiller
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
    filler.add(filler.versions(reviews, results, ScriptedAnalyzer().vectors))
    filler.flush()
