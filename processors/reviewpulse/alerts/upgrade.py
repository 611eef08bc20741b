"""Reads what release 0.2.0 stored: its alerts task's entries, with their votes and alerts."""

from collections.abc import Iterator

import msgspec

from reviewpulse.alerts.complaints import CATEGORY_COMPLAINTS, COMPLAINTS
from reviewpulse.alerts.figures import figures_of
from reviewpulse.alerts.open_alerts import (
    CATEGORY,
    OPEN_ALERTS,
    PRODUCT,
    SAFETY,
    WORDS,
    OpenAlert,
    OpenSignal,
    update_of,
)
from reviewpulse.alerts.published import PublishedAlert, PublishedAlerts
from reviewpulse.alerts.review_keys import second_of
from reviewpulse.alerts.traits import COMPLAINS, GROUP, READ, VOTES, WORD
from reviewpulse.epoch import milliseconds
from reviewpulse.records.alert import Signal
from reviewpulse.state.base import Entries, State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import encode

_WORDS_BEFORE_OWNER = {
    AlertKeys.PRODUCT: 0,
    AlertKeys.CATEGORY: 1,
    AlertKeys.WORD_SCOPE: 1,
    AlertKeys.WORD_PAGE: 2,
}
"""In the names of these entries."""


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


def moved_entries(
    state: State, entries: Entries, published: PublishedAlerts
) -> Iterator[tuple[str, bytes, bytes]]:
    """Takes those that engines now keep out of the state. Gives each with its owner's name."""
    for key, value in entries:
        prefix, name = key[:1], key[1:]
        if prefix == AlertKeys.OPEN_ALERT:
            open_alert = _upgraded(OPEN_ALERTS.decode(value))
            known = published.add(_as_published(open_alert))
            if not known.is_incident:
                yield known.update.owner, key, encode(open_alert)
        elif prefix == AlertKeys.COMPLAINT:
            complaint = COMPLAINTS.decode(value)
            product_id, category = complaint.product_id, complaint.category
            yield category if product_id is None else product_id, key, value
            yield category, CATEGORY_COMPLAINTS.key(name), value
        elif prefix in _WORDS_BEFORE_OWNER:
            yield name.decode().split(" ", _WORDS_BEFORE_OWNER[prefix])[-1], key, value
        elif prefix != AlertKeys.POOLS and key != AlertKeys.ALERT_SERIAL:
            continue
        del state[key]


def _upgraded(open_alert: OpenAlert) -> OpenAlert:
    """Gives a released alert the subject and the signal with which it goes on."""
    alert = open_alert.alert
    alert.event, alert.at_firing = alert.id, figures_of(alert, alert.timestamp)
    open_alert.woke = not alert.follows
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
    if alert.product_id is not None:
        open_alert.products = {alert.product_id: None}
    if open_alert.members:
        alert.severity = "critical"
    elif is_word:
        open_alert.subject = WORDS + alert.category
    elif alert.product_id is None:
        open_alert.subject = CATEGORY + alert.category
    else:
        open_alert.subject = PRODUCT + alert.product_id
    return open_alert


def _as_published(open_alert: OpenAlert) -> PublishedAlert:
    """What the publisher knows of an upgraded alert."""
    update = update_of(open_alert)
    alert = update.alert
    counted = (alert.observed_count, alert.observed_total) if alert.incident else None
    woke = open_alert.woke and not alert.incident
    return PublishedAlert(update, woke, counted, is_incident=bool(open_alert.members))
