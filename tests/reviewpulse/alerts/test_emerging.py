"""New problems, which the catalogue lacks, are found by their words."""

from msgspec.structs import replace

from tests.reviewpulse.alerts.simulation import START, Stream, rehearse
from tests.reviewpulse.alerts.stories import (
    BAD,
    GOOD,
    HOUR,
    after,
    deletion,
    last,
    story,
    told,
    waking,
)

NEW = [f"{BAD} green lines", GOOD, GOOD, GOOD, GOOD]
ORDINARY = [GOOD, GOOD, f"{BAD} slow", GOOD, f"{BAD} weak"]


def emerging(events):
    return [event for event in events if event.kind == "emerging"]


def test_a_new_problem_is_named_by_a_phrase_until_its_reviews_are_deleted():
    stream, past = Stream(), story(ORDINARY * 60)
    wave = after(past, NEW * 12)
    (fired,) = waking(stream.live(past + wave))
    (alert,) = last(stream.events)
    assert (fired.kind, fired.product_id, fired.group) == ("emerging", "p", "battery")
    assert sorted(alert.words) == ["green", "lines"] and alert.observed_count == 12
    assert alert.phrase == NEW[0] and f"“{alert.phrase}”" in alert.summary
    events = stream.send(map(deletion, wave))
    assert told(events) == [("emerging", "p", "withdrawn")] and events[-1].phrase is None


def test_a_new_phrase_names_the_problem_that_its_reviews_have():
    known = [GOOD, GOOD, "screen/lines=-1 slow", GOOD, "screen/lines=-1 weak"]
    wave = ["screen/lines=-1 green stripe", GOOD, GOOD]
    (alert,) = waking(rehearse(story(known * 60 + wave * 12)))
    assert (alert.kind, alert.group, alert.problem) == ("emerging", "screen", "lines")


def test_a_new_phrase_over_many_products_is_the_category_s():
    reviews = story(ORDINARY * 60 + NEW * 12)
    reviews = [replace(one, product_id=f"p{n % 31}") for n, one in enumerate(reviews)]
    (alert,) = waking(rehearse(reviews))
    assert (alert.kind, alert.product_id, len(alert.quotes)) == ("emerging", None, 3)


def test_a_word_in_complaints_that_share_nothing_else_is_no_problem():
    wave = [text for n in "abcdefghijkl" for text in (f"{n * 3}=-1 nova", *[GOOD] * 4)]
    assert rehearse(story(ORDINARY * 60 + wave)) == []


def test_nothing_emerges_at_a_cold_start_in_a_backfill_or_with_a_new_model():
    wave = NEW * 30
    assert emerging(rehearse(story(ORDINARY * 4 + wave))) == []
    reviews = story(ORDINARY * 40 + wave, gap=HOUR / 60)
    assert Stream(START + 240 * HOUR).send(reviews) == []
    stream = Stream(reviews[-1].timestamp)
    stream.send(reviews[:200])
    stream.model = "retrained"
    assert emerging(stream.send(reviews[200:])) == []


def test_a_word_in_daily_use_is_still_common_after_expiry_and_a_restart():
    stream = Stream()
    stream.live(story(ORDINARY * 160, gap=4 * HOUR))
    stream.expire()
    stream.restart()
    assert stream.live(story(ORDINARY * 20, stream.now)) == []


def test_what_is_masked_never_emerges():
    reviews = story(ORDINARY * 40 + [f"{BAD} wang@example.com"] * 30)
    assert emerging(rehearse(reviews)) == []
