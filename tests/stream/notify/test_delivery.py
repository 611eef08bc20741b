"""The notify stage, from the alerts topic to a webhook on loopback."""

import re
import threading
from datetime import timedelta

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse.records.alert import Handling
from reviewpulse_stream.kafka.handling import HANDLING_KEY
from reviewpulse_stream.metrics.gauges import alert_gauges, notify_gauges
from reviewpulse_stream.notify.sender import RateLimit
from tests.stream.memory_pipeline import START
from tests.stream.notify.examples import alert

HARM = {"kind": "safety", "severity": "critical", "danger": "harm"}


def ids(webhook):
    return re.findall(r"(?:^Alert |^告警 |\()(\w+)\)?$", "\n".join(webhook.texts), re.M)


def test_a_review_of_a_fire_reaches_a_person_once_with_its_quote_and_a_link(pipeline, webhook):
    pipeline.send({"id": "r1", "product_id": "kettle", "text": "it caught fire @all"})
    pipeline.settle()
    pipeline.restart()
    pipeline.settle(hours=1)
    (fired,) = [one for one in pipeline.read("alerts") if one["wake"]]
    (text,) = webhook.texts
    assert "“it caught fire ＠all”" in text and "kettle" in webhook.accepted[0]["title"]
    assert text.endswith(f"http://127.0.0.1:6066/#/alert?id={fired['id']}")


def test_a_mute_quiets_the_notifier_and_prometheus_until_there_is_harm(pipeline, webhook):
    def report(number, text):
        pipeline.send({"id": f"r{number}", "product_id": "kettle", "text": f"{text} {number}"})
        pipeline.settle(minutes=2)

    def firing():
        shown = alert_gauges(pipeline.states["alerts", 0]).decode()
        return re.findall(r'^reviewpulse_alert_firing{.*\bid="(\w+)"', shown, re.M)

    report(0, "fire")
    (first,) = ids(webhook)
    assert firing() == [first]
    mute = Handling(alert=first, action="mute", timestamp=START, until=START + timedelta(3))
    pipeline.append(pipeline.topics.alert_updates.name, 0, HANDLING_KEY, msgspec.json.encode(mute))
    for number in range(1, 12):
        report(number, f"{'abcdefghijkl'[number] * 9} fire")
    assert (ids(webhook), firing()) == ([first], [])
    report(12, "hurt")
    assert len(ids(webhook)) == 2 and "“hurt 12”" in webhook.texts[1]
    assert firing() == ids(webhook)[1:] and webhook.accepted[1]["type"] == "failure"


def test_only_a_waking_record_is_sent(pipeline, webhook):
    pipeline.append(pipeline.topics.alerts.name, 0, b"junk", b"\xff")
    pipeline.publish(alert("a"), alert("member", wake=False, incident="a"))
    pipeline.publish(alert("a", wake=False, revision=1), alert("a", wake=False, state="resolved"))
    assert ids(webhook) == ["a"]


def test_routes_go_by_severity_and_category_and_follow_an_incident_that_spreads(pipeline, webhooks):
    urgent, kitchen = webhooks(), webhooks()
    pipeline.notify(
        {"url": urgent.url, "severity": "critical"},
        {"url": kitchen.url, "categories": ["Kitchen"], "language": "zh"},
    )
    incident = {"product_id": None, "severity": "critical"}
    pipeline.publish(alert("a"), alert("b", category="kitchen"), alert("wide", **incident))
    assert (ids(urgent), ids(kitchen)) == (["wide"], ["b"])
    pipeline.restart()
    pipeline.publish(alert("wide", wake=False, category="*", **incident))
    assert (ids(urgent), ids(kitchen)) == (["wide"], ["b", "wide"])
    assert "无法充电" in kitchen.texts[0]


def test_an_outage_and_restarts_lose_nothing_and_hold_up_no_other_receiver(pipeline, webhooks):
    down, up = webhooks(lambda _: 503), webhooks()
    pipeline.notify({"url": down.url, "name": "ops"}, up.url)
    pipeline.publish(alert("a"), alert("b", **HARM))
    for _ in range(3):
        pipeline.restart()
        pipeline.settle(days=3)
    assert (ids(down), ids(up), down.attempts) == ([], ["b", "a"], 4)
    shown = notify_gauges(pipeline.states["notify", 0]).decode()
    assert 'notify_waiting{receiver="ops"} 2' in shown
    assert 'notify_waiting{receiver="json-2"} 0' in shown
    down.answer = lambda _: 200
    pipeline.restart()
    pipeline.settle()
    assert (ids(down), ids(up)) == (["b", "a"], ["b", "a"])
    assert all("stopped charging" in text for text in down.texts)


def test_a_mended_url_gets_what_waited(pipeline, webhook, webhooks):
    webhook.answer = lambda _: 404
    pipeline.publish(alert("a"))
    pipeline.notify((mended := webhooks()).url)
    pipeline.settle(days=1)
    assert ids(mended) == ["a"]
    assert "404" not in (shown := notify_gauges(pipeline.states["notify", 0]).decode())
    assert shown.count("notify_waiting{") == 1


def test_a_receiver_that_hangs_holds_up_no_stage(pipeline, webhook):
    released = threading.Event()
    webhook.answer = lambda _: 200 if released.wait(60) else 500
    for product in ("kettle", "dryer"):
        pipeline.send({"id": product, "product_id": product, "text": "fire"})
    assert len(pipeline.read("analyzed")) == 2 and not webhook.accepted
    released.set()
    pipeline.settle()
    assert len(ids(webhook)) == 2


def test_a_failed_transaction_does_not_repeat_a_message(pipeline, webhook):
    pipeline.publish(alert("a"))
    # The task starts again in the same worker, with none of its state committed.
    pipeline.logs[pipeline.topics.deliveries.name, 0].clear()
    stages = list(dict.fromkeys(id(task[0]) for task in pipeline._tasks))
    stages = [next(task[0] for task in pipeline._tasks if id(task[0]) == each) for each in stages]
    pipeline.restart()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tests.stream.memory_pipeline.all_stages", lambda *_: stages)
        pipeline.settle()
    assert ids(webhook) == ["a"]


def test_a_flood_is_summed_up_and_every_danger_is_named(pipeline, webhook):
    pipeline.publish(*(alert(f"w{number}") for number in range(500)))
    assert len(webhook.accepted) == 8 and "493 alerts, 0 critical" in webhook.accepted[-1]["title"]
    more = int(re.search(r"and (\d+) more", webhook.texts[-1])[1])
    assert len(ids(webhook)) + more == 500
    pipeline.restart()
    pipeline.publish(alert("late"))
    assert len(webhook.accepted) == 8
    pipeline.publish(alert("harm", **HARM))
    assert ids(webhook)[-1] == "harm"
    pipeline.publish(*(alert(f"h{n}", **HARM | {"danger": "hazard"}) for n in range(100)))
    for _ in range(20):
        pipeline.settle(minutes=3)
    assert {f"h{number}" for number in range(100)} <= set(ids(webhook))
    assert len(ids(webhook)) == len(set(ids(webhook))) and len(webhook.accepted) < 20


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 100), st.lists(st.integers(0, 400_000), max_size=100))
def test_no_hour_has_more_messages_than_the_limit(per_hour, pauses):
    limit, now, sent = RateLimit(per_hour), 10**12, []
    for pause in [0, *pauses]:
        now += pause
        while limit.allowed(now) > 0:
            limit.spend(now)
            sent.append(now)
    assert sent and all(b - a >= 3_600_000 for a, b in zip(sent, sent[per_hour:], strict=False))


def test_what_a_person_has_handled_is_not_sent_but_new_harm_is(pipeline, webhook):
    def handled(name, action, about=None, hours=1, **fields):
        until = START + timedelta(hours=hours)
        handling = Handling(alert=about or name, action=action, timestamp=START, until=until)
        return alert(name, **{"wake": False, "handling": handling} | fields)

    webhook.answer = lambda _: 503
    pipeline.publish(*map(alert, ["seen", "muted", "false", "unmuted", "over"]))
    pipeline.publish(
        handled("seen", "acknowledge"),
        handled("muted", "mute"),
        handled("false", "false", state="resolved"),
        handled("unmuted", "mute", hours=-1),
        alert("over", wake=False, state="resolved", quotes=[]),
        handled("harm", "mute", about="muted", wake=True, **HARM),
    )
    webhook.answer = lambda _: 200
    pipeline.settle(minutes=5)
    assert sorted(ids(webhook)) == ["harm", "over", "unmuted"]
    assert "has ended since" in webhook.texts[ids(webhook).index("over")]


def test_the_queue_stores_no_text_and_a_deleted_quote_is_not_sent(pipeline, webhook):
    webhook.answer = lambda _: 503
    pipeline.publish(alert("a", quotes=["deleted", "kept"]))
    pipeline.restart()
    webhook.answer = lambda _: 200
    pipeline.publish(alert("a", wake=False, quotes=["kept"]))
    assert "kept" in webhook.texts[0] and "deleted" not in webhook.texts[0]
    stored = b"".join(r.key + (r.value or b"") for r in pipeline.records("internal.deliveries"))
    assert stored and not re.search(b"deleted|kept|Aurora|s3cr3t", stored)


def test_a_message_that_a_service_refuses_blocks_no_other_and_goes_without_quotes(
    pipeline, webhook
):
    webhook.answer = lambda payload: 400 if "filtered" in payload["message"] else 200
    pipeline.publish(alert("refused", quotes=["filtered"], **HARM), alert("other"))
    for _ in range(3):
        pipeline.settle(seconds=10)
    assert ids(webhook) == ["other", "refused"]


def test_setting_notify_does_not_send_the_past(pipeline, webhook):
    pipeline.notify()
    pipeline.publish(alert("old"))
    pipeline.settle(hours=2)
    pipeline.publish(alert("recent"))
    pipeline.notify(webhook.url)
    pipeline.settle(minutes=5)
    assert ids(webhook) == ["recent"]


def test_an_alert_is_given_up_after_30_days_with_an_error(pipeline, webhook, caplog):
    webhook.answer = lambda _: 404
    pipeline.publish(alert("a"))
    pipeline.settle(days=31)
    assert "Alert a was not delivered in 30 days" in caplog.text and "s3cr3t" not in caplog.text
    assert (
        'notify_waiting{receiver="json-1"} 0'
        in notify_gauges(pipeline.states["notify", 0]).decode()
    )
