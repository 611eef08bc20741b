"""One problem wakes someone once, and a second problem wakes them again."""

from reviewpulse.alerts import open_alerts
from tests.reviewpulse.alerts.simulation import START, Stream, rehearse
from tests.reviewpulse.alerts.stories import BAD, GOOD, HOUR, USUAL, after, story, told, waking

CALM = f"{GOOD} quality=1 overall=1"
ANGRY = f"overall=-1 {BAD} quality=-1"
PAST = ([CALM] * 11 + [f"{BAD} quality=1 overall=1"]) * 15


def heard(events):
    return [(event.kind, event.group) for event in waking(events)]


def test_the_same_reviews_wake_someone_for_one_danger_and_one_shift():
    stream = Stream(restarts=True)
    events = stream.live(story(PAST + [f"{ANGRY} fire swollen"] * 20))
    assert heard(events) == [("safety", "quality"), ("shift", "battery")]
    followers = {(event.kind, event.group) for event in events if event.follows}
    assert followers == {("shift", "quality"), ("shift", "overall"), ("emerging", "quality")}
    overview = open_alerts.OVERVIEW.get(stream.state, "")
    assert overview.waking == {"safety": 1, "shift": 1}


def test_a_vague_shift_does_not_hide_the_one_that_says_what_is_wrong():
    events = rehearse(story(PAST + ["overall=-1"] * 10 + [f"overall=-1 {BAD}"] * 15))
    assert heard(events) == [("shift", "overall"), ("shift", "battery")]


def test_a_shift_from_other_reviews_or_a_later_week_is_a_second_problem():
    both = [("shift", "battery"), ("shift", "quality")]
    assert heard(rehearse(story(PAST + [BAD] * 8 + [BAD, "quality=-1"] * 10))) == both
    assert heard(rehearse(story(PAST + [BAD] * 200 + [f"{BAD} quality=-1"] * 10))) == both


def test_a_problem_that_outlives_its_lead_takes_over():
    reviews = story(PAST + [BAD] * 6 + [f"{BAD} quality=-1"] * 10 + [f"{GOOD} quality=-1"] * 60)
    battery, quality, recovered, alone = rehearse(reviews)
    assert (quality.follows, recovered.id, recovered.reason) == (battery.id,) * 2 + ("recovered",)
    assert (alone.id, alone.state, alone.follows) == (quality.id, "firing", None)


def test_a_problem_that_lasts_wakes_nobody_as_its_alerts_end():
    reviews = story(PAST + [BAD] * 40 + [f"{BAD} quality=-1"] * 900)
    assert heard(rehearse(reviews)) == [("shift", "battery")]


def test_an_incident_in_two_groups_is_one():
    texts = PAST + [f"quality=-1 overall=-1 {GOOD}"] * 12
    events = rehearse([one for n in range(20) for one in story(texts, product=f"p{n}")])
    *alone, incident = waking(events)
    assert heard(events) == [("shift", "quality")] * 5
    assert incident.absorbed == [alert.id for alert in alone]


def test_an_incident_does_not_hide_a_steady_flow_of_shifts_for_ever():
    reviews = [
        review
        for n in range(45)
        for review in story(USUAL * 5 + [BAD] * 10, START + 12 * n * HOUR, product=f"p{n}")
    ]
    last = [event for event in rehearse(reviews) if not event.revision][-20:]
    assert waking(last) == last


def test_reports_without_a_product_wake_someone_once_a_day_for_a_category():
    reports = story(["fire"] * 30, product=None)
    events = rehearse(reports + after(reports, ["fire"], product=None, category="toy"))
    assert len(told(events)) == 31
    assert [(event.category, event.timestamp) for event in waking(events)] == [
        ("phone", START),
        ("phone", START + 24 * HOUR),
        ("toy", START + 30 * HOUR),
    ]
