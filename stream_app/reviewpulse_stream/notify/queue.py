"""The alerts that someone has yet to be told of.

The state holds only their ids and their offsets in the alerts topic. Their text is in memory, and
is read from that topic again after a restart. So no copy here outlives a deleted review.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Protocol

import msgspec

from reviewpulse.epoch import DAY, MINUTE, moment
from reviewpulse.records.alert import Alert
from reviewpulse.state.base import CommittedState, State
from reviewpulse.state.keys import NotifyKeys
from reviewpulse.state.tables import StoredInteger, Table

LONGEST_WAIT = 30 * DAY
_LOOK_BACK = 60 * MINUTE
"""When `notify` is first set, alerts that fired longer ago than this are not sent."""


class Waiting(msgspec.Struct, array_like=True):
    """An alert in the queue."""

    id: str
    fired: int
    """When it was published, in milliseconds."""
    offset: int
    """That of its last record."""
    told: list[bytes] = []
    """The keys of the receivers that have it."""


class ReceiverState(msgspec.Struct, array_like=True):
    """What is remembered of one receiver. Times are in milliseconds."""

    name: str = ""
    rested_at: int = 0
    """When its rate limit allows a whole burst again."""
    waiting: int = 0
    waiting_since: int = 0


class _Store(State, CommittedState, Protocol):
    """A state that can also be scanned."""


WAITING = Table(NotifyKeys.WAITING, Waiting)
RECEIVERS = Table(NotifyKeys.RECEIVER, ReceiverState)
_FIRST_TIME = StoredInteger(NotifyKeys.FIRST_TIME)
_NEXT_OFFSET = StoredInteger(NotifyKeys.NEXT_OFFSET)


def oldest_offset(state: CommittedState) -> int | None:
    """Where to read the alerts topic from, to have the text of all that wait."""
    return min((entry.offset for entry in WAITING.values(WAITING.scan(state))), default=None)


class AlertQueue:
    """Follows the alerts topic, and keeps each waking alert until its receivers have it."""

    def __init__(self, state: _Store, now: int) -> None:
        self._state = state
        self._entries = {entry.id: entry for entry in WAITING.values(WAITING.scan(state))}
        self._alerts: dict[str, Alert] = {}
        self._next_offset = _NEXT_OFFSET.get(state)
        if not _FIRST_TIME.get(state):
            _FIRST_TIME.set(state, now - _LOOK_BACK)
        self._first_time = _FIRST_TIME.get(state)

    def take(self, alert: Alert, offset: int, published: int, now: int) -> None:
        entry = self._entries.get(alert.id)
        if alert.wake and offset >= self._next_offset:
            self._next_offset = offset + 1
            _NEXT_OFFSET.set(self._state, self._next_offset)
            if published >= self._first_time:
                entry = self._entries[alert.id] = Waiting(alert.id, published, offset)
        if entry is None or offset < entry.offset:
            return
        if _is_handled(alert, moment(now)):
            self._remove(entry)
        else:
            entry.offset, self._alerts[alert.id] = offset, alert
            WAITING.set(self._state, entry.id, entry)

    def due(self, key: bytes) -> Iterator[tuple[Alert, int]]:
        """The alerts that this receiver does not have, each with the time at which it fired."""
        for name, alert in self._alerts.items():
            if key not in (entry := self._entries[name]).told:
                yield alert, entry.fired

    def mark_told(self, key: bytes, alert_id: str) -> None:
        if entry := self._entries.get(alert_id):
            entry.told.append(key)
            WAITING.set(self._state, entry.id, entry)

    def tidy(self, is_wanted: Callable[[Alert, list[bytes]], bool], now: int) -> list[str]:
        """Forget those that nobody else wants. Returns the ids of those that waited too long."""
        expired = []
        for entry in list(self._entries.values()):
            alert = self._alerts.get(entry.id)
            wanted = alert is None or is_wanted(alert, entry.told)
            # An open incident may yet spread to another receiver's categories.
            may_spread = alert and alert.product_id is None and alert.state == "firing"
            if now - entry.fired > LONGEST_WAIT or not (wanted or may_spread):
                self._remove(entry)
                expired += [entry.id] if wanted else []
        return expired

    def _remove(self, entry: Waiting) -> None:
        del self._entries[entry.id]
        self._alerts.pop(entry.id, None)
        WAITING.delete(self._state, entry.id)


def _is_handled(alert: Alert, now: datetime) -> bool:
    """A person has seen this very alert. What they did about an earlier one hides no new harm."""
    handling = alert.handling
    if handling is None or handling.alert != alert.id:
        return alert.reason in ("handled", "false")
    return handling.action != "mute" or (handling.until is not None and handling.until > now)
