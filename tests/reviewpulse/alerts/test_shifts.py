import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.reviewpulse.alerts.simulation import START, Shop, Stream, rehearse
from tests.reviewpulse.alerts.stories import (
    BAD,
    GOOD,
    HOUR,
    USUAL,
    after,
    deletion,
    quoted,
    story,
    told,
    waking,
)

FIRING = ("shift", "p", "firing")
DAY = 24 * HOUR


def at_rate(rate, count, seed=1):
    choose = random.Random(seed)
    return [BAD if choose.random() < rate else GOOD for _ in range(count)]


def shifted():
    """A stream with an open shift, and the complaints behind it."""
    stream, past = Stream(), story(USUAL * 10 + [GOOD] * 11)
    wave = after(past, [f"{BAD} n={n}" for n in range(12)])
    assert told(stream.live(past + wave)) == [FIRING]
    return stream, wave


def test_the_default_meets_its_figures():
    shop = Shop(products=150, history=150, shifted=150)
    assert sum(votes <= 30 for votes in shop.score(rehearse(shop.reviews()))[2]) >= 0.75 * 150
    shop = Shop(products=100, history=400, spread=20, a_day=3)
    false, votes, _ = shop.score(rehearse(shop.reviews()))
    assert false <= votes / 10_000


def test_the_setting_moves_the_false_alerts():
    shop = Shop(products=30, history=400)
    assert 4 <= shop.score(rehearse(shop.reviews(), false_alerts_per_million=1000))[0] <= 30


@pytest.mark.parametrize("gap", [8 * HOUR, HOUR / 3000])
def test_it_fires_once_and_resolves_at_any_volume(gap):
    wave = at_rate(0.5, 60 if gap > HOUR else 5000)
    reviews = story(USUAL * 15 + wave + USUAL * 12, gap=gap)
    fired, resolved = rehearse(reviews)
    assert told([fired, resolved]) == [FIRING, ("shift", "p", "recovered")]
    assert fired.id == resolved.id
    assert reviews[180].timestamp <= fired.timestamp <= reviews[210].timestamp
    assert resolved.timestamp > reviews[180 + len(wave)].timestamp
    assert fired.usual_rate == pytest.approx(1 / 12, abs=0.01)
    assert fired.observed_rate == pytest.approx(fired.observed_count / fired.observed_total, 1e-4)
    assert len(fired.quotes) == 3 and resolved.quotes == []


def test_a_small_rise_in_a_busy_product_is_caught():
    reviews = story(USUAL * 250 + at_rate(0.18, 600), gap=HOUR / 3000)
    assert told(rehearse(reviews)) == [FIRING]


@pytest.mark.parametrize("rate", [0.4, 0.9])
def test_a_product_that_was_always_bad_is_quiet(rate):
    bad = story(at_rate(rate, 200))
    assert rehearse(bad) == []
    assert rehearse(Shop(products=20, history=170).reviews() + bad) == []


def test_a_thin_history_leans_on_the_category():
    peers = Shop(products=30, history=100, a_day=100).reviews()
    thin = story([GOOD] * 6 + [BAD] * 12, START + 3 * DAY)
    assert rehearse(thin) == []
    assert told(rehearse(peers + thin)) == [FIRING]
    # Neither is an ordinary newcomer news in a category where complaints are the rule.
    peers = Shop(products=30, history=100, a_day=100, usual=0.7).reviews()
    assert rehearse(peers + thin) == []


def test_a_level_that_lasts_becomes_the_usual_one():
    events = rehearse(story(USUAL * 15 + [BAD, GOOD] * 500 + [BAD] * 25))
    assert told(events) == [FIRING, ("shift", "p", "lasted"), FIRING]
    assert events[-1].usual_rate == pytest.approx(0.5, abs=0.02)


def test_it_resolves_when_reviews_stop():
    stream, _ = shifted()
    assert stream.wait(days=6) == []
    assert told(stream.wait(days=2)) == [("shift", "p", "quiet")]


def test_a_product_with_a_review_every_ten_days_fires_once():
    events = rehearse(story(USUAL * 10 + [BAD] * 30, START - 1500 * DAY, 10 * DAY))
    assert told(events) == [FIRING, ("shift", "p", "lasted")]


def test_an_edit_replaces_its_vote_and_its_quote():
    stream, wave = shifted()
    (fired,) = stream.events
    edited = next(review for review in wave if review.id == quoted(fired)[0])
    (revised,) = stream.send([replace(edited, text=GOOD)])
    assert (revised.id, revised.state, revised.revision) == (fired.id, "firing", 1)
    assert edited.id not in quoted(revised) and len(revised.quotes) == 3
    assert (revised.observed_count, revised.observed_total) == (11, 12)

    reworded = next(review for review in wave if review.id == quoted(revised)[0])
    (revised,) = stream.send([replace(reworded, text=f"{BAD} new=0")])
    assert revised.quotes[0].text == f"{BAD} new=0" and revised.observed_count == 11


@pytest.mark.parametrize("change", [deletion, lambda review: replace(review, text=GOOD)])
def test_it_resolves_when_its_reviews_are_withdrawn(change):
    stream, wave = shifted()
    assert told(stream.send(map(change, wave))) == [("shift", "p", "withdrawn")]
    assert b"n=" not in b"".join(stream.state.values())


@pytest.mark.parametrize("dated", [True, False])
def test_complaints_that_are_sent_again_count_once(dated):
    stream, reviews = Stream(), story(USUAL * 20, gap=HOUR / 10)
    reviews = [review if dated else replace(review, timestamp=None) for review in reviews]
    for review in reviews + [review for review in reviews if review.text == BAD] * 3:
        stream.now += HOUR / 10
        assert stream.send([review]) == []


def test_a_backfill_raises_nothing_and_teaches_the_usual_rate():
    past = story(USUAL * 15 + [BAD] * 20 + [f"{BAD} fire"] + USUAL * 15)
    for arrived in (None, lambda review: review.timestamp):
        stream = Stream(past[-1].timestamp + 8 * DAY)
        assert stream.send(past, arrived) == []
        assert stream.live(story(USUAL * 2, stream.now)) == []
        (fired,) = stream.live(story([BAD] * 12, stream.now + HOUR))
        assert fired.usual_total >= len(past)


def test_old_and_future_complaints_raise_nothing():
    stream, past = Stream(), story(USUAL * 20)
    stream.live(past)
    for start in (stream.now - 6 * DAY, stream.now + 2 * DAY):
        assert stream.send(story([f"{BAD} fire"] * 30, start, HOUR / 60)) == []
    assert stream.live(after(past, USUAL * 3)) == []


def test_a_feed_that_is_always_two_days_late_alerts():
    assert told(Stream().live(story(USUAL * 10 + [BAD] * 12), lateness=2 * DAY)) == [FIRING]


def test_a_worker_that_catches_up_raises_what_it_missed_in_any_order():
    stream, past = Stream(), story(USUAL * 10)
    stream.live(past)
    missed = after(past, [BAD] * 25 + [f"{BAD} fire"] + USUAL * 5, gap=HOUR / 2)
    stream.now += 4 * DAY
    random.Random(1).shuffle(missed)
    for part in range(4):
        stream.send(missed[part::4], lambda review: review.timestamp)
    fired = sorted(entry for entry in told(stream.events) if entry[2] == "firing")
    assert fired == [("safety", "p", "firing"), FIRING]


def test_files_need_no_order():
    reviews = Shop(products=3, history=150, shifted=2, risen=0.7).reviews()
    events = rehearse(reviews)
    assert sorted(told(events)) == [("shift", "p0", "firing"), ("shift", "p1", "firing")]
    assert not any(event.incident for event in events)
    assert rehearse(reviews[::-1]) == events


def test_the_same_shift_in_many_products_is_one_incident():
    reviews = [
        review
        for number in range(30)
        for review in story(USUAL * 10 + [BAD] * 10 + [GOOD] * 60, product=f"p{number}")
    ]
    events = rehearse(reviews)
    *alone, incident = waking(events)
    assert len(alone) == 4 and (incident.product_id, incident.category) == (None, "phone")
    assert (
        len({event.product_id for event in events if event.incident and not event.revision}) == 26
    )
    last = events[-1]
    assert (last.id, last.reason, last.product_count) == (incident.id, "recovered", 30)
    assert {entry.product_id for entry in last.products} == {f"p{n}" for n in range(30)}


def test_the_same_shift_in_many_categories_is_one_incident():
    reviews = [
        review
        for n in range(60)
        for review in story(USUAL * 8 + [BAD] * 10, product=f"p{n}", category=f"c{n % 20}")
    ]
    *alone, incident = waking(rehearse(reviews))
    assert len(alone) <= 6 and incident.category == "*"


def test_a_trouble_that_no_product_has_the_votes_for_shows_in_the_category():
    choose, texts = random.Random(1), at_rate(0.08, 1500) + at_rate(0.5, 100)
    reviews = story(texts, gap=timedelta(minutes=5))
    reviews = [replace(review, product_id=f"p{choose.randrange(1000)}") for review in reviews]
    (fired,) = rehearse(reviews)
    assert (fired.product_id, fired.category, len(fired.quotes)) == (None, "phone", 3)


def test_reviews_without_products_shift_as_their_category():
    events = rehearse(story(USUAL * 10 + [BAD] * 15, product=None))
    assert told(events) == [("shift", None, "firing")]
