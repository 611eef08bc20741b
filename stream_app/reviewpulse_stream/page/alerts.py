"""The last record of each alert, with the shifts of an incident folded into it."""

import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from reviewpulse.epoch import milliseconds
from reviewpulse.records.alert import ALL_CATEGORIES, Affected, Alert, Measure, Signal
from reviewpulse.reporting.selection import DANGEROUS, Selection
from reviewpulse_stream.page.follower import Reply, decoded

_RESOLVED = 5
_LISTED_PRODUCTS = 100
_KINDS = "safety", "shift", "emerging"
_ENDED = "recovered", "lasted", "superseded"
"""An alert that resolved for these reasons counts no review after its last record."""
_TIDY_SECONDS = 3600


class AlertTable:
    """The alerts as the page and the terminal list them."""

    def __init__(self, keep_days: float = float("inf")) -> None:
        """A resolved alert is forgotten after `keep_days`."""
        self._keep_seconds = keep_days * 86_400
        self._alerts: dict[str, Alert] = {}
        self._folded: dict[str, Alert] | None = None
        self._tidied_at = time.time()

    def take(self, records: list[ConsumerRecord]) -> None:
        self.update(alert for record in records for alert in decoded(record.value, Alert))
        if (now := time.time()) - self._tidied_at > _TIDY_SECONDS:
            self._tidied_at, self._folded = now, None
            self._alerts = {
                name: alert
                for name, alert in self._alerts.items()
                if alert.state == "firing" or now - alert.timestamp.timestamp() < self._keep_seconds
            }

    def update(self, events: Iterable[Alert]) -> None:
        for event in events:
            self._alerts[event.id], self._folded = event, None

    def find(self, alert_id: str) -> Alert | None:
        return self._all().get(alert_id)

    def successor(self, alert_id: str) -> str | None:
        """The alert that has taken this one's place."""
        return next((one.id for one in self._alerts.values() if alert_id in one.absorbed), None)

    def listed(self) -> list[Alert]:
        """All but the shifts of incidents: open ones first, and then the most urgent."""
        everything = self._all()

        def is_folded(alert: Alert) -> bool:
            # An open alert is never put under a resolved one.
            incident = everything.get(alert.incident or "")
            return incident is not None and (incident.state, alert.state) != ("resolved", "firing")

        return [alert for alert in everything.values() if not is_folded(alert)]

    def overview(
        self,
        products: tuple[str, ...],
        category: str | None,
        kind: str | None,
        limit: int,
        offset: int = 0,
    ) -> Reply:
        """Of these products or this category, or of all."""
        alerts = (
            [a for a in self._all().values() if a.product_id in products]
            if products
            else self.listed()
        )
        alerts = [a for a in alerts if category is None or a.category in (category, ALL_CATEGORIES)]
        kinds = Counter(alert.kind for alert in alerts if alert.state == "firing")
        chosen = [a for a in alerts if kind in (None, a.kind) and a.reason != "superseded"]
        resolved = [alert for alert in chosen if alert.state == "resolved"]
        return {
            "open": kinds.total(),
            "kinds": kinds,
            "alerts": [alert for alert in chosen if alert.state == "firing"][offset:][:limit],
            "resolved": sorted(resolved, key=lambda a: a.timestamp, reverse=True)[:_RESOLVED],
        }

    def _all(self) -> dict[str, Alert]:
        """In order of urgency. Records of 0.2.0 name an incident's members from one side only."""
        if self._folded is None:
            alerts = dict(self._alerts)
            for incident in [alert for alert in alerts.values() if alert.product_count]:
                for shift in filter(None, map(alerts.get, incident.absorbed)):
                    if shift.incident is None and shift.product_id:
                        alerts[shift.id] = replace(shift, incident=incident.id)
            members: dict[str, list[Affected]] = {}
            for one in alerts.values():
                if one.incident in alerts and one.product_id:
                    member = Affected(one.product_id, one.timestamp, one.product_name)
                    members.setdefault(one.incident, []).append(member)
            for name, joined in members.items():
                incident = alerts[name]
                own = {p.product_id: p for p in [*joined, *incident.products]}
                alerts[name] = replace(
                    incident,
                    products=sorted(own.values(), key=lambda p: p.timestamp)[:_LISTED_PRODUCTS],
                    product_count=max(incident.product_count, len(own)),
                )
            self._folded = {one.id: one for one in sorted(alerts.values(), key=_urgency)}
        return self._folded


def _urgency(alert: Alert) -> tuple[bool, bool, bool, int, bool, float]:
    """What nobody has dealt with, dangers, incidents; and of equals, the one with the last news."""
    is_muted = alert.muted_until is not None and alert.muted_until > datetime.now(UTC)
    is_danger = alert.kind == "safety" and alert.danger != "ailment"
    newest = max([alert.timestamp, *(quote.timestamp for quote in alert.quotes)])
    return (
        alert.state != "firing",
        alert.acknowledged or is_muted,
        not is_danger,
        _KINDS.index(alert.kind),
        not is_danger and not alert.product_count and alert.severity != "critical",
        -newest.timestamp(),
    )


def evidence(alert: Alert) -> tuple[Selection, Selection]:
    """The reviews that an alert is about since its start, and those of them that it counts."""
    products = tuple(member.product_id for member in alert.products)
    if alert.product_id:
        products = (alert.product_id,)
    elif len(products) < alert.product_count:
        products = ()
    elif alert.kind == "safety" and not products:
        products = ("",)
    signal = alert.signals[0] if alert.signals else None
    whole = Selection(
        products=products,
        category=None if any(products) or alert.category == ALL_CATEGORIES else alert.category,
        attributes=tuple(signal.segment.items()) if signal else (),
        since=milliseconds((signal or alert).since.replace(microsecond=0)),
        until=milliseconds(alert.timestamp) + 1 if alert.reason in _ENDED else None,
    )
    if alert.kind == "safety":
        severities = ("ailment",) if alert.danger == "ailment" else DANGEROUS
        return whole, whole.narrowed(danger=severities)
    if signal is None:  # Release 0.2.0 wrote it.
        measure: Measure = "phrase" if alert.words else "group"
        name = alert.words[0] if alert.words else ""
        signal = Signal(measure=measure, group=alert.group, name=name, since=alert.since)
    if signal.most_stars:
        return whole, whole.narrowed(most_stars=signal.most_stars)
    counted: dict[Measure, dict[str, object]] = {
        "ailment": {"danger": ("ailment",)},
        "flood": {"sentiment": "negative"},
        "problem": {"problem": signal.problem},
        "phrase": {"search": f'"{signal.name}"', "complaining": True},
    }
    of_group = {"group": signal.group, "vote": "negative"}
    return whole, whole.narrowed(**counted.get(signal.measure, of_group))
