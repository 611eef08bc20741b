"""A product's reports of danger add up in one record, and wake someone at stated steps."""

from msgspec.structs import replace

from reviewpulse import Review
from tests.reviewpulse.alerts.simulation import START, Stream, rehearse
from tests.reviewpulse.alerts.stories import (
    BAD,
    GOOD,
    HOUR,
    after,
    deletion,
    last,
    quoted,
    story,
    told,
    waking,
)

SPARKS = "safety/sparks=-1 fire"


def reports(count, word="fire"):
    return [f"{word} {'x' * number}" for number in range(count)]


def test_years_of_reports_add_up_against_the_category():
    start, gap = START - 80_000 * HOUR, 480 * HOUR
    dryer = story([text for one in reports(28) for text in (one, *[GOOD] * 4)], start, gap)
    others = story(["fire"] + [GOOD] * 199, start, HOUR, product="q")
    events = [event for event in rehearse(dryer + others) if event.product_id == "p"]
    assert [event.observed_count for event in waking(events)] == [1, 5, 25]
    assert {event.event for event in events} == {events[0].id}
    final = events[-1]
    assert (final.observed_count, final.dangers, final.usual_rate) == (28, {"fire": 28}, 0.005)
    assert final.since == start and final.at_firing.observed_count == 25
    assert "28 reports of a danger" in final.summary and "against 0.5% in phone" in final.summary


def test_the_first_harm_wakes_someone_at_once_and_copies_do_not():
    events = rehearse(story(["fire"] * 12 + reports(2, "hurt")))
    assert [(one.danger, one.observed_count) for one in waking(events)] == [
        ("hazard", 1),
        ("harm", 13),
    ]
    assert (events[-1].harms, events[-1].copies) == (2, 12)


def test_the_first_flames_wake_someone_after_sparks_and_an_injury_have():
    texts = [SPARKS, f"{SPARKS} hurt", *reports(2, "safety/catches_fire=-1 fire")]
    assert [one.observed_count for one in waking(rehearse(story(texts)))] == [1, 2, 3]


def test_where_hazards_are_common_a_lesser_one_waits_until_its_product_stands_out():
    common = story([text for one in reports(25) for text in (one, *[GOOD] * 49)], gap=HOUR / 60)
    own = {
        "lone": [SPARKS],
        "repeated": reports(3, SPARKS),
        "unnamed": ["fire"],
        "flames": ["safety/catches_fire=-1 fire"],
        "injury": ["hurt"],
    }
    later = [
        one
        for name, texts in own.items()
        for one in story(texts, START + 1000 * HOUR, product=name)
    ]
    events = [event for event in rehearse(common + later) if event.product_id in own]
    assert {event.product_id for event in waking(events)} == own.keys() - {"lone"}
    (lone,) = [event for event in events if event.product_id == "lone"]
    assert (lone.state, lone.severity, len(lone.quotes)) == ("firing", "warning", 1)


def test_a_step_wakes_nobody_for_a_product_that_has_no_more_hazards_than_its_like():
    def every_fiftieth(count):
        return [text for one in reports(count) for text in (one, *[GOOD] * 49)]

    common = story(every_fiftieth(25), gap=HOUR / 60, product="q")
    own = story(every_fiftieth(7) + reports(20)[7:], START + 1000 * HOUR, HOUR / 60)
    woken = [event for event in waking(rehearse(common + own)) if event.product_id == "p"]
    assert [event.observed_count for event in woken] == [1, 15]


def test_a_wave_of_hazards_over_many_products_does_not_make_them_common():
    reviews = [one for n in range(40) for one in story(["fire"], START + n * HOUR, product=f"p{n}")]
    assert len(waking(rehearse(reviews))) == 40


def test_each_report_and_deletion_shows_at_once():
    stream, sent = Stream(), story(reports(4))
    assert [event.observed_count for event in stream.live(sent)] == [1, 2, 3, 4]
    assert stream.send(sent) == []
    revised = stream.send(map(deletion, sent[:3]))[-1]
    assert (quoted(revised), revised.observed_count) == ([sent[3].id], 1)
    assert told(stream.send([replace(sent[3], text="fire typo")])) == []
    assert told(stream.send([replace(sent[3], text=BAD)])) == [("safety", "p", "withdrawn")]


def test_the_record_outlives_the_retention():
    stream = Stream(restarts=True)
    stream.live(story(reports(2)))
    stream.wait(days=400)
    stream.expire()
    assert b"fire x" not in stream.stored()
    (record,) = stream.live(story(["fire again"], stream.now))
    assert (record.id, record.state, record.observed_count) == (stream.events[0].id, "firing", 3)
    assert not record.wake


def test_a_mute_hides_no_new_harm():
    stream, sent = Stream(), story(reports(2, "hurt"))
    (alert,) = stream.live(sent[:1])
    stream.handle(alert, "mute", days=7)
    assert waking(stream.live(after(sent, reports(6)))) == []
    assert len(waking(stream.live(sent[1:]))) == 1


def test_ailments_alert_only_when_their_rate_rises():
    usual = ([GOOD] * 99 + ["rash"]) * 5
    assert rehearse(story(usual)) == []
    (alert,) = waking(rehearse(story(usual + [GOOD, GOOD, "rash"] * 15)))
    assert (alert.kind, alert.danger, alert.severity) == ("safety", "ailment", "warning")
    assert alert.quotes[0].text == "rash"


def test_an_old_review_that_is_edited_to_report_a_fire_is_dated_at_the_edit():
    stream, (review,) = Stream(), story([GOOD])
    stream.live([review])
    stream.wait(days=30)
    (alert,) = stream.send([replace(review, text="fire")])
    assert alert.wake and alert.timestamp == alert.since == stream.now


def test_an_edit_from_sparks_to_flames_wakes_someone_again():
    stream, (review,) = Stream(), story([SPARKS])
    stream.live([review])
    assert waking(stream.send([replace(review, text=f"{SPARKS} twice")])) == []
    assert len(waking(stream.send([replace(review, text="safety/catches_fire=-1 fire")]))) == 1


def test_a_backfill_wakes_nobody_and_counts_in_the_next_alert():
    stream = Stream(START + 720 * HOUR)
    assert stream.send(story(reports(2), updated_at=stream.now)) == []
    (alert,) = stream.live(story(["fire now"], stream.now))
    assert alert.wake and alert.observed_count == 3


def test_reports_without_a_product_wake_someone_once_a_day_for_a_category():
    sent = story(["fire"] * 30, product=None)
    events = rehearse(sent + after(sent, ["fire"], product=None, category="toy"))
    assert len(last(events)) == 31
    assert [(event.category, event.timestamp) for event in waking(events)] == [
        ("phone", START),
        ("phone", START + 24 * HOUR),
        ("toy", START + 30 * HOUR),
    ]
    assert told(rehearse([Review(text="fire")])) == [("safety", None, "firing")]
