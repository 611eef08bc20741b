"""The page's JSON routes and the batch endpoint, on a real worker."""

import json
import random
from collections import Counter
from urllib.error import HTTPError

import jsonschema
import pytest

from reviewpulse.reporting.filling import StoreFiller
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.page import analysis
from tests.stream.command import run_command
from tests.stream.page.shop import ShopAnalyzer, open_shop, review

PRODUCTS = ["a", "A", "01", "it's", "%", "商品😀"]
SAYINGS = [
    "battery/will_not_charge=-1",
    "battery=1",
    "screen=-1",
    "screen=0",
    "noise=-1",
    "other=-1",
]


@pytest.fixture(scope="module")
def reviews():
    chance = random.Random(1)
    return [
        review(
            n,
            " ".join(chance.sample(SAYINGS, chance.randrange(4))),
            chance.choice(PRODUCTS),
            chance.uniform(0, 400),
            rating=chance.randint(1, 5),
            attributes={"version": chance.choice(["5.2", "5.3.0", "5.3.1"])},
        )
        for n in range(600)
    ]


@pytest.fixture(scope="module")
def shop(tmp_path_factory, reviews):
    with open_shop(tmp_path_factory.mktemp("shop")) as shop:
        shop.send(*reviews)
        yield shop


@pytest.mark.parametrize("scope", [{}, {"product": "it's"}, {"where": "version=5.3"}])
def test_its_report_is_that_of_the_command(shop, reviews, scope, tmp_path, capfd):
    analyzer, kept = ShopAnalyzer(), tmp_path / "kept.duckdb"
    with ReviewStore(kept) as store:
        filler = StoreFiller(store)
        filler.add(filler.versions(reviews, analyzer.analyze(reviews), analyzer))
        filler.flush()
    shown = shop.ask("report", days=7, **scope)["report"]
    options = scope | {name: shown["period"][name] for name in ("since", "until")}
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    (written,) = run_command(capfd, "report", kept, *words, "--language", "en").records

    assert {problem["source"] for problem in written["problems"]} == {"catalogue", "cluster"}
    for problem in written["problems"]:
        listed = shop.ask("reviews", days=7, problem=problem["id"], limit=500, **scope)
        assert [each["id"] for each in listed["reviews"]] == problem["review_ids"]
        problem["review_ids"] = []
    assert shown == written


def test_votes_equal_a_recount_and_each_count_lists_as_many_reviews(shop, reviews):
    votes = Counter()
    for each, result in zip(reviews, ShopAnalyzer().analyze(reviews), strict=True):
        for group in {mention.group for mention in result.mentions}:
            total = sum(m.intensity for m in result.mentions if m.group == group)
            votes[each.product_id, group, (total > 0) - (total < 0)] += 1
    rows = shop.ask("products", days=30)["products"]["rows"]
    assert {row["product_id"] for row in rows} == set(PRODUCTS)
    scores = [row["negative"] ** 2 / sum(n for _, n in row["trend"]) for row in rows]
    assert scores == sorted(scores, reverse=True)
    for row in [*rows, *shop.ask("product", id="%", days=30)["aspects"]["rows"]]:
        product, group = row["product_id"], row["group"]
        counts = [row["negative"], row["neutral"], row["positive"]]
        assert counts == [votes[product, group, sign] for sign in (-1, 0, 1)]
        listed = shop.ask("reviews", days=30, product=product, group=group, only="complaints")
        assert listed["total"] == row["negative"]
    overview = shop.ask("overview", days=30)
    assert overview["reviews"] == sum(step["of"] for step in overview["steps"]) == len(reviews)
    assert overview["complaining"] == shop.ask("reviews", days=30, only="complaints")["total"]
    assert overview["aspects"]["rows"][-1]["group"] == "other"


def refusal(shop, path, body=None):
    with pytest.raises(HTTPError) as refused:
        shop.fetch(path, body)
    with refused.value as error:
        return error.code, error.read().decode(), error.headers


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("since=soon", "not a date"),
        ("since=2027-01-02&until=2026-01-01", "ends before it starts"),
        ("where=CA", "KEY=VALUE"),
        ("zone=../x&since=2027-01-01", "is unknown"),
    ],
)
def test_a_wrong_scope_is_told_why(shop, query, cause):
    status, text, _ = refusal(shop, f"/page/reviews.json?{query}")
    assert (status, cause in text) == (400, True)


def test_only_an_open_alert_is_acted_on(shop):
    assert refusal(shop, "/page/handle", {"alert": "none", "action": "resolve"})[0] == 409
    assert refusal(shop, "/page/handle", {"alert": "none", "action": "mute"})[0] == 400


def test_a_batch_is_analysed_in_order_as_its_description_says(shop):
    texts = [f"g{n}=-1 {'word ' * 30}" for n in range(analysis.MAX_TEXTS)]
    reply = json.loads(shop.fetch("/api/v1/analyze", {"texts": texts}))
    assert [result["mentions"][0]["group"] for result in reply["results"]] == [
        t.split("=")[0] for t in texts
    ]
    described = json.loads(shop.fetch("/api/v1/openapi.json"))
    jsonschema.validate(reply, described | {"$ref": "#/components/schemas/Analysed"})
    assert shop.ask("overview", days=30)["reviews"] == 600


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"texts": ["a"] * 501}, 413, "501 texts; the limit is 500"),
        ({"texts": ["", "a" * 20_001]}, 413, "texts[1] has 20,001"),
        ({"texts": ["a" * 20_000] * 6}, 413, "120,000 characters"),
        ({"texts": ["a", 1]}, 400, "texts[1]"),
        ({"text": "a"}, 400, "unknown field `text`"),
    ],
)
def test_a_bad_batch_is_told_why(shop, body, status, cause):
    code, text, _ = refusal(shop, "/api/v1/analyze", body)
    assert (code, cause in json.loads(text)["error"]["message"]) == (status, True)


def test_batches_give_way_to_a_stream_that_is_behind(shop, monkeypatch):
    monkeypatch.setattr(analysis, "_timed", lambda texts, _: ([], 3.0))
    monkeypatch.setattr("reviewpulse_stream.worker._BACKLOG", -1)
    shop.fetch("/api/v1/analyze", {"texts": ["a"]})
    status, _, headers = refusal(shop, "/api/v1/analyze", {"texts": ["a"]})
    assert (status, int(headers["Retry-After"]) > 20) == (429, True)
    monkeypatch.setattr("reviewpulse_stream.worker._BACKLOG", 1_000)
    assert shop.fetch("/api/v1/analyze", {"texts": ["a"]})
