"""Scripted reviews for the tests of alerts."""

import itertools
import random
from datetime import timedelta

from reviewpulse import Review
from tests.reviewpulse.alerts.simulation import START

GOOD, BAD = "battery=0.5", "battery=-0.5"
USUAL = [GOOD] * 11 + [BAD]
HOUR = timedelta(hours=1)

_numbers = itertools.count()


def mixed(rate, count, bad=BAD, good=GOOD, seed=1):
    choose = random.Random(seed)
    return [bad if choose.random() < rate else good for _ in range(count)]


def story(texts, start=START, gap=HOUR, product="p", **fields):
    fields = {"product_id": product, "category": "phone"} | fields
    return [
        Review(text=text, id=f"r{next(_numbers)}", timestamp=start + gap * index, **fields)
        for index, text in enumerate(texts)
    ]


def after(reviews, texts, gap=HOUR, **fields):
    return story(texts, reviews[-1].timestamp + gap, gap, **fields)


def deletion(review):
    return Review(text="", id=review.id, deleted=True)


def told(events):
    """What a person would hear of: first firings and ends."""
    return [
        (event.kind, event.product_id, event.reason or "firing")
        for event in events
        if event.reason or not event.revision
    ]


def waking(events):
    """The first firing record of each alert that no other stands for."""
    first, whole = {}, {event.id for event in events if not event.revision}
    for event in events:
        if event.id in whole and event.state == "firing" and not (event.incident or event.follows):
            first.setdefault(event.id, event)
    woken = [event for event in events if event.wake]
    assert list(first.values()) == [event for event in woken if event.id in whole]
    return woken


def last(events):
    """The last record of each alert."""
    return list({event.id: event for event in events}.values())


def quoted(event):
    return [quote.id for quote in event.quotes]
