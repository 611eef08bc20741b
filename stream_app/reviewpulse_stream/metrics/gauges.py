"""Gauges that are read from committed state, so only the worker that owns a fact shows it.

Their labels come from the input, so each has a cap.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

import msgspec

from reviewpulse.alerts import open_alerts
from reviewpulse.alerts.series import Series
from reviewpulse.alerts.shifts import PRODUCTS
from reviewpulse.alerts.subjects import Subject
from reviewpulse.counting.versions import UNIT, TimePolicy
from reviewpulse.counting.windows import Tallies, add_tallies, state_key, totals_by_subject
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import Alert, Kind
from reviewpulse.records.topic import Topic
from reviewpulse.state.base import CommittedState, State

MAX_CATEGORY_GROUPS = 1000
MAX_PRODUCT_GROUPS = 500
MAX_TOPICS = 500
REST = "(rest)"
_RECENT_VOTES = 30
_SHARES = b"%share "

_MEANINGS = {
    "ready": "1 if /readyz succeeds.",
    "tasks": "Tasks that are restored and in contact with a broker.",
    "tasks_waiting": "Tasks that are starting, restoring, failing or without a broker.",
    "partitions": "The tasks that the whole pipeline needs.",
    "lag_records": "Records that wait for this worker.",
    "newest_review_timestamp_seconds": "The latest event time that this worker has analysed.",
    "votes": "Votes in the last 24 hours of event time.",
    "mean_intensity": "The mean of those votes.",
    "product_votes": "A watched or alerting product's last 30 votes, and those before.",
    "product_negative_share": "The negative share of those votes.",
    "topic_share": "A topic's share of its model's recent reviews.",
    "alert_firing": "1 for each open alert that should wake someone.",
    "alert_observed_rate": "The alert's observed rate.",
    "alert_usual_rate": "The alert's usual rate.",
    "alert_observed_count": "The complaints behind the alert.",
    "alert_products": "The products in an incident.",
    "alerts_open": "Open alerts that should wake someone, shown or not.",
    "alerts_hidden": "Those that reviewpulse_alert_firing has no room for.",
    "alerts_in_incidents": "Open shifts that are part of an incident.",
}


class Gauges:
    """Writes the text format itself: the client library takes five times as long for a series."""

    def __init__(self) -> None:
        self._samples: dict[str, list[str]] = defaultdict(list)

    def set(self, name: str, value: float, labels: str = "") -> None:
        self._samples[name].append(f"reviewpulse_{name}{{{labels}}} {value:.15g}\n")

    def render(self) -> bytes:
        return "".join(
            f"# HELP reviewpulse_{name} {_MEANINGS[name]}\n# TYPE reviewpulse_{name} gauge\n"
            + "".join(samples)
            for name, samples in self._samples.items()
        ).encode()


def labelled(**labels: str) -> str:
    return ",".join(f'{name}="{_escaped(value)}"' for name, value in labels.items())


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


def category_gauges(time_policy: TimePolicy, states: Iterable[CommittedState]) -> bytes:
    """From the windows that reach into the last 24 hours."""
    start = state_key("category", "", time_policy.now - DAY - time_policy.window + 1)
    stop = state_key("category", "", time_policy.now + 2 * DAY)
    totals = totals_by_subject(entry for state in states for entry in state.scan(start, stop))
    rest = totals.pop(REST, {})
    pairs = [(name, *pair) for name, tallies in totals.items() for pair in tallies.items()]
    pairs.sort(key=lambda pair: -sum(pair[2][:3]))
    for _, group, tally in pairs[MAX_CATEGORY_GROUPS:]:
        add_tallies(rest, {group: tally})
    gauges = Gauges()
    for category, group, tally in pairs[:MAX_CATEGORY_GROUPS] + _rest(rest):
        labels = labelled(category=category, group=group)
        for polarity, count in zip(("positive", "neutral", "negative"), tally, strict=False):
            gauges.set("votes", count, f'{labels},polarity="{polarity}"')
        gauges.set("mean_intensity", tally[3] / UNIT / (sum(tally[:3]) or 1), labels)
    return gauges.render()


def _rest(tallies: Tallies) -> list[tuple[str, str, list[int]]]:
    return [(REST, group, tally) for group, tally in tallies.items()]


def alert_gauges(state: CommittedState, watched: Sequence[str]) -> bytes:
    stored = _committed(state, open_alerts.OVERVIEW)
    overview = (
        msgspec.msgpack.decode(stored, type=open_alerts.AlertOverview)
        if stored
        else open_alerts.AlertOverview()
    )
    found = (_committed(state, open_alerts.PREFIX + name.encode()) for name in overview.shown)
    alerts = [open_alerts.decode_open_alert(value).alert for value in found if value]
    gauges = Gauges()
    for alert in alerts:
        name = labelled(id=alert.id)
        about = labelled(
            kind=alert.kind,
            product_id=alert.product_id or "",
            category=alert.category,
            group=alert.group,
            words=" ".join(alert.words),
        )
        gauges.set("alert_firing", 1, f"{name},{about}")
        gauges.set("alert_observed_rate", alert.observed_rate, name)
        gauges.set("alert_usual_rate", alert.usual_rate, name)
        gauges.set("alert_observed_count", alert.observed_count, name)
        gauges.set("alert_products", alert.product_count, name)
    for kind in get_args(Kind):
        count = overview.waking.get(kind, 0)
        gauges.set("alerts_open", count, labelled(kind=kind))
        gauges.set("alerts_hidden", max(0, count - open_alerts.MOST_SHOWN), labelled(kind=kind))
    gauges.set("alerts_in_incidents", overview.in_incidents)
    for (product_id, group), series in _shown_series(state, watched, alerts).items():
        end = len(series.signs)
        start = max(0, end - _RECENT_VOTES)
        recent = series.signs.count(1, start), end - start
        usual = (series.base_negative, series.base_total) if series.alert else series.counts(start)
        for period, (negative, total) in (("recent", recent), ("usual", usual)):
            labels = labelled(product_id=product_id, group=group, period=period)
            gauges.set("product_votes", total, labels)
            if total:
                gauges.set("product_negative_share", negative / total, labels)
    return gauges.render()


def _shown_series(
    state: CommittedState, watched: Sequence[str], alerts: list[Alert]
) -> dict[tuple[str, str], Series]:
    """The groups that alerts are about, and then the watched products' busiest ones."""
    alerting = {(alert.product_id, alert.group) for alert in alerts}
    ranked = []
    for name in {*watched, *(name for name, _ in alerting if name)}:
        if stored := _committed(state, PRODUCTS + name.encode()):
            groups = msgspec.msgpack.decode(stored, type=Subject).all_series().items()
            busiest = sorted(groups, key=lambda item: -item[1].base_total - item[1].total)
            for rank, (group, series) in enumerate(busiest):
                if (name, group) in alerting or name in watched:
                    ranked.append((0 if (name, group) in alerting else rank, name, group, series))
    kept = heapq.nsmallest(MAX_PRODUCT_GROUPS, ranked, key=lambda row: row[:3])
    return {(name, group): series for _, name, group, series in kept}


def keep_topic_shares(state: State, topics: Iterable[tuple[str, Topic | None]]) -> None:
    """Put what `topic_gauges` shows in the learner's state, so that it moves with the learner."""
    for key, topic in topics:
        if topic:
            state[_SHARES + key.encode()] = msgspec.msgpack.encode(
                (topic.share, _topic_labels(topic))
            )
        else:
            del state[_SHARES + key.encode()]


def _topic_labels(topic: Topic) -> Mapping[str, str]:
    labels = {"language": topic.language, "category": topic.category, "topic": str(topic.id)}
    return labels | {"name": topic.name, "polarity": topic.polarity}


def topic_gauges(state: CommittedState) -> bytes:
    rows = (msgspec.msgpack.decode(value) for _, value in state.scan(_SHARES, _SHARES + b"\xff"))
    gauges = Gauges()
    for share, labels in heapq.nlargest(MAX_TOPICS, rows, key=lambda row: row[0]):
        gauges.set("topic_share", share, labelled(**labels))
    return gauges.render()


def _committed(state: CommittedState, key: bytes) -> bytes | None:
    """`get` would also see the writes of a batch that may yet fail."""
    return next((value for _, value in state.scan(key, key + b"\0")), None)
