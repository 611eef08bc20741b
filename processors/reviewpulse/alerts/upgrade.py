"""Reads what release 0.2.0 stored: each group's votes, and the alerts that it left open."""

import msgspec

from reviewpulse.alerts.open_alerts import (
    CATEGORY,
    INCIDENT,
    PRODUCT,
    SAFETY,
    WORDS,
    OpenAlert,
    OpenSignal,
    figures_of,
)
from reviewpulse.alerts.review_keys import second_of
from reviewpulse.alerts.traits import COMPLAINS, GROUP, READ, VOTES, WORD
from reviewpulse.epoch import milliseconds
from reviewpulse.records.alert import Signal


class ReleasedSeries(msgspec.Struct, array_like=True):
    """The first fields of one product's votes on one group."""

    review_keys: bytes
    signs: bytes
    blocks: msgspec.Raw
    negative: int
    total: int
    base_negative: int
    base_total: int


def released_counts(packed: dict[str, msgspec.Raw], reviews: int) -> dict[str, float]:
    """The reviews with each trait."""
    counts: dict[str, float] = {}
    for group, raw in packed.items():
        series = msgspec.msgpack.decode(raw, type=ReleasedSeries)
        counts[GROUP + group] = series.negative + series.base_negative
        counts[VOTES + group] = series.total + series.base_total
    counts[READ] = max(reviews, *counts.values())
    counts[COMPLAINS] = min(counts[READ], sum(counts[GROUP + group] for group in packed))
    return counts


def upgraded(open_alert: OpenAlert) -> OpenAlert:
    """Gives a released alert the subject and the signal with which it goes on."""
    alert = open_alert.alert
    if alert.event:
        return open_alert
    alert.event, alert.at_firing = alert.id, figures_of(alert, alert.timestamp)
    alert.summary, open_alert.tested = "", False
    open_alert.woke = not (alert.incident or alert.follows)
    if alert.kind == "safety":
        alert.severity, alert.danger = "critical", "hazard"
        rest = open_alert.subject if alert.product_id is None else PRODUCT + alert.product_id
        open_alert.subject = SAFETY + rest
        return open_alert
    is_word = alert.kind == "emerging"
    name = alert.words[0] if is_word else alert.group
    shown = Signal(
        measure="phrase" if is_word else "votes",
        group=alert.group,
        name=name,
        name_zh=name,
        since=alert.since,
        count=alert.observed_count,
        total=alert.observed_total,
        usual_rate=alert.usual_rate,
        usual_count=alert.usual_count,
        usual_total=alert.usual_total,
    )
    start = second_of(milliseconds(alert.since))
    open_alert.signals = [OpenSignal((WORD if is_word else VOTES) + name, "", "", shown, start)]
    if alert.incident:
        open_alert.in_incident = shown.count, shown.total
    if is_word:
        open_alert.subject = WORDS + alert.category
    elif open_alert.members:
        open_alert.subject, alert.severity = INCIDENT + alert.group, "critical"
    elif alert.product_id is None:
        open_alert.subject = CATEGORY + alert.category
    else:
        open_alert.subject = PRODUCT + alert.product_id
    return open_alert
