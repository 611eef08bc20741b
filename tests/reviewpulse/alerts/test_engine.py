"""The real model, and what holds for all kinds."""

import random
import re

import pytest
from msgspec.structs import replace

from reviewpulse.alerts import lifecycle
from reviewpulse.alerts.replay import AlertReplay
from reviewpulse.counting.excerpts import complaint_words
from tests.reviewpulse.alerts.simulation import START, Stream, rehearse
from tests.reviewpulse.alerts.stories import (
    BAD,
    HOUR,
    deletion,
    quoted,
    story,
    told,
    waking,
)

FIRE = f"{BAD} fire"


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
    (alert,) = waking(alerts)
    assert (alert.group, alert.usual_total, alert.observed_rate) == ("battery", 100, 1)


def test_a_long_review_is_quoted_at_its_danger_and_masked():
    filler = "屏幕很清晰，物流太慢。" * 200
    for padding in range(86, 104):
        text = f"{filler}13812345678{'嗯' * padding}fire，邮箱a@b.cn。{filler}"
        (quote,) = rehearse(story([text]))[0].quotes
        assert quote.text[slice(*quote.span)] == "fire" and len(quote.text) <= 202
        assert not set(quote.text) & set("12345678@")


def test_a_quote_is_cut_between_words():
    for padding in range(10):
        filler = "dependable machine " * 40
        (quote,) = rehearse(story([f"{filler}{'.' * padding} fire {filler}"]))[0].quotes
        assert set(re.findall(r"\w+", quote.text)) == {"dependable", "machine", "fire"}


def test_open_alerts_are_capped(monkeypatch):
    monkeypatch.setattr(lifecycle, "MOST_OPEN", 50)
    stream = Stream()
    stream.send(story([FIRE] * 200, gap=0 * HOUR, product=None))
    assert told(stream.events).count(("safety", None, "firing")) == 200
    assert len(stream.publisher.published.open) <= 50


def turmoil(seed):
    """Batches of new, late, edited, moved, repeated and deleted reviews, with gaps in time."""
    choose, now, sent = random.Random(seed), START, []
    products = [None, *(f"p{n}" for n in range(choose.choice([2, 8, 70])))]
    for step in range(90):
        now += HOUR * choose.choice([0, 0.1, 1, 1, 5, 20] if step % 40 else [300])
        rate, batch = (0.05, 0.05, 0.9)[step // 10 % 3], []
        for _ in range(choose.randrange(60)):
            text = f"{choose.choice('ab')}={-1 if choose.random() < rate else 1} word{step // 25}"
            text += f" {choose.choice(['c', 'overall'])}={-1 if '=-' in text else 1}"
            text = text.replace("a=", f"a/{choose.choice('de')}=")
            text += " fire" * (choose.random() < 0.01) + f" n{len(sent)}x{step}=0"
            age = HOUR * choose.choice([0, 0, 0, 0, 0.5, 30, 200, -5])
            review = story([text], now - age, product=choose.choice(products))[0]
            review = replace(review, category=choose.choice("xxxy*"), follow_up=step % 17 == 0)
            review = replace(
                review, rating=choose.choice([None, 1, 5]), attributes={"v": str(step // 9)}
            )
            if sent and choose.random() < 0.25:
                old = choose.choice([one for one in sent[-300:] if not one.deleted])
                edit = replace(review, id=old.id, updated_at=now)
                review = choose.choice([old, deletion(old), replace(old, text=text), edit])
            sent.append(review)
            batch.append(review)
        yield now, batch


@pytest.mark.parametrize("seed", range(2))
def test_events_hold_together_through_turmoil_and_restarts(seed):
    steady, restarted, latest, deleted = Stream(), Stream(restarts=True), {}, set()
    for now, batch in turmoil(seed):
        steady.now = restarted.now = now
        steady.model = restarted.model = f"model{now.day // 12}"
        events = steady.send(batch)
        assert restarted.send(batch) == events
        for event in events:
            before = latest.get(event.id)
            assert event.revision == (before.revision + 1 if before else 0)
            assert (before or event).state == "firing" or (event.product_id and event.danger)
            assert event.at_firing == (before or event).at_firing
            assert 0 <= event.observed_count <= event.observed_total
            latest[event.id] = event
        for review in batch:
            (deleted.add if review.deleted else deleted.discard)(review.id)
        assert not deleted & {name for event in latest.values() for name in quoted(event)}
    assert {event.kind for event in waking(steady.events)} >= {"shift", "safety"}

    latest.update((event.id, event) for event in steady.wait(days=100))
    assert {event.state for event in latest.values()} == {"resolved"}
    for days in (0, 100, 4000, 100, 100):
        steady.wait(days=days)
        steady.expire()
    assert [key for state in steady.states for key in state if not key.startswith(b"!")] == []
