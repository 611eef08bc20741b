"""The page's tables in memory: alerts, and the rankings that the terminal shows too."""

import random
import re
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from types import SimpleNamespace

import msgspec

from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.alert import Affected, Alert, Signal
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.page.alerts import AlertTable, evidence
from reviewpulse_stream.page.ranking import rank_aggregates
from tests.reviewpulse.reporting.made_up import START, fill, review

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def cell(product, hour, positive, negative, group="battery"):
    start = NOW + timedelta(hours=hour)
    return Aggregate(
        schema=1, scope="product", product_id=product, group=group,
        window_start=start, window_end=start + timedelta(hours=1),
        positive=positive, neutral=0, negative=negative, mean_intensity=0,
    )  # fmt: skip


def worst(cells):
    return rank_aggregates(cells)[1].rows


def test_neither_a_best_seller_nor_a_single_complaint_ranks_worst():
    cells = [cell("popular", 0, 2000, 40), cell("one-off", 0, 0, 1), cell("happy", 0, 9, 0)]
    cells += [cell("faulty", 0, 5, 20), cell("faulty", 0, 5, 9, "screen")]
    rows = worst([*cells, cell("faulty", 0, 0, 50, "other")])
    assert [(row.product_id, row.group) for row in rows[:1]] == [("faulty", "battery")]
    assert {row.product_id for row in rows[1:]} == {"popular", "one-off"}


def test_a_rise_is_placed_and_steady_rates_show_none():
    chance = random.Random(2)

    def history(rate_at):
        negatives = [sum(chance.random() < rate_at(hour) for _ in range(20)) for hour in range(24)]
        return worst(cell("a", hour, 20 - n, n) for hour, n in enumerate(negatives))[0]

    assert history(lambda hour: 0.1 if hour < 15 else 0.7).rise.since == NOW + timedelta(hours=15)
    assert history(lambda hour: 0.7 if hour < 15 else 0.1).rise is None
    assert sum(history(lambda _: 0.2).rise is not None for _ in range(100)) <= 1


def test_an_open_incident_stands_for_its_products_and_dangers_come_first():
    def alert(alert_id, kind, product_id, **more):
        fields = {"category": "c", "group": "g", "timestamp": NOW, "since": NOW} | more
        value = Alert(id=alert_id, kind=kind, product_id=product_id, **fields)
        return SimpleNamespace(value=msgspec.json.encode(value))

    def shown(*products, part="alerts"):
        return [one.id for one in table.overview(products, None, None, 9)[part]]

    took_in_the_first = {"products": [Affected("q", NOW)], "absorbed": ["first"]}
    table = AlertTable()
    table.take(
        [
            alert("word", "emerging", None),
            alert("member", "shift", "p", incident="incident"),
            alert("first", "shift", "q", timestamp=NOW - timedelta(hours=1)),
            alert("incident", "shift", None, product_count=1, **took_in_the_first),
            alert("fire", "safety", "q", timestamp=NOW - timedelta(days=20)),
            alert("seen", "safety", "r", acknowledged=True),
            SimpleNamespace(value=b"not an alert"),
            SimpleNamespace(value=None),
        ]
    )
    assert (shown(), shown("p")) == (["fire", "incident", "word", "seen"], ["member"])
    assert {one.product_id for one in table.find("incident").products} == {"q", "p"}
    assert table.find("first").incident == "incident"

    table.take([alert("incident", "shift", None, state="resolved")])
    assert (shown(), shown(part="resolved")) == (
        ["fire", "member", "first", "word", "seen"],
        ["incident"],
    )


def test_every_text_of_the_page_has_its_chinese():
    sources = {
        file.name: file.read_text()
        for file in (files("reviewpulse_stream.page") / "static").iterdir()
    }
    chinese = dict(re.findall(r'\[\s*"([^"]*)",\s*"([^"]*)",?\s*\]', sources.pop("chinese.js")))
    used = {text for code in sources.values() for text in re.findall(r'\bt\(\s*"([^"]*)"', code)}
    assert used <= chinese.keys()
    assert all(text in sources["index.html"] for text in chinese.keys() - used)
    for english, text in chinese.items():
        assert sorted(re.findall(r"\{\d\}", english)) == sorted(re.findall(r"\{\d\}", text))


def test_an_alert_lists_the_ratings_or_the_texts_that_it_counts():
    ratings, texts = [1, 2, 2.4, 3, 4, 5], ["x=-1", *["x=1"] * 5]
    with ReviewStore.temporary() as store:
        fill(store, [review(n, texts[n], rating=rating) for n, rating in enumerate(ratings)])
        for measure, most_stars, count in ("stars", 3, 4), ("flood", 2, 3), ("flood", None, 1):
            signal = Signal(measure=measure, most_stars=most_stars, since=START)
            alert = Alert(
                id="a", kind="shift", product_id="p", category="other", group="overall",
                timestamp=START, since=START, signals=[signal],
            )  # fmt: skip
            with store.reading() as ask:
                assert ask.size(evidence(alert)[1]) == count
