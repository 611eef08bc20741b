"""Gauges that are read from committed state, so only the worker that owns a fact shows it.

Their labels come from the input, so each has a cap.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, get_args

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from reviewpulse.alerts.history import Sample, newest
from reviewpulse.alerts.open_alerts import ALERTING, MOST_SHOWN
from reviewpulse.alerts.published import PUBLISHED
from reviewpulse.alerts.publisher import OVERVIEW, AlertOverview
from reviewpulse.alerts.subjects import PRODUCTS
from reviewpulse.counting.tallies import ReviewTally, add_tallies
from reviewpulse.counting.versions import UNIT, TimePolicy
from reviewpulse.counting.windows import category_counts, category_totals
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import ALL_CATEGORIES, Kind
from reviewpulse.records.topic import Topic
from reviewpulse.state.base import CommittedState, State
from reviewpulse.state.keys import LearnerKeys
from reviewpulse.state.tables import Table
from reviewpulse_stream.notify.queue import RECEIVERS

MAX_CATEGORY_GROUPS = 1000
MAX_CATEGORIES = 200
MAX_CATEGORY_PROBLEMS = 1000
MAX_PROBLEMS = 100
MAX_PRODUCT_GROUPS = 500
MAX_TOPICS = 500
REST = "(rest)"
_RECENT_VOTES = 30
_LONGEST_LABEL = 100

_MEANINGS = {
    "ready": "1 if /readyz succeeds.",
    "tasks": "Tasks that are restored and in contact with a broker.",
    "tasks_waiting": "Tasks that are starting, restoring, failing or without a broker.",
    "partitions": "The tasks that the whole pipeline needs.",
    "lag_records": "Records that wait for this worker.",
    "backlog_reviews_per_second": "How fast this worker analyses, while it is behind.",
    "backlog_seconds_left": "How long it needs to catch up. Infinite if more arrive than that.",
    "newest_review_timestamp_seconds": "The latest event time that this worker has analysed.",
    "votes": "Votes in the last 24 hours of event time.",
    "mean_intensity": "The mean of those votes.",
    "reviews": "Reviews in the last 24 hours of event time.",
    "rated_reviews": "Those that have a rating.",
    "rating_total": "The sum of their ratings.",
    "problem_reviews": "Those that complain of a problem.",
    "product_votes": "A watched or alerting product's last 30 votes, and those before.",
    "product_negative_share": "The negative share of those votes.",
    "topic_share": "A topic's share of its model's recent reviews.",
    "alert_firing": "1 for each open alert that should wake someone, and is not handled.",
    "alert_observed_rate": "The alert's observed rate.",
    "alert_usual_rate": "The alert's usual rate.",
    "alert_observed_count": "The complaints behind the alert.",
    "alert_products": "The products in an incident.",
    "alerts_open": "Open alerts that should wake someone, shown or not.",
    "alerts_hidden": "Those that reviewpulse_alert_firing has no room for.",
    "notify_waiting": "Alerts that a receiver has yet to be sent.",
    "notify_waiting_since_timestamp_seconds": "When the oldest of them fired.",
    "alerts_in_incidents": "Open shifts that are part of an incident.",
}


class Gauges(Collector):
    """The gauges of one scrape. Each name must be in `_MEANINGS`."""

    def __init__(self) -> None:
        self._families: dict[str, GaugeMetricFamily] = {}

    def set(self, name: str, value: float, /, **labels: str) -> None:
        if name not in self._families:
            self._families[name] = GaugeMetricFamily(f"reviewpulse_{name}", _MEANINGS[name])
        family = self._families[name]
        family.add_sample(family.name, labels, value)

    def collect(self) -> Iterable[GaugeMetricFamily]:
        return self._families.values()

    def render(self) -> bytes:
        return generate_latest(self)


class _TopicShare(NamedTuple):
    """A topic's share of its model's recent reviews, and the labels that it is shown with."""

    share: float
    labels: dict[str, str]


_TOPIC_SHARES = Table(LearnerKeys.TOPIC_SHARE, _TopicShare)


def category_gauges(time_policy: TimePolicy, states: Sequence[CommittedState]) -> bytes:
    """From the windows that reach into the last 24 hours."""
    span = time_policy.now - DAY - time_policy.window + 1, time_policy.now + 2 * DAY
    totals = category_totals(states, *span)
    rest = totals.pop(REST, {})
    tallies = {(name, group): totals[name][group] for name in totals for group in totals[name]}
    busiest = sorted(tallies, key=lambda pair: -tallies[pair].votes)
    for category, group in busiest[MAX_CATEGORY_GROUPS:]:
        add_tallies(rest, {group: tallies.pop((category, group))})
    tallies |= {(REST, group): tally for group, tally in rest.items()}
    gauges = Gauges()
    for (category, group), tally in tallies.items():
        labels = {"category": category, "group": group}
        gauges.set("votes", tally.positive, **labels, polarity="positive")
        gauges.set("votes", tally.neutral, **labels, polarity="neutral")
        gauges.set("votes", tally.negative, **labels, polarity="negative")
        gauges.set("mean_intensity", tally.intensity / UNIT / (tally.votes or 1), **labels)
    _set_review_gauges(gauges, category_counts(states, *span))
    return gauges.render()


def _set_review_gauges(gauges: Gauges, counts: dict[str, ReviewTally]) -> None:
    """Small categories are summed as the rest, so a sum over categories stays right."""
    rest = counts.pop(REST, ReviewTally())
    for category in sorted(counts, key=lambda name: -counts[name].reviews)[MAX_CATEGORIES:]:
        rest.add(counts.pop(category))
    if rest.reviews:
        counts[REST] = rest
    pairs = Counter[tuple[str, str]]()
    for category, tally in counts.items():
        gauges.set("reviews", tally.reviews, category=category)
        gauges.set("rated_reviews", tally.rated, category=category)
        gauges.set("rating_total", tally.rating_sum / UNIT, category=category)
        pairs.update({(category, problem): count for problem, count in tally.problems.items()})
    shown = Counter(dict(pairs.most_common(MAX_CATEGORY_PROBLEMS)))
    others = Counter[str]()
    for (_, problem), count in (pairs - shown).items():
        others[problem] += count
    shown.update({(REST, problem): count for problem, count in others.most_common(MAX_PROBLEMS)})
    for (category, problem), count in shown.items():
        gauges.set("problem_reviews", count, category=category, problem=problem)


def alert_gauges(state: CommittedState) -> bytes:
    overview = OVERVIEW.committed(state, "") or AlertOverview()
    found = (PUBLISHED.committed(state, name) for name in overview.shown)
    alerts = [known.alert for known in found if known]
    gauges = Gauges()
    for alert in alerts:
        gauges.set(
            "alert_firing",
            1,
            id=alert.id,
            kind=alert.kind,
            severity=alert.severity,
            product_id=alert.product_id or "",
            product_name=(alert.product_name or "")[:_LONGEST_LABEL],
            # A label that changed would page again, and an incident may spread to any category.
            category=ALL_CATEGORIES if alert.product_count else alert.category,
            group=alert.group,
            problem=alert.problem or "",
            segment=", ".join(f"{name}={value}" for name, value in alert.segment.items()),
            words=" ".join(alert.words[:1] * (alert.kind == "emerging")),
        )
        gauges.set("alert_observed_rate", alert.observed_rate, id=alert.id)
        gauges.set("alert_usual_rate", alert.usual_rate, id=alert.id)
        gauges.set("alert_observed_count", alert.observed_count, id=alert.id)
        gauges.set("alert_products", alert.product_count, id=alert.id)
    for kind in get_args(Kind):
        count = overview.waking.get(kind, 0)
        gauges.set("alerts_open", count, kind=kind)
        gauges.set("alerts_hidden", max(0, count - MOST_SHOWN), kind=kind)
    gauges.set("alerts_in_incidents", overview.in_incidents)
    return gauges.render()


def product_gauges(states: Sequence[CommittedState], watched: Sequence[str]) -> bytes:
    gauges = Gauges()
    for (product_id, group), votes in _shown_votes(states, watched).items():
        start = min(islice(newest(votes.among), _RECENT_VOTES), default=0)
        periods = {"recent": votes.since(start), "usual": votes.before(start)}
        for period, (negative, total) in periods.items():
            labels = {"product_id": product_id, "group": group, "period": period}
            gauges.set("product_votes", total, **labels)
            if total:
                gauges.set("product_negative_share", negative / total, **labels)
    return gauges.render()


def _shown_votes(
    states: Sequence[CommittedState], watched: Sequence[str]
) -> dict[tuple[str, str], Sample]:
    """The groups that alerts are about, and then the watched products' busiest ones."""
    samples: dict[tuple[str, str], Sample] = {}
    ranked = []
    for state in states:
        alerting = set(ALERTING.committed(state, "") or ())
        for name in {*watched, *(name for name, _ in alerting)}:
            if not (product := PRODUCTS.committed(state, name)):
                continue
            groups = product.history.votes()
            busiest = sorted(groups, key=lambda group: -groups[group].among.bit_count())
            for rank, group in enumerate(busiest):
                if (name, group) in alerting or name in watched:
                    ranked.append((0 if (name, group) in alerting else rank, name, group))
                    samples[name, group] = groups[group]
    kept = heapq.nsmallest(MAX_PRODUCT_GROUPS, ranked)
    return {(name, group): samples[name, group] for _, name, group in kept}


def notify_gauges(state: CommittedState) -> bytes:
    gauges = Gauges()
    for receiver in RECEIVERS.values(RECEIVERS.scan(state)):
        gauges.set("notify_waiting", receiver.waiting, receiver=receiver.name)
        if receiver.waiting:
            since = receiver.waiting_since / 1000
            gauges.set("notify_waiting_since_timestamp_seconds", since, receiver=receiver.name)
    return gauges.render()


def keep_topic_shares(state: State, topics: Iterable[tuple[str, Topic | None]]) -> None:
    """Put what `topic_gauges` shows in the learner's state, so that it moves with the learner."""
    for key, topic in topics:
        if topic:
            labels = {
                "language": topic.language,
                "category": topic.category,
                "topic": str(topic.id),
                "name": topic.name,
                "polarity": topic.polarity,
            }
            _TOPIC_SHARES.set(state, key, _TopicShare(topic.share, labels))
        else:
            _TOPIC_SHARES.delete(state, key)


def topic_gauges(state: CommittedState) -> bytes:
    topics, gauges = _TOPIC_SHARES.values(_TOPIC_SHARES.scan(state)), Gauges()
    for topic in heapq.nlargest(MAX_TOPICS, topics, key=lambda topic: topic.share):
        gauges.set("topic_share", topic.share, **topic.labels)
    return gauges.render()
