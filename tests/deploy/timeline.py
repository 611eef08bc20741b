"""Stories, told minute by minute, as promtool tests."""

import json
import subprocess
from itertools import accumulate

from deploy.generate import CHART
from tests.programs import program

RULES = sorted(CHART.glob("rules/*.yaml"))
JOB = "reviewpulse"

RUNNING, RESTORING, HUNG, FAILING, BLOCKED, IDLE, UNREACHABLE, GONE = "rwhfbiu-"


def series(name, values, instance="a", job=JOB, **labels):
    """A value for each step. None is a scrape without it."""
    if name != "up" and not name.startswith("process_"):
        name = f"reviewpulse_{name}"
    labels |= {"instance": instance, "job": job}
    matchers = ",".join(
        f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in labels.items()
    )
    text = " ".join("stale" if value is None else f"{value:g}" for value in values)
    return [{"series": f"{name}{{{matchers}}}", "values": text}]


def counter(name, increases, **labels):
    return series(name, accumulate(increases), **labels)


def worker(life, stages=("analyse",), **where):
    """`life` has a state for each minute. After UNREACHABLE or GONE comes a new process."""
    away = UNREACHABLE + GONE

    def gauge(name, value, **labels):
        values = (None if state in away else value(state) for state in life)
        return series(name, values, **where, **labels)

    def count(name, moving, step, **labels):
        totals = accumulate(
            life,
            lambda total, state: None if state in away else (total or 0) + step * (state in moving),
            initial=0,
        )
        return series(name, list(totals)[1:], **where, **labels)

    starts, start = [], -86_400
    for minute, state in enumerate(life):
        start = 60 * (minute + 1) if state in away else start
        starts.append(None if state in away else start)
    found = series("up", (None if s == GONE else s != UNREACHABLE for s in life), **where)
    found += series("process_start_time_seconds", starts, **where)
    found += gauge("ready", lambda state: state != RESTORING)
    found += gauge("partitions", lambda _: 1, stage="alerts") if "alerts" in stages else []
    found += count("results_total", RUNNING + FAILING, 100)
    for stage in stages:
        found += gauge("tasks", lambda state: state != RESTORING, stage=stage)
        found += gauge("tasks_waiting", lambda state: state == RESTORING, stage=stage)
        found += gauge("lag_records", lambda state: 5 * (state in RUNNING + BLOCKED), stage=stage)
        found += count("batch_seconds_count", RUNNING + FAILING + BLOCKED + IDLE, 60, stage=stage)
        found += count("task_restarts_total", FAILING, 10, stage=stage)
    return found


def check(folder, inputs, *firing, rules=RULES, step=1, messages=()):
    """At each step, exactly these fire: (name, first minute, last minute[, job]).

    Each message is (minute, name, labels, annotations).
    """
    # The extra millisecond keeps samples off the edge of a range, where versions differ.
    interval = step * 60_000 + 1
    steps = max(len(item["values"].split()) for item in inputs)
    query = 'count by (alertname, job) (ALERTS{alertstate="firing", severity!="none"})'

    def expected(minute):
        return [
            {"labels": f'{{alertname="ReviewPulse{name}"{_job(*job)}}}', "value": 1}
            for name, first, last, *job in firing
            if first <= minute <= last
        ]

    test = {
        "interval": f"{interval}ms",
        "input_series": inputs,
        "promql_expr_test": [
            {"expr": query, "eval_time": f"{n * interval}ms", "exp_samples": expected(n * step)}
            for n in range(steps)
        ],
        "alert_rule_test": [
            {
                "eval_time": f"{minute // step * interval}ms",
                "alertname": f"ReviewPulse{name}",
                "exp_alerts": [
                    {"exp_labels": labels, "exp_annotations": annotations | _help(name)}
                ],
            }
            for minute, name, labels, annotations in messages
        ],
    }
    path = folder / "test.yaml"
    files = [str(file) for file in rules]
    path.write_text(
        json.dumps({"rule_files": files, "evaluation_interval": f"{interval}ms", "tests": [test]})
    )
    command = [program("promtool"), "test", "rules", path]
    done = subprocess.run(command, env={"GOGC": "800"}, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]


def _job(job=JOB):
    return f', job="{job}"' if job else ""


def _help(name):
    return {"runbook": f"docs/runbook.md#reviewpulse{name.lower()}"}
