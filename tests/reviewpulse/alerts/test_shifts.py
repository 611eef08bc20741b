import random

import pytest
from msgspec.structs import replace

from reviewpulse.aspects.taxonomy import Taxonomy
from tests.reviewpulse.alerts.simulation import START, Shop, Stream, rehearse
from tests.reviewpulse.alerts.stories import (
    BAD,
    GOOD,
    HOUR,
    USUAL,
    after,
    deletion,
    last,
    mixed,
    quoted,
    story,
    told,
    waking,
)

FIRING = ("shift", "p", "firing")
DAY = 24 * HOUR


def shifted():
    """A stream with an open shift, and the complaints behind it."""
    stream, past = Stream(), story(USUAL * 10 + [GOOD] * 11)
    wave = after(past, [f"{BAD} n={n}" for n in range(12)])
    assert told(stream.live(past + wave)) == [FIRING]
    return stream, wave


def test_the_default_meets_its_figures():
    shop = Shop(products=100, history=100, shifted=100)
    assert sum(votes <= 30 for votes in shop.score(rehearse(shop.reviews()))[2]) >= 75
    shop = Shop(products=50, history=300, spread=20, a_day=3)
    false, votes, _ = shop.score(rehearse(shop.reviews()))
    assert false <= votes / 10_000


def test_the_setting_moves_the_false_alerts():
    shop = Shop(products=30, history=400)
    assert 4 <= shop.score(rehearse(shop.reviews(), false_alerts_per_million=1000))[0] <= 30


@pytest.mark.parametrize("gap", [8 * HOUR, HOUR / 3000])
def test_it_fires_once_and_resolves_at_any_volume(gap):
    wave = mixed(0.5, 60 if gap > HOUR else 3000)
    reviews = story(USUAL * 15 + wave + USUAL * 12, gap=gap)
    fired, *_, resolved = events = rehearse(reviews)
    assert told(events) == [FIRING, ("shift", "p", "recovered")]
    assert fired.id == resolved.id
    assert reviews[180].timestamp <= fired.timestamp <= reviews[210].timestamp
    assert resolved.timestamp > reviews[180 + len(wave)].timestamp
    assert fired.usual_rate == pytest.approx(1 / 12, abs=0.01)
    assert fired.observed_rate == pytest.approx(fired.observed_count / fired.observed_total, 1e-4)
    assert len(fired.quotes) == 3 and resolved.quotes == []


def test_a_small_rise_in_a_busy_product_is_caught():
    reviews = story(USUAL * 250 + mixed(0.18, 600), gap=HOUR / 3000)
    assert told(rehearse(reviews)) == [FIRING]


@pytest.mark.parametrize("rate", [0.4, 0.9])
def test_a_product_that_was_always_bad_is_quiet(rate):
    bad = story(mixed(rate, 200))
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
    assert last(events)[-1].usual_rate == pytest.approx(0.5, abs=0.02)


def test_it_resolves_when_reviews_stop():
    stream, _ = shifted()
    assert told(stream.wait(days=6)) == []
    assert told(stream.wait(days=2)) == [("shift", "p", "quiet")]


def test_a_product_with_a_review_every_ten_days_fires_once():
    events = rehearse(story(USUAL * 10 + [BAD] * 30, START - 1500 * DAY, 10 * DAY))
    assert told(events) == [FIRING, ("shift", "p", "lasted")]


def test_an_edit_replaces_its_vote_and_its_quote():
    stream, wave = shifted()
    fired = stream.events[-1]
    edited = next(review for review in wave if review.id == quoted(fired)[0])
    (revised,) = stream.send([replace(edited, text=GOOD)])
    assert (revised.id, revised.state, revised.revision) == (fired.id, "firing", fired.revision + 1)
    assert edited.id not in quoted(revised) and len(revised.quotes) == 3
    assert (revised.observed_count, revised.observed_total) == (11, 12)

    reworded = next(review for review in wave if review.id == quoted(revised)[0])
    (revised,) = stream.send([replace(reworded, text=f"{BAD} new=0")])
    assert f"{BAD} new=0" in [quote.text for quote in revised.quotes]
    assert revised.observed_count == 11 and revised.at_firing == stream.events[0].at_firing


@pytest.mark.parametrize("change", [deletion, lambda review: replace(review, text=GOOD)])
def test_it_resolves_when_its_reviews_are_withdrawn(change):
    stream, wave = shifted()
    assert told(stream.send(map(change, wave))) == [("shift", "p", "withdrawn")]
    assert b"n=" not in stream.stored()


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
        (fired,) = waking(stream.live(story([BAD] * 12, stream.now + HOUR)))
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


@pytest.mark.parametrize("seed", range(5))
def test_a_rise_is_caught_once_when_its_reviews_come_in_no_order(seed):
    reviews, choose = story([GOOD] * 80 + [BAD] * 20, gap=HOUR / 60), random.Random(seed)
    stream, size = Stream(START + DAY), choose.choice([1, 3, 10])
    choose.shuffle(reviews)
    for start in range(0, len(reviews), size):
        stream.send(reviews[start : start + size])
    assert told(stream.events) == [FIRING]


def test_files_need_no_order():
    reviews = Shop(products=3, history=150, shifted=2, risen=0.7).reviews()
    events = rehearse(reviews)
    assert {event.product_id for event in events} == {"p0", "p1", None}
    assert rehearse(reviews[::-1]) == events


def test_reviews_without_products_shift_as_their_category():
    events = rehearse(story(USUAL * 10 + [BAD] * 15, product=None))
    assert told(events) == [("shift", None, "firing")]


def test_an_aspect_that_is_never_praised_is_caught_and_named():
    crushed = "overall=1 packaging/box_damaged=-0.5 n={}"
    texts = ["overall=1"] * 49 + [crushed]
    texts = texts * 6 + ["overall=1", "overall=1", "overall=1", crushed] * 15
    names = ("abcdefghij"[n // 40] + "klmnopqrst"[n // 4 % 10] for n in range(len(texts)))
    reviews = story(map(str.format, texts, names), product_name="Kettle")
    reviews = [replace(one, text=one.text.replace("n=", "")) for one in reviews]
    events = rehearse(reviews, taxonomy=Taxonomy.load())
    (fired,), (final,) = waking(events), last(events)
    assert (fired.group, fired.problem, fired.copies) == ("packaging", "box_damaged", 0)
    counted = [one for one in reviews if one.timestamp >= final.since]
    count = sum("box" in one.text for one in counted)
    assert (final.observed_count, final.observed_total) == (count, len(counted))
    assert final.summary.startswith(
        f"Kettle: Box crushed or torn, {count} of {len(counted)} reviews since 2024-01-13 ("
    )
    assert "usually 2%" in final.summary and "包装破损" in final.summary_zh
    assert final.at_firing == fired.at_firing and fired.at_firing.observed_count < count
    assert all("box_damaged" in quote.text[slice(*quote.span)] for quote in final.quotes)


def test_praise_that_stops_is_no_complaint():
    assert rehearse(story(USUAL * 20 + (["screen=1"] * 11 + [BAD]) * 30)) == []


def test_a_flood_is_called_one_and_a_sale_is_no_event():
    def reviews(rate, count):
        choose = random.Random(count)
        return [
            f"g{choose.randrange(40)}={-1 if choose.random() < rate else 1}" for _ in range(count)
        ]

    past = story(reviews(0.1, 400))
    assert rehearse(past + after(past, reviews(0.1, 1500), HOUR / 15)) == []
    (fired,) = waking(rehearse(past + after(past, reviews(0.9, 100), HOUR / 15)))
    assert fired.signals[0].measure == "flood" and fired.signals[0].pace > 15
    assert "bad reviews" in fired.summary and "times as many" in fired.summary


def test_stars_can_fall_with_no_complaint_and_no_text():
    past = story([""] * 200)
    reviews = past + after(past, [""] * 40)
    ratings = [5, 5, 5, 5, 4] * 40 + [4, 3] * 20
    (fired,) = waking(
        rehearse([replace(r, rating=s) for r, s in zip(reviews, ratings, strict=True)])
    )
    assert fired.signals[0].usual_stars == 4.8 and fired.signals[0].stars < 3.8
    assert "rating fell from 4.8" in fired.summary


def sellers(texts_of, count):
    """Every tenth review is of the small seller."""
    reviews = story([""] * count)
    for number, review in enumerate(reviews):
        seller = "small" if number % 10 == 0 else "large"
        yield replace(review, text=texts_of(seller, number), attributes={"seller": seller})


def test_a_rise_within_one_seller_is_caught_and_one_that_was_always_bad_is_quiet():
    def turning(seller, number):
        return BAD if number % 7 == 0 or (seller == "small" and number > 800) else GOOD

    def always(seller, number):
        return BAD if number % 7 == 0 or seller == "small" else GOOD

    (fired,) = waking(rehearse(list(sellers(turning, 950))))
    assert fired.segment == {"seller": "small"} and "in seller small" in fired.summary
    assert rehearse(list(sellers(always, 950))) == []


def test_copies_of_one_text_are_called_that():
    events = rehearse(story(USUAL * 10 + [GOOD] * 11 + [f"{BAD} scam {n}" for n in range(20)]))
    (alert,) = last(events)
    assert alert.copies == 20 and "20 are copies of one text" in alert.summary


def test_an_export_that_sorts_each_day_by_rating_is_steady():
    days = [story(sorted(USUAL * 10), START + day * DAY, 0 * HOUR) for day in range(10)]
    assert rehearse([review for day in days for review in day]) == []
