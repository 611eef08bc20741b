import random
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import pytest
from scipy.stats import hypergeom

from reviewpulse import Review
from reviewpulse.reporting.changes import find_changes
from reviewpulse.reporting.clusters import find_centres
from reviewpulse.reporting.quotes import quote
from reviewpulse.reporting.records import Period
from reviewpulse.reporting.report import build_report
from reviewpulse.reporting.scope import previous_start, read_time
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.statistics import fisher, real_differences
from reviewpulse.reporting.store import ReviewStore
from tests.integration.scripted import ScriptedAnalyzer
from tests.reviewpulse.reporting.made_up import START, at, fill, report_on, review, simulated

SECOND_WEEK = Selection(since=at(7), until=at(14))


def by_id(report):
    return {problem.id: problem for problem in report.problems}


@pytest.mark.parametrize("is_large", [False, True])
def test_every_number_equals_a_recount_in_any_order(monkeypatch, is_large):
    week = SECOND_WEEK.narrowed(products=("p",) * is_large)
    if is_large:
        monkeypatch.setattr("reviewpulse.reporting.questions.LARGE_STORE", 0)
        monkeypatch.setattr("reviewpulse.reporting.filed._BATCH", 64)
        monkeypatch.setattr("reviewpulse.reporting.filed._VECTOR_BATCH", 10)
    chance = random.Random(2)
    words = ["x/a=-1", "x/a=-0.5", "y/b=-1", "lid=-1", "hose=-1", "price=1", "overall=-1", "fire"]
    reviews = [
        review(n, " ".join(chance.sample(words, chance.randrange(4))), chance.uniform(-7, 21))
        for n in range(400)
    ]
    report = report_on(reviews, week, list_ids=True)

    def having(word, week=1):
        start, end = at(7 * week) / 1000, at(7 * week + 7) / 1000
        return {r.id for r in reviews if word in r.text and start <= r.timestamp.timestamp() < end}

    assert (report.reviews, report.previous.reviews) == (len(having("")), len(having("", 0)))
    markers = {"A": "x/a", "B": "y/b", "lid=-1": "lid", "hose=-1": "hose"}
    assert {problem.name for problem in report.problems} == set(markers)
    for problem in report.problems:
        own = having(marker := markers[problem.name])
        assert sorted(problem.review_ids) == sorted(own)
        assert (problem.reviews, sum(problem.trend)) == (len(own), len(own))
        assert problem.share == len(own) / report.reviews
        assert problem.previous_share == len(having(marker, 0)) / report.previous.reviews
        assert all(q.id in own and marker in q.text[slice(*q.span)] for q in problem.quotes)
    counts = [problem.reviews for problem in report.problems]
    assert counts == sorted(counts, reverse=True)
    assert report.complaining == len(having("=-"))
    assert report.with_problem == len(set().union(*map(having, markers.values())))
    assert [(each.group, each.reviews) for each in report.praise] == [("price", len(having("pr")))]
    assert report.dangers.reviews == sum("fire" in each.text for each in reviews)
    assert report.dangers.in_period == len(having("fire"))

    chance.shuffle(reviews)
    again = report_on(reviews, week, list_ids=True)
    assert msgspec.json.encode(again) == msgspec.json.encode(report)


def test_a_count_opens_its_reviews():
    with ReviewStore.temporary() as store:
        fill(store, [review(n, ["lid=-1", "x/a=-1", ""][n % 3], n) for n in range(20)])
        with store.reading() as ask:
            selection = Selection(since=at(7))
            report = build_report(ask, selection, ScriptedAnalyzer.taxonomy, list_ids=True)
            assert {problem.source for problem in report.problems} == {"cluster", "catalogue"}
            for problem in report.problems:
                assert ask.ids(report.behind(problem.id)) == problem.review_ids


def test_the_cost_allows_for_problems_that_come_together():
    costs = {"a": 2.0, "b": 0.5, "c": 1.0, "rare": 1}
    rates = {"a": 0.2, "b": 0.1, "c": 0.1, "rare": 0.0005}
    found = by_id(report_on(simulated(random.Random(3), 3000, rates, costs)))
    for name in "abc":
        assert found[name].star_cost == pytest.approx(costs[name], rel=0.1)
    assert found["rare"].small_count and found["rare"].star_cost is None


def test_only_a_real_change_is_claimed_and_its_version_is_named():
    chance, steady = random.Random(4), {f"p{n}": 0.03 for n in range(30)}
    old, new = ({"attributes": {"version": version}} for version in ("5.2.1", "5.3.0"))
    reviews = simulated(chance, 500, steady | {"z": 0.02}, days=(0, 7), **old)
    reviews += simulated(chance, 500, steady | {"z": 0.2}, days=(7, 14), **new)
    report = report_on(reviews, SECOND_WEEK)
    assert [p.id for p in report.problems if p.change.verdict in ("higher", "lower")] == ["z"]
    ((name, segment),) = [(p.id, p.segment) for p in report.problems if p.segment]
    assert (name, segment.attribute, segment.value) == ("z", "version", "5.3")

    whole = report_on(reviews, by="version")
    assert by_id(whole)["z"].change.verdict == "higher" and whole.previous is None
    assert by_id(whole)["z"].previous_share is None
    verdicts = {side.value: side.verdicts for side in whole.comparison.sides}
    assert verdicts == {"5.2.1": {"z": "lower"}, "5.3.0": {"z": "higher"}}


def test_few_reports_on_unchanged_products_claim_a_change():
    chance, rates, claims = np.random.default_rng(9), 0.2 / np.arange(1, 31), 0
    for _ in range(500):
        sizes = chance.choice([50, 200, 1000, 5000], 2).tolist()
        before, after = (Period(START, START, size) for size in sizes)
        counts = chance.binomial(sizes, rates[:, None]).tolist()
        _, changes = find_changes(before, [after], dict(enumerate(counts)))
        claims += any(change.verdict in ("higher", "lower") for change in changes.values())
    print(claims, "of 500 claim a change")
    assert claims <= 20


def test_a_shops_report_names_the_product_and_two_products_stand_side_by_side():
    chance = random.Random(5)
    reviews = simulated(chance, 100, {"a": 0.5}, product="bad", product_name="Kettle")
    for product in "xyz":
        reviews += simulated(chance, 100, {"a": 0.03}, product=product)
    shop = report_on(reviews)
    assert (shop.problems[0].segment.value, shop.product_names) == ("bad", {"bad": "Kettle"})
    sides = report_on(reviews, Selection(products=("y", "bad"))).comparison.sides
    assert [(side.value, side.reviews, side.verdicts) for side in sides] == [
        ("y", 100, {"a": "lower"}),
        ("bad", 100, {"a": "higher"}),
    ]


@pytest.mark.parametrize("text", ["", "x/a=-1", "lid=-1", "price=1"])
def test_one_review_makes_a_report(text):
    report = report_on([Review(id="r", text=text)], by="week", list_ids=True)
    assert (report.reviews, report.compared, len(report.problems)) == (1, None, "/" in text)


def test_fishers_test_equals_scipys():
    chance = random.Random(6)
    for _ in range(200):
        size, other = (chance.randint(1, 10 ** chance.randint(1, 5)) for _ in range(2))
        rate = chance.random() ** 3
        hits, others = (min(n, round(n * rate * chance.uniform(0.8, 1.2))) for n in (size, other))
        law = hypergeom(size + other, hits + others, size)
        tail = law.sf(hits - 1) if hits * other >= others * size else law.cdf(hits)
        expected = min(1, 2 * tail - law.pmf(hits))
        assert fisher(hits, size, others, other) == pytest.approx(expected, rel=1e-6)


def test_only_tests_that_could_pass_count_as_tried():
    rise, rare, common = (0, 87, 7, 72), (2, 72, 3, 87), (20, 72, 25, 87)
    assert real_differences([rise, *[rare] * 30]) == [True] + [False] * 30
    assert not any(real_differences([rise, *[common] * 30]))
    assert real_differences([(1, 87, 9, 72), (9, 72, 1, 87), *[common] * 9], 0.8)[:2] == [
        True,
        False,
    ]


def test_clusters_are_found_among_noise():
    chance = np.random.default_rng(7)
    planted = chance.normal(size=(3, 128))
    points = [*planted.repeat(20, 0) + chance.normal(0, 0.3, (60, 128))]
    points = np.array([*points, *chance.normal(size=(200, 128))], np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    centres = find_centres(points, np.arange(len(points)))
    assert sorted((planted @ centres.vectors).argmax(0)) == [0, 1, 2]


def test_the_previous_period_follows_the_calendar():
    zone = ZoneInfo("Europe/Berlin")
    for since, until, start in [
        ("2026-03-01", "2026-03-31", "2026-02-01"),
        ("2026-03-30", "2026-04-05", "2026-03-23"),
        ("2026-01-01T12:00", "2026-01-01T14:00", "2026-01-01T10:00"),
    ]:
        period = read_time(since, zone), read_time(until, zone, end=True)
        assert previous_start(*period, zone) == read_time(start, zone)


def test_a_quote_is_an_unbroken_piece_that_holds_its_span():
    chance = random.Random(8)
    with ReviewStore.temporary() as store:
        fill(store, [review(1, "")])
        with store.reading() as ask:
            (stored,) = ask.reviews(Selection())
    for _ in range(300):
        stored.text = "".join(chance.choices(["word", " ", "。", "坏", ". ", "\n", "，"], k=90))
        start = chance.randrange(len(stored.text))
        end = min(len(stored.text), start + chance.randint(1, 80))
        found = quote(stored, (start, end))
        assert found.text in stored.text
        assert found.text[slice(*found.span)] == stored.text[start:end]
