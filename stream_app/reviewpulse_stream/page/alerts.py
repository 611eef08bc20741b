"""The last event of each alert, with the shifts of an incident folded into it.

An alert fires once and is not published again as it grows. So an incident names the shifts
that fired before it, and a shift that joined later names the incident.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.records.alert import Affected, Alert
from reviewpulse_stream.page.database import Database
from reviewpulse_stream.page.tables import Period, Reply, as_json, decoded

_RESOLVED = 5
_LISTED_PRODUCTS = 100

# The incident that the alert `a` is shown under. An open alert is never put under a resolved one.
_INCIDENT = """coalesce(
    (SELECT i.id FROM alerts i WHERE i.id = a.named AND i.firing >= a.firing),
    (SELECT i.id FROM absorbed b CROSS JOIN alerts i ON i.id = b.incident
    WHERE b.id = a.id AND i.firing >= a.firing))"""
_WORST_FIRST = "kind = 'safety' DESC, kind = 'shift' DESC, product IS NULL DESC, time DESC"

_decode = msgspec.json.Decoder(Alert).decode


class AlertTable:
    """The alerts as the page and the terminal list them."""

    def __init__(self, period: Period, database: Database) -> None:
        self._period = period
        self._database = database
        for statement in (
            "CREATE TABLE alerts (id PRIMARY KEY, firing, kind, named, product, time, body)",
            "CREATE INDEX newest ON alerts (firing, time, kind, named, product, id)",
            "CREATE TABLE absorbed (id PRIMARY KEY, incident)",
            "CREATE TABLE members (incident, product, time, UNIQUE (incident, product))",
        ):
            database.run(statement)

    def take(self, records: list[ConsumerRecord]) -> None:
        self.update(decoded(records, Alert))

    def update(self, events: Iterable[Alert]) -> None:
        alerts, absorbed, members = [], list[tuple[str, str]](), list[tuple[object, ...]]()
        for one in events:
            facts = one.product_id, one.timestamp.timestamp()
            firing = one.state == "firing"
            alerts.append((one.id, firing, one.kind, one.incident, *facts, as_json(one)))
            absorbed += [(shift, one.id) for shift in one.absorbed]
            members += [(one.id, p.product_id, p.timestamp.timestamp()) for p in one.products]
            if one.incident and one.product_id:
                members.append((one.incident, *facts))
        self._database.write("REPLACE INTO alerts {rows}", alerts)
        self._database.write("REPLACE INTO absorbed {rows}", absorbed)
        self._database.write("INSERT OR IGNORE INTO members {rows}", members)

    def tidy(self) -> float:
        self._database.run("DELETE FROM alerts WHERE firing = 0 AND time < ?", self._period.start())
        for table in ("absorbed", "members"):
            self._database.run(f"DELETE FROM {table} WHERE incident NOT IN (SELECT id FROM alerts)")
        return 0

    def overview(self, product: str | None, kind: str | None, limit: int) -> Reply:
        """Of one product, or of all."""
        about = f"{_INCIDENT} IS NULL" if product is None else "product = :product"
        counts = dict(
            self._database.read(
                2,
                f"SELECT kind, count(*) FROM alerts a WHERE firing = 1 AND {about} GROUP BY kind",
                product=product,
            )
        )
        chosen = f"{about} AND kind = coalesce(:kind, kind)"
        firing = f"{chosen} AND firing = 1 ORDER BY {_WORST_FIRST} LIMIT {limit}"
        resolved = f"{chosen} AND firing = 0 ORDER BY time DESC LIMIT {_RESOLVED}"
        return {
            "open": sum(counts.values()),
            "kinds": counts,
            "alerts": self._read(firing, product=product, kind=kind),
            "resolved": self._read(resolved, product=product, kind=kind),
        }

    def listed(self) -> list[Alert]:
        """All but the shifts of incidents: open ones first, and then the worst."""
        return self._read(f"{_INCIDENT} IS NULL ORDER BY firing DESC, {_WORST_FIRST}")

    def find(self, alert_id: str) -> Reply:
        if not (found := self._read("id = :id", id=alert_id)):
            return {"alert": None}
        members = "SELECT product, time FROM members WHERE incident = :id ORDER BY time"
        listed = self._database.read(2, f"{members} LIMIT {_LISTED_PRODUCTS}", id=alert_id)
        found[0].products = [Affected(p, datetime.fromtimestamp(time, UTC)) for p, time in listed]
        return {"alert": found[0]}

    def _read(self, condition: str, **values: object) -> list[Alert]:
        size = "(SELECT count(*) FROM members WHERE incident = a.id)"
        query = f"SELECT body, {_INCIDENT}, {size} FROM alerts a WHERE {condition}"
        alerts = []
        for body, incident, products in self._database.read(3, query, **values):
            alerts.append(alert := _decode(body))
            alert.incident = alert.incident or incident
            alert.product_count = max(alert.product_count, products)
        return alerts
