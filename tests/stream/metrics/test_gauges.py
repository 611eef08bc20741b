import random
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from reviewpulse.counting.tallies import ReviewTally, Tally
from reviewpulse.counting.versions import TimePolicy
from reviewpulse.counting.windows import WindowChange, Windows
from reviewpulse.epoch import MINUTE, milliseconds
from reviewpulse_stream.metrics import gauges
from reviewpulse_stream.metrics.counters import Metrics
from reviewpulse_stream.runtime.store import StateStore, TaskState
from tests.reviewpulse.alerts.simulation import START, Stream
from tests.reviewpulse.alerts.stories import BAD, HOUR, USUAL, story

AWKWARD = 'a"b\\c\nd} 1'


@pytest.fixture
def state(tmp_path):
    store = StateStore(tmp_path, "plan")
    yield TaskState(store, "task")
    store.close()


def samples(text, name=None):
    found = [s for family in text_string_to_metric_families(text.decode()) for s in family.samples]
    assert len({(s.name, *s.labels.items()) for s in found}) == len(found)
    return [s for s in found if name is None or s.name == f"reviewpulse_{name}"]


def test_categories_are_capped_and_still_add_up(state):
    now, choose = milliseconds(START), random.Random(1)
    names = [AWKWARD, gauges.REST, *(f"c{n}" for n in range(3000))]
    changes = [
        WindowChange(
            "category", name, now, {f"g{choose.randrange(200)}": Tally(0, 0, 3000 - n // 2, 0)}
        )
        for n, name in enumerate(names)
    ]
    Windows(state, 60 * MINUTE).apply(changes)
    state.save(state.pending, 0)
    text = gauges.category_gauges(TimePolicy(now, 60 * MINUTE), [state])
    votes = samples(text, "votes")
    assert len(samples(text)) <= 4 * (gauges.MAX_CATEGORY_GROUPS + 200)
    assert sum(vote.value for vote in votes) == sum(3000 - n // 2 for n in range(len(names)))
    assert AWKWARD in {vote.labels["category"] for vote in votes}


def test_top_problems_are_capped_and_still_add_up(state):
    now, problems = milliseconds(START), {f"p{n}": n + 1 for n in range(50)}
    changes = [
        WindowChange("category", f"c{n}", now, {}, ReviewTally(100 + n, 0, {}, dict(problems)))
        for n in range(500)
    ]
    Windows(state, 60 * MINUTE).apply(changes)
    state.save(state.pending, 0)
    text = gauges.category_gauges(TimePolicy(now, 60 * MINUTE), [state])
    reviews, shown = samples(text, "reviews"), samples(text, "problem_reviews")
    assert len(reviews) == gauges.MAX_CATEGORIES + 1
    assert sum(sample.value for sample in reviews) == sum(range(100, 600))
    assert len(shown) <= gauges.MAX_CATEGORY_PROBLEMS + gauges.MAX_PROBLEMS
    assert sum(sample.value for sample in shown) == 500 * sum(problems.values())


def test_categories_show_the_last_day(state):
    now, hour = milliseconds(START), 60 * MINUTE
    changes = [
        WindowChange("category", "c", now - age * hour, {"g": Tally(0, 0, 1, 0)})
        for age in (0, 22, 26)
    ]
    Windows(state, hour).apply(changes)
    state.save(state.pending, 0)
    text = gauges.category_gauges(TimePolicy(now, hour), [state])
    assert sum(vote.value for vote in samples(text, "votes")) == 2


def test_a_flood_of_one_kind_shows_its_size_and_hides_no_other_kind(state):
    stream = Stream(START + 24 * HOUR, engines=1)
    stream.send(story(USUAL * 10 + [BAD] * 12, gap=HOUR / 60, product=AWKWARD))
    for number in range(250):
        stream.send(story(["fire"], product=f"p{number}"))
    state.save(stream.published | stream.states[0], 0)
    state[b"!board"] = b"not committed"
    text = gauges.alert_gauges(state) + gauges.product_gauges([state], [AWKWARD, "never seen"])

    def by_kind(name):
        return {sample.labels["kind"]: sample.value for sample in samples(text, name)}

    assert by_kind("alerts_open") == {"shift": 1, "safety": 250, "emerging": 0}
    assert by_kind("alerts_hidden") == {"shift": 0, "safety": 150, "emerging": 0}
    shown = [sample.labels["product_id"] for sample in samples(text, "alert_firing")]
    assert len(shown) == 101 and {AWKWARD, "p249"} <= set(shown)
    shares = samples(text, "product_negative_share")
    shares = {s.labels["period"]: s.value for s in shares if s.labels["product_id"] == AWKWARD}
    assert shares["recent"] == 14 / 30 and shares["usual"] < 0.1


def test_topic_shares_are_capped_and_leave_with_their_topics(state):
    def topic(number):
        fields = {"language": "zh", "category": "c", "name": AWKWARD, "polarity": "negative"}
        return SimpleNamespace(id=number, share=number / 1000, **fields)

    gauges.keep_topic_shares(state, [(str(n), topic(n)) for n in range(600)])
    state.save(state.pending, 0)
    gauges.keep_topic_shares(state, [("599", None)])
    state.save(state.pending, 0)
    shares = [sample.value for sample in samples(gauges.topic_gauges(state))]
    assert (len(shares), max(shares)) == (gauges.MAX_TOPICS, 0.598)


def test_counters_that_rules_watch_start_at_zero():
    causes = samples(Metrics().render(), "dead_letters_total")
    assert {"malformed_json", "analysis_failed"} <= {sample.labels["cause"] for sample in causes}
