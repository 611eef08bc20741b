"""One event wakes someone once. What wakes them again, and what a person can do about it."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from reviewpulse.alerts.publisher import OVERVIEW
from tests.reviewpulse.alerts.simulation import START, Stream, rehearse
from tests.reviewpulse.alerts.stories import (
    BAD,
    GOOD,
    HOUR,
    USUAL,
    after,
    last,
    mixed,
    story,
    told,
    waking,
)

CALM = f"{GOOD} quality=1 overall=1"
ANGRY = f"overall=-1 {BAD} quality=-1"
PAST = ([CALM] * 11 + [f"{BAD} quality=1 overall=1"]) * 15


def heard(events):
    return [(event.kind, event.group) for event in waking(events)]


def test_the_signals_of_one_spell_are_one_alert_that_grows():
    events = rehearse(story(PAST + [f"{ANGRY} swollen"] * 30))
    (alert,) = last(events)
    assert len(waking(events)) == 1 and alert.words == ["swollen"]
    assert {"battery", "quality", "overall"} <= {signal.group for signal in alert.signals}


def test_a_shift_in_reports_of_a_danger_follows_the_safety_alert():
    stream = Stream(restarts=True)
    events = stream.live(story(PAST + [f"{ANGRY} fire"] * 20))
    assert [event.kind for event in waking(events)] == ["safety"]
    assert [event.kind for event in last(events) if event.follows] == ["shift"]
    assert OVERVIEW.get(stream.published, "").waking == {"safety": 1}


def test_a_separate_problem_wakes_someone_again_and_one_of_the_same_customers_does_not():
    spell = PAST + [BAD, CALM] * 40
    first, second = waking(rehearse(story(spell + [BAD, "screen=-1"] * 15)))
    assert (first.group, second.group, second.event) == ("battery", "screen", first.id)
    assert heard(rehearse(story(spell + [f"{BAD} screen=-1", CALM] * 15))) == [("shift", "battery")]


def test_an_event_that_becomes_much_worse_takes_a_new_alert_once():
    events = rehearse(story(PAST + [BAD, CALM, CALM] * 40 + [BAD] * 150))
    first, second = waking(events)
    assert (second.absorbed, second.event, second.severity) == ([first.id], first.id, "critical")
    assert "much worse" in second.summary and second.usual_rate == first.usual_rate
    assert [event.reason for event in last(events)] == ["superseded", None]


def test_a_product_wakes_someone_three_times_a_week_at_most():
    texts = [text for n in range(6) for text in [f"g{n}=-1", CALM] * 30]
    assert len(waking(rehearse(story(PAST + texts, gap=HOUR / 10)))) == 3


def test_a_passed_event_does_not_hide_the_next():
    texts = USUAL * 15 + mixed(0.5, 600) + USUAL * 15 + [BAD, GOOD] * 15
    assert len(waking(rehearse(story(texts, gap=HOUR / 10)))) == 2


@pytest.mark.parametrize("categories", [1, 7])
def test_the_same_problem_in_many_products_wakes_someone_twice(categories):
    texts = USUAL * 10 + [BAD] * 10 + [GOOD] * 60
    reviews = [
        one
        for n in range(20)
        for one in story(texts, product=f"p{n}", category=f"c{n % categories}")
    ]
    events = rehearse(reviews)
    first, incident = waking(events)
    assert (incident.product_id, incident.absorbed) == (None, [first.id])
    members = [event for event in last(events) if event.incident]
    final = events[-1]
    assert (final.id, final.reason, final.product_count) == (incident.id, "recovered", 20)
    assert final.category == ("c0" if categories == 1 else "*")
    assert {entry.product_id for entry in final.products} == {one.product_id for one in members}
    assert final.observed_count == sum(member.observed_count for member in members)


def test_a_product_that_gets_much_worse_within_an_incident_wakes_nobody_again():
    texts = PAST + [BAD, CALM, CALM] * 40 + [BAD] * 60
    events = rehearse([one for name in "ab" for one in story(texts, product=name)])
    _, incident = waking(events)
    members = [event for event in last(events) if event.incident]
    assert sorted(str(one.reason) for one in members) == ["None"] * 2 + ["superseded"] * 2
    (final,) = [event for event in last(events) if event.id == incident.id]
    assert final.observed_count == sum(one.observed_count for one in members if not one.reason)


def test_a_rise_that_other_products_have_needs_less_evidence():
    def history(product, tail):
        box = ["overall=1", "overall=1 packaging=-0.5"]
        return story([box[n] for n in ([0] * 24 + [1]) * 6 + tail], gap=6 * HOUR, product=product)

    mild = history("mild", [0, 0, 0, 1] * 9)
    others = history("a", [1] * 10) + history("b", [1] * 10)
    assert rehearse(mild) == []
    *_, incident = [event for event in last(rehearse(mild + others)) if event.product_count]
    assert {entry.product_id for entry in incident.products} == {"a", "b", "mild"}


def test_several_engines_raise_the_alerts_of_a_replay():
    calm, tails = USUAL * 8, [[BAD] * 10, [BAD] * 10, ["screen=-1 green"] * 12, ["fire"], []]
    reviews = [
        one
        for n, tail in enumerate(tails)
        for one in story(calm + tail + [GOOD] * 20, START + n * HOUR / 9, product=f"p{n}")
    ]
    reviews.sort(key=lambda review: review.timestamp)

    def gists(events):
        return [(one.id, one.summary, one.incident, one.quotes) for one in last(events)]

    stream = Stream()
    stream.live(reviews)
    stream.wait(minutes=2)
    assert gists(stream.events) == gists(rehearse(reviews)) and len(waking(stream.events)) == 4


def test_different_problems_of_one_group_are_no_incident():
    reviews = [
        one
        for name in "ab"
        for one in story(USUAL * 10 + [f"battery/{name}=-1"] * 12, product=name)
    ]
    assert sorted(event.problem for event in waking(rehearse(reviews))) == ["a", "b"]


def test_a_trouble_that_no_product_has_the_reviews_for_shows_in_the_category():
    reviews = story(mixed(0.08, 1500) + mixed(0.5, 100), gap=timedelta(minutes=5))
    reviews = [replace(one, product_id=f"p{n * 7 % 1000}") for n, one in enumerate(reviews)]
    (fired,) = waking(rehearse(reviews))
    assert (fired.product_id, fired.category, len(fired.quotes)) == (None, "phone", 3)


def test_an_incident_does_not_hide_a_steady_flow_of_shifts_for_ever():
    texts = USUAL * 5 + [BAD] * 10
    reviews = [
        one for n in range(45) for one in story(texts, START + 24 * n * HOUR, product=f"p{n}")
    ]
    assert len(waking(rehearse(reviews))) >= 5


def swapped(products, before, since, gap=HOUR / 4):
    """The wakings when each product's reviews are read by another model from some time on."""
    stream = Stream()
    for texts in (before, since):
        reviews = [
            one
            for n in range(products)
            for one in story(texts(n), stream.now, gap, product=f"p{n}")
        ]
        reviews.sort(key=lambda review: review.timestamp)
        for start in range(0, len(reviews), 50):
            stream.now = reviews[start : start + 50][-1].timestamp
            stream.send(reviews[start : start + 50])
        stream.model = "better"
    return [event for event in waking(stream.events) if event.timestamp >= reviews[0].timestamp]


@pytest.mark.parametrize("products", [1, 12])
def test_a_better_model_is_no_event(products):
    def before(n):
        return mixed(0.2, 200, "other=-1", "overall=1", n)

    def since(n):
        return mixed(0.3, 200, f"g{n % 3}/p{n}=-1 new=-1", "overall=1", n + 50)

    assert swapped(products, before, since) == []


@pytest.mark.parametrize(("products", "risen"), [(1, 0.8), (12, 0.35)])
def test_a_rise_that_begins_with_a_swap_is_caught(products, risen):
    def texts(rate, count, seed):
        bad = mixed(rate, count, "overall=1 packaging=-1", "overall=1", seed)
        return [f"{a} {b}" for a, b in zip(bad, mixed(0.15, count, seed=seed + 99), strict=True)]

    found = swapped(
        products, lambda n: texts(0.02, 200, n), lambda n: texts(0.02 if n else risen, 60, n + 50)
    )
    assert [(event.product_id, event.group) for event in found] == [("p0", "packaging")]


def shifted():
    stream, reviews = Stream(restarts=True), story(PAST + [BAD, CALM] * 30)
    (alert,) = waking(stream.live(reviews))
    return stream, alert, reviews


def test_an_acknowledged_alert_stays_open_and_leaves_prometheus():
    stream, alert, _ = shifted()
    (record,) = stream.handle(alert, "acknowledge")
    assert (record.state, record.acknowledged, record.wake) == ("firing", True, False)
    assert OVERVIEW.get(stream.published, "").shown == []


@pytest.mark.parametrize(("action", "again"), [("resolve", 1), ("false", 0)])
def test_a_resolved_problem_that_goes_on_fires_again_and_a_false_one_does_not(action, again):
    stream, alert, reviews = shifted()
    (record,) = stream.handle(alert, action)
    assert (record.state, record.handling.action, record.quotes) == ("resolved", action, [])
    assert stream.handle(alert, "acknowledge") == []
    assert len(waking(stream.live(after(reviews, [BAD, CALM] * 30)))) == again


def test_a_mute_holds_back_all_but_harm_until_it_ends():
    stream, alert, reviews = shifted()
    stream.handle(alert, "mute", days=5)
    more = after(reviews, [BAD, "screen=-1"] * 15)
    assert ("shift", "p", "firing") in told(stream.live(more))
    assert heard(stream.live(after(more, ["fire", "hurt"]))) == [("safety", "other")]
    assert heard(stream.events) == [("shift", "battery"), ("safety", "other")]
    assert heard(stream.wait(days=4)) == [("shift", "screen")]


def test_resolving_an_incident_resolves_its_shifts():
    stream, texts = Stream(START + 30 * HOUR), USUAL * 10 + [BAD] * 12
    stream.send([one for name in "abc" for one in story(texts, gap=HOUR / 5, product=name)])
    events = stream.handle(waking(stream.events)[-1], "resolve")
    assert [event.reason for event in events] == ["handled"] * 4
