"""Each story is checked at every minute, so a rule that fires early, late or twice fails it."""

import json
import re
from functools import partial
from math import inf
from pathlib import Path

import pytest
import yaml

from deploy.generate import CHART, alert_names
from tests.deploy import timeline
from tests.deploy.chart import MINIMAL, render
from tests.deploy.timeline import (
    BLOCKED,
    FAILING,
    GONE,
    HUNG,
    IDLE,
    JOB,
    RESTORING,
    RULES,
    RUNNING,
    UNREACHABLE,
    counter,
    series,
    worker,
)

ROOT = CHART.parents[1]
HOUR = RUNNING * 60
PHONE = {"id": "7", "product_id": "phone-1", "category": "phone", "group": "battery"}


@pytest.fixture
def check(tmp_path):
    return partial(timeline.check, tmp_path)


def alerts_stage(shown, labels, **where):
    """For each minute: 1 while the alert is open, 0 while it is not, None without the stage."""
    firing = series("alert_firing", [value or None for value in shown], **where, **labels)
    return firing + series("alerts_open", shown, kind=labels["kind"], **where)


def test_each_alert_has_a_runbook_entry_and_a_story():
    headings = re.findall(r"^### (\w+)", (ROOT / "docs" / "runbook.md").read_text(), re.M)
    assert sorted(headings) == sorted(alert_names())
    for path in RULES:
        for rule in yaml.safe_load(path.read_text())["groups"][0]["rules"]:
            if name := rule.get("alert"):
                assert rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}"
                assert f'"{name.removeprefix("ReviewPulse")}"' in Path(__file__).read_text()


@pytest.mark.parametrize(
    ("name", "labels", "severity", "annotations"),
    [
        (
            "Shift",
            PHONE | {"kind": "shift", "severity": "critical", "problem": "hot", "segment": "a=1"},
            "critical",
            {
                "summary": "Complaints about hot rose for phone-1 (a=1).",
                "description": "Their rate is now 83%. The usual rate is 7.1%.",
                "product": "Aurora",
            },
        ),
        (
            "Incident",
            {"id": "7", "kind": "shift", "category": "*", "group": "price"},
            "critical",
            {
                "summary": "Complaints about price rose for many products.",
                "description": "40 products so far.",
            },
        ),
        (
            "Safety",
            PHONE | {"kind": "safety", "product_id": '{{ "a" }}'},
            "critical",
            {"summary": 'Reviews report that {{ "a" }} is unsafe.', "product": "Aurora"},
        ),
        (
            "Emerging",
            PHONE | {"kind": "emerging", "words": "绿线"},
            "warning",
            {"summary": "A new complaint is growing for phone-1: 绿线", "product": "Aurora"},
        ),
    ],
)
def test_a_product_alert_fires_once_though_its_stage_moves(
    check, name, labels, severity, annotations
):
    # Worker b takes six minutes to restore what a had.
    inputs = alerts_stage([0] * 5 + [1] * 5 + [None], labels | {"product_name": "Aurora"})
    inputs += alerts_stage([None] * 16 + [1] * 4 + [0] * 10, labels, instance="b")
    for figure, value in (("observed_rate", 5 / 6), ("usual_rate", 1 / 14), ("products", 40)):
        inputs += series(f"alert_{figure}", [value] * 10, id="7")
    message = 5, name, labels | {"job": JOB, "severity": severity}, annotations
    check(worker(RUNNING * 30) + inputs, (name, 5, 20), messages=[message])


def test_a_categorys_own_shift_does_not_speak_of_0_products(check):
    labels = {"id": "7", "kind": "shift", "category": "phone", "group": "price"}
    inputs = alerts_stage([0] * 5 + [1] * 5, labels) + series("alert_products", [0] * 10, id="7")
    summary = "Complaints about price rose for many products in phone."
    told = {"summary": summary, "description": ""}
    message = 5, "Incident", labels | {"job": JOB, "severity": "critical"}, told
    check(worker(RUNNING * 10) + inputs, ("Incident", 5, inf), messages=[message])


def test_product_alerts_stay_open_through_an_outage(check):
    shown = [0] * 5 + [1] * 5 + [None] * 90 + [1] * 5
    inputs = alerts_stage(shown, PHONE | {"kind": "safety"})
    inputs += series("alerts_hidden", shown, kind="safety")
    inputs += worker(RUNNING * 10 + GONE * 90 + RUNNING * 5)
    check(inputs, ("Safety", 5, inf), ("AlertsHidden", 5, inf), ("Down", 20, 101))


@pytest.mark.parametrize(
    ("failures", "minutes", "firing"),
    [(0.5, 30, [("NotDelivered", 16, 38)]), (0, 60, []), (0, 130, [("NotDelivered", 126, 138)])],
)
def test_a_receiver_that_fails_or_hangs_is_reported(check, failures, minutes, firing):
    def story(before, during, after):
        return [before] * 5 + [during] * minutes + [after] * 15

    inputs = series("notify_waiting_since_timestamp_seconds", story(None, 330, None), receiver="a")
    inputs += counter("notifications_total", story(0, failures, 0), receiver="a", outcome="failed")
    check(worker(RUNNING * (minutes + 20)) + inputs, *firing)


def test_an_alert_whose_severity_a_release_changes_stays_one_through_an_outage(check, tmp_path):
    changes = {"ReviewPulseShift": {"labels": {"severity": "critical"}}}
    job, rules = released(tmp_path, "prod", changes)
    shown = [1] * 3 + [None] * 4 + [1] * 2 + [0] * 3
    inputs = alerts_stage(shown, PHONE | {"kind": "shift", "severity": "warning"}, job=job)
    check(worker(RUNNING * 12, job=job) + inputs, ("Shift", 0, 9, job), rules=[rules])


def test_a_flood_that_comes_and_goes_is_one_alert(check):
    hidden = [0] * 5 + [3, 0, 0, 0] * 3 + [0] * 43
    inputs = series("alerts_hidden", hidden, kind="shift") + series("alerts_open", [100] * 60)
    check(worker(HOUR) + inputs, ("AlertsHidden", 5, 42))


@pytest.mark.parametrize("state", [GONE, RESTORING])
def test_a_pipeline_without_a_ready_worker_is_down_even_if_it_flickers(check, state):
    life = RUNNING * 10 + state * 15 + RUNNING + state * 14 + RUNNING * 20
    check(worker(life), ("Down", 20, 41))


def test_a_pipeline_that_was_never_scraped_is_down_and_the_watchdog_fires(check):
    summary = "This always fires. If it stops arriving, Prometheus or Alertmanager is down."
    message = 0, "Watchdog", {"severity": "none"}, {"summary": summary}
    check(series("up", [1] * 20, job="node"), ("Down", 8, inf, None), messages=[message])


def test_a_crash_loop_is_not_taken_for_a_rolling_restart(check):
    life = RUNNING * 10 + (UNREACHABLE * 2 + RESTORING) * 17
    check(worker(life), ("Down", 24, inf), ("WorkerFailing", 32, inf))


def test_workers_that_are_replaced_without_end_and_never_get_ready_are_down(check):
    inputs = worker(RUNNING * 10 + GONE)
    for minute in range(10, 50, 4):
        inputs += worker(GONE * minute + RESTORING * 4 + GONE, instance=str(minute))
    check(inputs, ("Down", 37, inf))


def test_a_slow_rolling_restart_and_a_scale_down_raise_nothing(check):
    # Each of eight workers is away for a minute, and then all restore for three.
    inputs, settling = [], RESTORING * 3 + RUNNING
    for turn in range(8):
        rolling = "".join((GONE if n == turn else RESTORING) + settling for n in range(8))
        after = RUNNING * 8 + (GONE * 20 if turn > 3 else RESTORING * 3 + RUNNING * 17)
        inputs += worker(RUNNING * 5 + rolling + after, instance=str(turn))
    check(inputs)


@pytest.mark.parametrize(
    ("state", "first", "last"), [(RESTORING, 22, 41), (HUNG, 23, 41), (FAILING, 23, 42)]
)
def test_one_worker_that_makes_no_progress_stalls_its_stage(check, state, first, last):
    stuck = worker(RUNNING * 10 + state * 30 + RUNNING * 20, ["ledger"], instance="b")
    check(worker(HOUR) + stuck, ("Stalled", first, last))


def test_input_that_waits_and_yields_nothing_is_a_stall_and_a_restart_does_not_hide_it(check):
    stuck = worker(RUNNING * 10 + BLOCKED * 20 + GONE + BLOCKED * 29, instance="b")
    check(worker(HOUR) + stuck, ("Stalled", 23, inf))


def test_a_stage_whose_worker_cannot_be_scraped_is_stalled(check):
    lost = worker(RUNNING * 10 + UNREACHABLE * 50, ["alerts"], instance="b")
    other = series("tasks", [0] * 60, stage="alerts") + series(
        "partitions", [1] * 60, stage="alerts"
    )
    check(worker(HOUR) + other + lost, ("Stalled", 22, inf), ("WorkerFailing", 30, inf))


@pytest.mark.parametrize(("lag", "firing"), [(90_000, [("Lagging", 41, inf)]), (5, [])])
def test_a_backlog_is_lag_and_old_record_times_are_not(check, lag, firing):
    stage = {"stage": "ledger"}
    inputs = counter("latency_seconds_sum", [1] * 11 + [3600] * 49, **stage)
    inputs += counter("latency_seconds_count", [1] * 60, **stage)
    check(worker(HOUR) + inputs + series("lag_records", [lag] * 60, **stage), *firing)


@pytest.mark.parametrize("before", [0, None], ids=["seen rising", "there from the first scrape"])
def test_lost_records_alert_for_an_hour(check, before):
    lost = series("lost_records_total", [before] * 10 + [500] * 80, stage="analyse")
    check(worker(RUNNING * 90) + lost, ("RecordsLost", 10, 69))


def test_an_input_that_goes_quiet_alerts_once_through_a_restart(check):
    life = RUNNING * 10 + IDLE * 140 + GONE * 2 + IDLE * 18 + RUNNING * 10
    check(worker(life), ("InputQuiet", 143, 169))


@pytest.mark.parametrize(
    ("refused", "firing"),
    [
        ([0] * 60 + [100] + [0] * 79, [("DeadLetters", 65, 118)]),
        ([0] * 60 + [100] + [0.8] * 79, [("DeadLetters", 65, inf)]),
        ([0.8] * 140, []),
    ],
)
def test_dead_letters_alert_above_one_in_a_hundred(check, refused, firing):
    check(worker(RUNNING * 140) + counter("dead_letters_total", refused, cause="a"), *firing)


@pytest.mark.parametrize(
    "labels",
    [{"name": "late_reviews_total"}, {"name": "flagged_results_total", "flag": "future_timestamp"}],
)
def test_reviews_that_cannot_alert_are_reported(check, labels):
    untimely = counter(increases=[0] * 60 + [100] * 160, **labels)
    check(worker(RUNNING * 220) + untimely, ("UntimelyReviews", 209, inf))


def test_a_bundle_that_does_not_load_alerts_and_a_swap_does_not(check):
    behind = [0] * 10 + [1] + [0] * 19 + [1] * 20 + [None] * 2 + [1] * 8
    check(worker(HOUR) + series("model_behind", behind), ("ModelNotLoaded", 45, inf))


@pytest.mark.parametrize(("name", "label"), [("model", "version"), ("taxonomy", "digest")])
def test_workers_that_disagree_for_an_hour_alert(check, name, label):
    inputs = series(name, [1] * 80, **{label: "old"})
    inputs += series(name, [None] * 10 + [1] * 70, instance="b", **{label: "new"})
    check(worker(RUNNING * 80) + inputs, ("ModelsDiffer", 70, inf))


@pytest.mark.parametrize(
    ("signal", "among", "reviews", "firing"),
    [
        ("no_mention", "scored", 100, [("Drift", 1896, inf)]),
        ("rating_disagrees", "rated", 100, [("Drift", 1896, inf)]),
        ("no_mention", "scored", 2, []),
    ],
)
def test_drift_is_a_rise_over_earlier_days_in_enough_reviews(check, signal, among, reviews, firing):
    shares = [0.1] * 400 + [0.4] * 100
    inputs = counter("drift_reviews_total", [reviews * share for share in shares], signal=signal)
    inputs += counter("drift_reviews_total", [reviews] * 500, signal=among)
    check(inputs, *firing, rules=[CHART / "rules" / "quality.yaml"], step=4)


def two_pipelines(dying, living):
    inputs = worker(RUNNING * 10 + GONE * 20, job=dying) + worker(RUNNING * 30, job=living)
    shift = PHONE | {"kind": "shift"}
    inputs += alerts_stage([1] * 10 + [None] * 20, shift, job=dying)
    inputs += alerts_stage([1] * 5 + [0] * 25, shift, job=living)
    return inputs, ("Down", 20, inf, dying), ("Shift", 0, inf, dying), ("Shift", 0, 5, living)


def test_two_pipelines_under_one_set_of_rules_stay_apart(check):
    check(*two_pipelines("reviewpulse", "reviewpulse-uk"))


def released(folder, namespace, alerts):
    """A release's job, and a file of its rules."""
    on = {
        "serviceMonitor": {"enabled": True},
        "prometheusRule": {"enabled": True, "alerts": alerts},
    }
    objects = render(MINIMAL | on, namespace=namespace)
    path = folder / f"{namespace}.yaml"
    groups = objects["PrometheusRule"]["spec"]["groups"]
    # promtool wants the names to differ between files.
    path.write_text(json.dumps({"groups": [g | {"name": g["name"] + namespace} for g in groups]}))
    return objects["ServiceMonitor"]["spec"]["endpoints"][0]["relabelings"][0]["replacement"], path


def test_two_releases_each_watch_only_themselves(check, tmp_path):
    jobs, rules = zip(*(released(tmp_path, name, {}) for name in ("prod", "staging")), strict=True)
    check(*two_pipelines(*jobs), rules=rules)


def test_a_release_can_change_an_alert_or_leave_it_out(check, tmp_path):
    changes = {"ReviewPulseDown": {"for": "3m"}, "ReviewPulseShift": {"enabled": False}}
    job, rules = released(tmp_path, "prod", changes)
    check(
        alerts_stage([1] * 9, PHONE | {"kind": "shift"}, job=job),
        ("Down", 3, inf, job),
        rules=[rules],
    )
