"""The open alerts of all the engines, as the publisher last heard of them, and its incidents."""

from collections import defaultdict
from copy import copy
from operator import attrgetter

import msgspec

from reviewpulse.alerts.open_alerts import AlertUpdate
from reviewpulse.records.alert import Alert
from reviewpulse.state.base import Entries, State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import Table


class PublishedAlert(msgspec.Struct, array_like=True, eq=False):
    """An alert's last update, and what only the publisher knows of it."""

    update: AlertUpdate
    woke: bool = False
    counted: tuple[int, int] | None = None
    """For a shift, the counts that it has added to its incident's."""
    is_incident: bool = False
    of_categories: bool = False
    """For an incident: it counts the shifts of categories, and not those of products."""

    @property
    def alert(self) -> Alert:
        return self.update.alert

    @property
    def age(self) -> tuple[int, str]:
        """Sorts the oldest first."""
        return self.update.opened, self.alert.id


PUBLISHED = Table(AlertKeys.PUBLISHED, PublishedAlert)

_age = attrgetter("age")


class PublishedAlerts:
    """Keeps them in the state and by group, and collects the records of a batch."""

    def __init__(self, state: State, stored: Entries) -> None:
        self.open: dict[str, PublishedAlert] = {}
        self._state = state
        self._sets: dict[tuple[str | None, str | None], set[PublishedAlert]] = defaultdict(set)
        """The shifts of each incident, and the other shifts of each group."""
        self._incidents: set[PublishedAlert] = set()
        self._changed: set[PublishedAlert] = set()
        self._records: list[Alert] = []
        for known in sorted(PUBLISHED.values(stored), key=_age):
            self.add(known)
        self._changed.clear()

    def incidents(self) -> list[PublishedAlert]:
        """The newest first."""
        return sorted(self._incidents, key=_age, reverse=True)

    def shifts(self, group: str) -> list[PublishedAlert]:
        """Those of a group that are in no incident, the oldest first."""
        return sorted(self._sets[None, group], key=_age)

    def members(self, incident: PublishedAlert) -> list[PublishedAlert]:
        """The oldest first."""
        return sorted(self._sets[incident.alert.id, None], key=_age)

    def has_members(self, incident: PublishedAlert) -> bool:
        return bool(self._sets[incident.alert.id, None])

    def add(self, known: PublishedAlert) -> PublishedAlert:
        self.open[known.alert.id] = known
        if known.alert.signals:
            self._set_of(known).add(known)
        self.note(known)
        return known

    def join(self, incident: PublishedAlert, member: PublishedAlert) -> None:
        self._set_of(member).remove(member)
        member.alert.incident = incident.alert.id
        self.add(member)

    def remove(self, known: PublishedAlert) -> None:
        name = known.alert.id
        del self.open[name]
        self._set_of(known).discard(known)
        self._sets.pop((name, None), None)
        self._changed.discard(known)
        PUBLISHED.delete(self._state, name)

    def note(self, known: PublishedAlert) -> None:
        """It has changed."""
        self._changed.add(known)

    def emit(self, known: PublishedAlert, *, wake: bool = False) -> None:
        alert = known.alert
        alert.revision, alert.wake = alert.revision + 1, wake
        known.woke |= wake
        self.note(known)
        record = copy(alert)
        if known.is_incident:
            record.products, record.signals = alert.products[:], [*map(copy, alert.signals)]
        self._records.append(record)

    def flush(self) -> list[Alert]:
        """Store what has changed, and hand over the records."""
        for known in self._changed:
            PUBLISHED.set(self._state, known.alert.id, known)
        self._changed.clear()
        records, self._records = self._records, []
        return records

    def _set_of(self, known: PublishedAlert) -> set[PublishedAlert]:
        incident, group = known.alert.incident, known.alert.group
        if known.is_incident:
            return self._incidents
        return self._sets[(incident, None) if incident else (None, group)]
