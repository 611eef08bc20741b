"""Safety and emerging alerts, and what holds for all kinds."""

import random

import pytest
from msgspec.structs import replace

from reviewpulse import Review
from reviewpulse.alerts import engine
from reviewpulse.alerts.replay import AlertReplay
from reviewpulse.counting.excerpts import complaint_words
from reviewpulse.epoch import DAY, milliseconds
from tests.reviewpulse.alerts import simulation
from tests.reviewpulse.alerts.simulation import START, Stream, rehearse
from tests.reviewpulse.alerts.stories import BAD, GOOD, HOUR, after, deletion, quoted, story, told

FIRE = f"{BAD} fire"
ORDINARY = [GOOD, GOOD, f"{BAD} slow", GOOD, f"{BAD} weak"]


def analysed(analyzer, reviews):
    replay = AlertReplay()
    results, documents = analyzer.analyze_for_learning(reviews)
    replay.add(reviews, results, complaint_words(results, documents))
    return list(replay.alerts())


def test_one_report_is_enough_and_a_denial_is_not(analyzer):
    reviews = story(["没有冒烟"], product="a") + story(["充电宝冒烟了"], product="b", rating=5)
    (alert,) = analysed(analyzer, reviews)
    assert (alert.kind, alert.product_id, quoted(alert)) == ("safety", "b", [reviews[1].id])


def test_placeholders_move_no_rate_and_two_buyers_are_two_votes(analyzer):
    texts = ["续航很好"] * 100 + ["此用户没有填写评价。"] * 1000 + ["续航太差"] * 10
    alerts = analysed(analyzer, story(texts, gap=HOUR / 60))
    (alert,) = [alert for alert in alerts if alert.kind == "shift"]
    assert (alert.group, alert.usual_total, alert.observed_rate) == ("battery", 100, 1)


def test_a_long_review_is_quoted_at_its_danger_and_masked(analyzer):
    filler = "屏幕很清晰，物流太慢。" * 200
    for padding in range(90, 104):
        text = f"{filler}13812345678{'嗯' * padding}充电时冒烟了，邮箱a@b.cn。{filler}"
        (quote,) = analysed(analyzer, story([text]))[0].quotes
        assert quote.text[slice(*quote.span)] == "冒烟" and len(quote.text) <= 202
        assert not set(quote.text) & set("12345678@")


def test_a_product_has_one_safety_alert_until_its_reports_are_gone():
    stream, reports = Stream(), story([f"{FIRE} n={n}" for n in range(5)])
    first, second = stream.live(reports)
    assert (first.revision, second.revision, second.observed_count) == (0, 1, 2)
    assert stream.send(reports) == []
    (revised,) = stream.send(map(deletion, reports[:4]))
    assert (quoted(revised), revised.observed_count) == ([reports[4].id], 1)
    assert told(stream.send([replace(reports[4], text=f"{FIRE} typo")])) == []
    assert told(stream.send([replace(reports[4], text=BAD)])) == [("safety", "p", "withdrawn")]


def test_each_report_without_a_product_alerts():
    reviews = [*story([FIRE] * 2, product=None), Review(text=FIRE)]
    assert told(rehearse(reviews)).count(("safety", None, "firing")) == 3


def test_an_old_review_that_is_edited_to_report_a_fire_is_news():
    stream, (review,) = Stream(), story([GOOD])
    stream.live([review])
    stream.wait(days=30)
    assert told(stream.send([replace(review, text=FIRE)])) == [("safety", "p", "firing")]


def test_a_backfill_with_the_dates_of_its_export_is_not():
    stream = Stream(START + 720 * HOUR)
    assert stream.send(story([FIRE], updated_at=stream.now)) == []


def emerging(events):
    return [event for event in events if event.kind == "emerging"]


def test_new_words_of_the_same_reviews_are_one_alert():
    past = story(ORDINARY * 40)
    wave = after(past, [f"{BAD} slow green lines", GOOD] * 25)
    stream = Stream()
    (alert,) = emerging(stream.live(past + wave))
    assert sorted(alert.words) == ["green", "lines"]
    assert (alert.product_id, alert.group, alert.usual_count) == ("p", "battery", 0)
    assert alert.usual_total == 200 and alert.observed_rate > 0.5 and len(alert.quotes) == 3
    assert all(quote.text[slice(*quote.span)] == alert.words[0] for quote in alert.quotes)

    later = stream.live(after(wave, [f"{BAD} green lines", GOOD] * 200))
    assert told(emerging(later)) == [("emerging", "p", "lasted")]


def test_an_emerging_word_resolves_when_its_reviews_are_deleted():
    stream, reviews = Stream(), story(ORDINARY * 40 + [f"{BAD} green"] * 12)
    stream.live(reviews)
    events = emerging(stream.send(map(deletion, reviews[200:])))
    assert told(events) == [("emerging", "p", "withdrawn")]


def test_nothing_emerges_at_a_cold_start_in_a_backfill_or_with_a_new_model():
    wave = [f"{BAD} green"] * 30
    assert emerging(rehearse(story(ORDINARY * 4 + wave))) == []
    reviews = story(ORDINARY * 40 + wave, gap=HOUR / 60)
    assert Stream(START + 240 * HOUR).send(reviews) == []
    stream = Stream(reviews[-1].timestamp)
    stream.send(reviews[:200])
    assert emerging(stream.send(reviews[200:], model="retrained")) == []


def test_a_word_in_daily_use_is_still_common_after_expiry_and_a_restart():
    stream = Stream()
    stream.live(story(ORDINARY * 160, gap=4 * HOUR))
    now = milliseconds(stream.now)
    stream.engine.expire(stream.entries(), now - 90 * DAY, now)
    stream.engine = engine.AlertEngine(stream.state)
    assert stream.live(story(ORDINARY * 20, stream.now)) == []


def test_a_word_with_a_space_can_emerge_and_end(monkeypatch):
    monkeypatch.setattr(simulation, "complaint", lambda review: ["a b"] * ("green" in review.text))
    stream = Stream()
    stream.live(story(ORDINARY * 40 + [f"{BAD} green"] * 7))
    assert told(emerging(stream.wait(days=8))) == [("emerging", "p", "lasted")]


def test_what_is_masked_never_emerges():
    reviews = story(ORDINARY * 40 + [f"{BAD} wang@example.com"] * 30)
    assert emerging(rehearse(reviews)) == []


def test_open_alerts_are_capped(monkeypatch):
    monkeypatch.setattr(engine, "MOST_OPEN", 50)
    stream = Stream()
    stream.send(story([FIRE] * 200, gap=0 * HOUR, product=None))
    assert told(stream.events).count(("safety", None, "firing")) == 200
    assert len(stream.engine.open_alerts.open) <= 50


def turmoil(seed):
    """Batches of new, late, edited, moved, repeated and deleted reviews, with gaps in time."""
    choose, now, sent = random.Random(seed), START, []
    products = [None, *(f"p{n}" for n in range(choose.choice([2, 8, 70])))]
    for step in range(120):
        now += HOUR * choose.choice([0, 0.1, 1, 1, 5, 20] if step % 40 else [300])
        rate, batch = (0.05, 0.05, 0.9)[step // 10 % 3], []
        for _ in range(choose.randrange(60)):
            text = f"{choose.choice('ab')}={-1 if choose.random() < rate else 1} word{step // 25}"
            text += f" {choose.choice(['c', 'overall'])}={-1 if '=-' in text else 1}"
            text += " fire" * (choose.random() < 0.01) + f" n{len(sent)}x{step}=0"
            age = HOUR * choose.choice([0, 0, 0, 0, 0.5, 30, 200, -5])
            review = story([text], now - age, product=choose.choice(products))[0]
            review = replace(review, category=choose.choice("xxxy*"), follow_up=step % 17 == 0)
            if sent and choose.random() < 0.25:
                old = choose.choice([one for one in sent[-300:] if not one.deleted])
                edit = replace(review, id=old.id, updated_at=now)
                review = choose.choice([old, deletion(old), replace(old, text=text), edit])
            sent.append(review)
            batch.append(review)
        yield now, batch


@pytest.mark.parametrize("seed", range(3))
def test_events_hold_together_through_turmoil_and_restarts(seed):
    steady, restarted, latest, deleted = Stream(), Stream(restarts=True), {}, set()
    for now, batch in turmoil(seed):
        steady.now = restarted.now = now
        events = steady.send(batch)
        assert restarted.send(batch) == events
        for event in events:
            last = latest.get(event.id)
            assert event.revision == (last.revision + 1 if last else 0)
            assert (last or event).state == "firing"
            assert 0 <= event.observed_count <= event.observed_total
            latest[event.id] = event
        for review in batch:
            (deleted.add if review.deleted else deleted.discard)(review.id)
        assert not deleted & {name for event in latest.values() for name in quoted(event)}
    assert {event.kind for event in latest.values()} == {"shift", "safety", "emerging"}
    assert any(event.follows for event in latest.values())

    latest.update((event.id, event) for event in steady.wait(days=100))
    assert {event.state for event in latest.values()} == {"resolved"}
    for days in (0, 100, 200):
        now = milliseconds(steady.now) + days * DAY
        steady.engine.expire(steady.entries(), now - 90 * DAY, now)
        steady.engine.flush()
    assert [key for key in steady.state if not key.startswith(b"!")] == []
