"""What ends an alert besides its reviews: the clock, and a person."""

from reviewpulse.alerts.dangers import DangerDetector
from reviewpulse.alerts.events import Events
from reviewpulse.alerts.open_alerts import SAFETY, OpenAlert, OpenAlerts
from reviewpulse.alerts.subjects import Subjects
from reviewpulse.epoch import DAY, MINUTE, milliseconds, moment
from reviewpulse.records.alert import Handling, Reason

QUIET = 7 * DAY
_QUIET_GAPS = 5
"""A slow product's shift is quiet only after so many times its usual gap between reviews."""
LASTING = 30 * DAY
MOST_OPEN = 20_000
"""Over all engines."""


class Lifecycle:
    """Resolves the alerts whose time is up, and applies what people do about alerts."""

    def __init__(
        self,
        open_alerts: OpenAlerts,
        subjects: Subjects,
        events: Events,
        dangers: DangerDetector,
        engines: int,
    ) -> None:
        self._open_alerts = open_alerts
        self._subjects = subjects
        self._events = events
        self._dangers = dangers
        self._most_open = MOST_OPEN // engines
        self._next_round: int | None = None

    def advance(self) -> None:
        open_alerts, now = self._open_alerts, self._open_alerts.now
        is_early = self._next_round is not None and now < self._next_round
        if is_early and len(open_alerts.open) <= self._most_open:
            return
        deadlines, times = [], [now + 60 * MINUTE]
        for name, open_alert in sorted(open_alerts.open.items()):
            if (until := open_alert.alert.muted_until) and milliseconds(until) <= now:
                self._mute(open_alert, None)
            elif until:
                times.append(milliseconds(until))
            deadlines.append((*_deadline(open_alert), name))
        times += [time for time, _, _ in deadlines if time > now]
        self._next_round = max(now + 10 * MINUTE, min(times))
        is_full = len(open_alerts.open) > self._most_open
        for time, reason, name in sorted(deadlines):
            if time <= now:
                self._end(open_alerts.open[name], reason, time)
            elif is_full and len(open_alerts.open) > self._most_open * 0.9:
                self._end(open_alerts.open[name], "lasted", now)

    def handle(self, handling: Handling) -> None:
        """Does nothing if the alert is not open."""
        open_alert = self._open_alerts.open.get(handling.alert)
        if open_alert is None:
            return
        open_alert.alert.handling, self._next_round = handling, None
        if handling.action == "acknowledge":
            open_alert.alert.acknowledged = True
            self._open_alerts.publish(open_alert)
        elif handling.action == "mute":
            self._set_mute(open_alert, milliseconds(handling.until) if handling.until else 0)
        else:
            self._close(open_alert, "handled" if handling.action == "resolve" else "false")

    def _set_mute(self, open_alert: OpenAlert, until: int) -> None:
        """On a product's alert, it also holds back the product's later alerts."""
        alerts, alert = [open_alert], open_alert.alert
        if alert.product_id is not None:
            subject = self._subjects.of(alert.product_id, alert.category)
            subject.muted_until, subject.muted_by = until, alert.id
            for key in (subject.key, SAFETY + subject.key):
                own = self._open_alerts.about(key)
                alerts += [one for one in own if one.held and one is not open_alert]
        for each in alerts:
            self._mute(each, until if until > self._open_alerts.now else None)

    def _mute(self, open_alert: OpenAlert, until: int | None) -> None:
        open_alert.alert.muted_until = None if until is None else moment(until)
        if until is None and open_alert.held:
            open_alert.held, open_alert.alert.follows = False, None
        self._open_alerts.publish(open_alert)

    def _close(self, open_alert: OpenAlert, reason: Reason) -> None:
        """With the shifts that are about a danger's own reviews."""
        for other in self._open_alerts.about(open_alert.subject.removeprefix(SAFETY)):
            if other.alert.follows == open_alert.alert.id and not other.held:
                self._end(other, reason, self._open_alerts.now)
        self._end(open_alert, reason, self._open_alerts.now)

    def _end(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        owner = self._events if open_alert.signals else self._dangers
        owner.end(open_alert, reason, time)


def _deadline(open_alert: OpenAlert) -> tuple[int, Reason]:
    if not open_alert.signals:
        return open_alert.heard + LASTING, "quiet"
    lead = open_alert.signals[0].shown
    gap = (open_alert.heard - milliseconds(lead.since)) // max(lead.total, 1)
    quiet, lasted = open_alert.heard + max(QUIET, _QUIET_GAPS * gap), open_alert.opened + LASTING
    return (quiet, "quiet") if quiet <= lasted else (lasted, "lasted")
