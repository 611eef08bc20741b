import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import msgspec
import pytest

from reviewpulse import Review
from reviewpulse.counting.ledger import Ledger
from reviewpulse.counting.versions import TimePolicy
from reviewpulse.epoch import DAY, MINUTE
from reviewpulse.records.alert import Affected, Alert
from reviewpulse_stream.page.alerts import AlertTable
from reviewpulse_stream.page.database import Database
from reviewpulse_stream.page.reviews import Filter, ReviewTable
from reviewpulse_stream.page.tables import Period
from tests.integration.scripted import scripted_result
from tests.reviewpulse.alerts.simulation import Stream
from tests.reviewpulse.alerts.stories import BAD, USUAL, story

WEEK = Period(7, 3600)
NOW = datetime.now(UTC)


def record(value):
    return SimpleNamespace(value=value, topic="topic", offset=0)


class Shelf:
    """The reviews that the page holds of what a real ledger rules."""

    def __init__(self, **limit):
        self.table, self.ledger = ReviewTable(WEEK, Database(**limit)), Ledger({})

    def send(self, *batch):
        time_policy = TimePolicy(int(time.time() * 1000), 60 * MINUTE, 90 * DAY)
        self.ledger.record(
            (one.id, time_policy.version_of(one, scripted_result(one), 0, time_policy.now))
            for one in batch
        )
        self.table.take([record(msgspec.msgpack.encode(self.ledger.take_review_changes()))])

    def texts(self, **wanted):
        found = self.table.find(WEEK.start(), Filter(**wanted), 50)
        return [one["text"] for one in found["reviews"]]


def review(review_id, text, product_id="p", hours_ago=1, **more):
    timestamp = NOW - timedelta(hours=hours_ago)
    return Review(id=review_id, text=text, product_id=product_id, timestamp=timestamp, **more)


@pytest.mark.parametrize("together", [False, True])
def test_only_the_current_version_of_a_review_is_held(together):
    history = [
        review("edited", "old=-1"),
        review("edited", "new=1", hours_ago=2, updated_at=NOW),
        review("edited", "stale=1", hours_ago=3),
        review("moved", "moved=1"),
        review("moved", "moved=1", "q"),
        review("deleted", "gone=1"),
        review("deleted", "gone=-1", hours_ago=0.5, follow_up=True),
        Review(id="deleted", text="", deleted=True),
        review("emptied", "gone=1"),
        review("emptied", ""),
        review("followed", "first=1", hours_ago=9),
        review("followed", "later=1", hours_ago=0, follow_up=True),
        review("last month", "old=1", hours_ago=24 * 30),
    ]
    shelf = Shelf()
    for batch in [history] if together else zip(history):
        shelf.send(*batch)
    assert shelf.texts(product="p") == ["later=1", "new=1", "first=1"]
    assert shelf.texts(product="q") == ["moved=1"]


def test_a_complaint_is_a_negative_vote_for_the_group():
    shelf = Shelf()
    texts = ["size=-1", "size=-0.2 size=0.9", "size=1 oversize=-1", "Cable price=1"]
    shelf.send(*(review(text, text, hours_ago=n) for n, text in enumerate(texts)))
    assert shelf.texts(group="size") == texts[:3]
    assert shelf.texts(group="size", only="complaints") == texts[:1]
    assert shelf.texts(only="complaints") == [texts[0], texts[2]]
    assert shelf.texts(word="cable") == texts[3:]


def test_a_full_table_drops_the_oldest_reviews_and_says_so():
    shelf = Shelf(capacity=200_000)
    for batch in range(20):
        text = f"b{batch}x=1 {'text ' * 50}"
        shelf.send(*(review(f"{batch}-{n}", text, hours_ago=20 - batch) for n in range(50)))
    assert not shelf.texts(word="b0x")
    assert len(shelf.texts(word="b19x")) == 50
    assert shelf.table.find(0, Filter(), 1)["cut"]


def test_an_open_incident_stands_for_its_products_and_dangers_come_first():
    def alert(alert_id, kind, product_id, **more):
        fields = {"category": "c", "group": "g", "timestamp": NOW, "since": NOW} | more
        value = Alert(id=alert_id, kind=kind, product_id=product_id, **fields)
        return record(msgspec.json.encode(value))

    def shown(product=None, part="alerts"):
        return [one.id for one in table.overview(product, None, 9)[part]]

    took_in_the_first = {"products": [Affected("q", NOW)], "absorbed": ["first"]}
    table = AlertTable(WEEK, Database())
    table.take(
        [
            alert("word", "emerging", None),
            alert("member", "shift", "p", incident="incident"),
            alert("category", "shift", None, incident="incident"),
            alert("first", "shift", "q", timestamp=NOW - timedelta(hours=1)),
            alert("incident", "shift", None, product_count=1, **took_in_the_first),
            alert("fire", "safety", "q", timestamp=NOW - timedelta(days=20)),
            record(b"not an alert"),
            record(None),
        ]
    )
    table.tidy()
    assert (shown(), shown("p")) == (["fire", "incident", "word"], ["member"])
    assert table.overview(None, None, 1)["open"] == 3
    incident = table.find("incident")["alert"]
    assert (incident.product_count, {one.product_id for one in incident.products}) == (
        2,
        {"p", "q"},
    )
    assert table.find("first")["alert"].incident == "incident"

    table.take([alert("q again", "shift", "q")])
    assert "q again" in shown()
    table.take([alert("q again", "shift", "q", state="resolved", timestamp=NOW - timedelta(30))])
    table.tidy()

    table.take([alert("incident", "shift", None, state="resolved")])
    assert (shown(), shown(part="resolved")) == (
        ["fire", "category", "member", "first", "word"],
        ["incident"],
    )
    table.take([alert("first", "shift", "q", state="resolved")])
    assert shown(part="resolved") == ["incident"]


@pytest.mark.parametrize("has_products", [True, False])
def test_a_shift_in_many_categories_is_one_open_alert(has_products):
    stream, table = Stream(), AlertTable(WEEK, Database())
    reviews = [
        review
        for n in range(48 if has_products else 8)
        for review in story(
            USUAL * 10 + [BAD] * 15, product=f"p{n}" if has_products else None, category=f"c{n % 8}"
        )
    ]
    events = stream.live(sorted(reviews, key=lambda review: (review.timestamp, review.category)))
    table.take([record(msgspec.json.encode(event)) for event in events])
    assert sum(not event.incident and not event.product_id for event in events) > 1
    assert [alert.category for alert in table.overview(None, None, 20)["alerts"]] == ["*"]
