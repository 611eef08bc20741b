"""The last step of every alert. It sees no reviews, only the alerts of all the engines."""

from collections.abc import Iterable

import msgspec

from reviewpulse.alerts.incidents import Incidents
from reviewpulse.alerts.messages import Handled, Mail
from reviewpulse.alerts.open_alerts import MOST_SHOWN, AlertUpdate
from reviewpulse.alerts.published import PublishedAlert, PublishedAlerts
from reviewpulse.epoch import milliseconds
from reviewpulse.records.alert import Alert, Handling, Kind
from reviewpulse.state.base import Entries, State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import Table


class AlertOverview(msgspec.Struct, array_like=True):
    """Counts of the open alerts, so that /metrics need not read each one."""

    waking: dict[Kind, int] = {}
    """How many are open, should wake someone, and are neither acknowledged nor muted."""
    shown: list[str] = []
    """The ids of the newest of those, incidents first."""
    in_incidents: int = 0


OVERVIEW = Table(AlertKeys.OVERVIEW, AlertOverview)
"""Its one entry has an empty name."""


class AlertPublisher:
    """Joins the engines' alerts into incidents, and gives the records to publish."""

    def __init__(self, state: State, stored: Entries = ()) -> None:
        """`stored` must include all entries of PUBLISHED."""
        self.published = PublishedAlerts(state, stored)
        self._state = state
        self._incidents = Incidents(state, self.published)

    def take(
        self, updates: Iterable[AlertUpdate], handlings: Iterable[Handling], now: int
    ) -> tuple[list[Alert], Mail]:
        """Returns the records, and the handlings that are for engines to apply."""
        for update in updates:
            self._update(update, now)
        mail = [letter for handling in handlings for letter in self._handle(handling, now)]
        for incident in self.published.incidents():
            if (until := incident.alert.muted_until) and milliseconds(until) <= now:
                incident.alert.muted_until = None
                self._incidents.revise(incident)
        self._incidents.publish_revised()
        if records := self.published.flush():
            OVERVIEW.set(self._state, "", self._overview())
        return records, mail

    def _update(self, update: AlertUpdate, now: int) -> None:
        published, alert = self.published, update.alert
        if known := published.open.get(alert.id):
            alert.incident, alert.revision = known.alert.incident, known.alert.revision
            known.update = update
        else:
            alert.incident, alert.revision = None, alert.revision - 1
            known = published.add(PublishedAlert(update))
            if alert.signals and not alert.reason:
                self._incidents.gather(known, now)
        published.emit(known, wake=alert.wake and not alert.incident)
        if alert.incident:
            self._incidents.follow(known)
        elif alert.reason:
            published.remove(known)

    def _handle(self, handling: Handling, now: int) -> Mail:
        """Does nothing if the alert is not open."""
        known = self.published.open.get(handling.alert)
        if known is None:
            return []
        if not known.is_incident:
            return [(known.update.owner, Handled(handling))]
        alert = known.alert
        alert.handling = handling
        self.published.note(known)
        if handling.action in ("resolve", "false"):
            # It ends with the last of them.
            return [
                (one.update.owner, Handled(msgspec.structs.replace(handling, alert=one.alert.id)))
                for one in self.published.members(known)
            ]
        if handling.action == "acknowledge":
            alert.acknowledged = True
        else:
            until = handling.until
            alert.muted_until = until if until and milliseconds(until) > now else None
        self._incidents.revise(known)
        return []

    def _overview(self) -> AlertOverview:
        overview = AlertOverview()
        shifts = (one for one in reversed(self.published.open.values()) if not one.is_incident)
        for known in (*self.published.incidents(), *shifts):
            alert = known.update.alert
            if alert.incident:
                overview.in_incidents += 1
            elif known.update.paging and not (
                alert.follows or alert.acknowledged or alert.muted_until
            ):
                count = overview.waking[alert.kind] = overview.waking.get(alert.kind, 0) + 1
                if count <= MOST_SHOWN:
                    overview.shown.append(alert.id)
        return overview
