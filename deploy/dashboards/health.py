"""The dashboard of the pipeline's health."""

from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from deploy.dashboards.parts import SHARE, Column, board, graph, number, rate, rows, series


def _sum(title: str, label: str, query: str, unit: str = "short") -> Any:
    return graph(title, {"{{" + label + "}}": f"sum by ({label}) ({query})"}, unit, span=8)


def _in_hour(name: str, *matchers: str) -> str:
    """Rare events are easier to read as a count than as a rate."""
    return f"increase({series(name, *matchers)}[1h])"


def _slowest(title: str, histogram: str) -> Any:
    query = f"histogram_quantile(0.99, sum by (stage, le) ({rate(histogram + '_bucket')}))"
    return graph(title, {"{{stage}}": query}, "s", span=8)


def _drift(signal: str, among: str) -> str:
    part, whole = (_in_hour("drift_reviews_total", f'signal="{name}"') for name in (signal, among))
    return f"sum({part}) / (sum({whole}) > 0)"


def build() -> Dashboard:
    waiting = series("lag_records", 'stage="analyse"')
    age = f"time() - max(max_over_time({series('newest_review_timestamp_seconds')}[1d]))"
    throughput = {
        "results": f"sum({rate('results_total')})",
        "aggregates": f"sum({rate('aggregates_total')})",
    }
    unusual = {
        "{{flag}}": f"sum by (flag) ({_in_hour('flagged_results_total')})",
        "too late to alert": f"sum({_in_hour('late_reviews_total')})",
    }
    drift = {
        "no mention": _drift("no_mention", "scored"),
        "unknown aspect": _drift("unknown_aspect", "scored"),
        "rating disagrees": _drift("rating_disagrees", "rated"),
    }
    bundles = [Column("Workers", f"count by (version) ({series('model')} == 1)")]
    loading = {
        "workers behind": f"sum({series('model_behind')})",
        "failed loads, last hour": f"sum({_in_hour('model_load_failures_total')})",
    }
    attempts = _in_hour("notifications_total")
    messages = {"{{receiver}}: {{outcome}}": f"sum by (receiver, outcome) ({attempts})"}
    oldest = series("notify_waiting_since_timestamp_seconds")
    refused = _in_hour("dead_letters_total")
    return (
        board("ReviewPulse: pipeline health", "reviewpulse-health", "now-6h")
        .with_panel(number("Workers ready", f"sum({series('ready')})"))
        .with_panel(number("Tasks waiting", f"sum({series('tasks_waiting')})", red_from=1))
        .with_panel(number("Reviews a second", throughput["results"]))
        .with_panel(number("Reviews waiting", f"sum({waiting})"))
        .with_panel(number("Age of the newest review", age, "s", red_from=7200))
        .with_panel(number("Refused, last hour", f"round(sum({refused}))", red_from=10))
        .with_row(Row("Flow"))
        .with_panel(graph("Published a second", throughput, span=8))
        .with_panel(_sum("Lag, in offsets", "stage", series("lag_records")))
        .with_panel(_slowest("Latency, 99th percentile", "latency_seconds"))
        .with_panel(_sum("Dead letters, last hour", "cause", refused))
        .with_panel(graph("Flagged and late, last hour", unusual, span=8))
        .with_panel(_sum("Reviews a second to the learner", "outcome", rate("topic_reviews_total")))
        .with_row(Row("Workers"))
        .with_panel(_sum("Tasks running", "instance", series("tasks")))
        .with_panel(_sum("Tasks waiting", "stage", series("tasks_waiting")))
        .with_panel(_sum("Task failures, last hour", "stage", _in_hour("task_restarts_total")))
        .with_panel(_sum("Cores used", "instance", rate("process_cpu_seconds_total")))
        .with_panel(_sum("Memory", "instance", series("process_resident_memory_bytes"), "bytes"))
        .with_panel(_slowest("Time to compute a batch, 99th percentile", "batch_seconds"))
        .with_row(Row("Notifications"))
        .with_panel(graph("Messages, last hour", messages, span=8))
        .with_panel(_sum("Alerts waiting", "receiver", series("notify_waiting")))
        .with_panel(_sum("Longest wait", "receiver", f"time() - {oldest}", "s"))
        .with_row(Row("Model"))
        .with_panel(rows("Bundles in use", ["version"], bundles, span=8))
        .with_panel(graph("Loading the active bundle", loading, span=8))
        .with_panel(graph("Drift, last hour", drift, SHARE, span=8))
    )
