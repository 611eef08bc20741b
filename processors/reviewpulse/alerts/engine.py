"""From review changes to alerts. One engine sees every product, so it can compare them."""

from collections.abc import Iterable

from reviewpulse.alerts.complaints import COMPLAINTS, Complaint
from reviewpulse.alerts.dangers import DangerDetector
from reviewpulse.alerts.emerging import EmergingDetector
from reviewpulse.alerts.open_alerts import OpenAlert, OpenAlerts
from reviewpulse.alerts.review_keys import review_key_of, time_of
from reviewpulse.alerts.shifts import ShiftDetector
from reviewpulse.counting.versions import ReviewChange, ReviewVersion
from reviewpulse.epoch import DAY, MINUTE, milliseconds
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION, Alert, Reason
from reviewpulse.state.base import Entries, State

LATEST_FEED = 3 * DAY
"""A review that took longer to reach Kafka is a backfill."""
LONGEST_OUTAGE = 7 * DAY
"""A review that is older when a worker reads it is history."""
QUIET = 7 * DAY
_QUIET_GAPS = 5
"""A slow product's shift is quiet only after so many times its usual gap between votes."""
LASTING = {"shift": 30 * DAY, "safety": 30 * DAY, "emerging": 7 * DAY}
MOST_OPEN = 20_000
_LEAST_MEMORY = 60 * DAY
"""Longer than any alert stays open, so what an open alert rests on never expires."""


class AlertEngine:
    """Passes review changes to the detectors, and ends the alerts whose time is up."""

    def __init__(
        self,
        state: State,
        stored_alerts: Entries = (),
        false_alerts_per_million: float = FALSE_ALERTS_PER_MILLION,
    ) -> None:
        self.open_alerts = open_alerts = OpenAlerts(state, stored_alerts)
        self.shifts = shifts = ShiftDetector(state, open_alerts, false_alerts_per_million)
        self.late = 0
        """How many reviews came too late to raise an alert."""
        self._state = state
        self._dangers = DangerDetector(open_alerts)
        self._emerging = emerging = EmergingDetector(state, open_alerts)
        self._tables = (
            *(shifts.products, shifts.categories, shifts.pools, shifts.incidents.bursts),
            *(emerging.scopes, emerging.pages),
        )
        self._next_round: int | None = None

    def take(self, review_changes: Iterable[ReviewChange], now: int) -> list[Alert]:
        """A worker's batch. Its news comes before the clock, which runs on through an outage."""
        self.open_alerts.now = now
        self.see(_in_order(review_changes))
        self.advance(now)
        return self.flush()

    def advance(self, now: int) -> None:
        """Move the clock on, and resolve the alerts whose time is up."""
        open_alerts = self.open_alerts
        open_alerts.revise()
        open_alerts.now = now
        if (
            self._next_round is not None
            and now < self._next_round
            and len(open_alerts.open) <= MOST_OPEN
        ):
            return
        # An incident ends with the last of its shifts.
        timed = [
            open_alert
            for open_alert in open_alerts.open.values()
            if open_alert.tested or open_alert.alert.kind != "shift"
        ]
        deadlines = sorted(
            (*_deadline(open_alert), open_alert.alert.id, open_alert) for open_alert in timed
        )
        end = {
            "shift": self.shifts.end,
            "emerging": self._emerging.end,
            "safety": open_alerts.resolve,
        }
        self._next_round = now + QUIET
        for time, reason, _, open_alert in deadlines:
            if time > now and len(open_alerts.open) <= MOST_OPEN * 0.9:
                self._next_round = max(now + 10 * MINUTE, min(self._next_round, time))
                break
            # One whose time is not up ends only to make room.
            end[open_alert.alert.kind](
                open_alert, reason if time <= now else "lasted", min(time, now)
            )

    def see(self, review_changes: Iterable[ReviewChange]) -> None:
        for number, review_change in enumerate(review_changes, 1):
            if number % 100 == 0:
                for table in self._tables:
                    table.flush_if_full()
            for version in review_change.withdrawn:
                self._withdraw(review_change.id, version)
            if review_change.added:
                self._add(review_change, review_change.added)
            if review_change.withdrawn:
                for test in (self.shifts, self._dangers, self._emerging):
                    test.weigh_withdrawals()

    def flush(self) -> list[Alert]:
        """Write the state, and hand over the events since the last call."""
        for table in self._tables:
            table.flush()
        return self.open_alerts.flush()

    def expire(self, entries: Entries, cutoff: int, now: int) -> None:
        """Forget those of these entries that nothing has touched since the cutoff."""
        stale = min(cutoff, now - _LEAST_MEMORY)
        self.open_alerts.now = now
        for key, value in entries:
            if review_key := COMPLAINTS.name_in(key):
                if time_of(review_key) < cutoff:
                    self.open_alerts.unquote(review_key)
                    COMPLAINTS.delete(self._state, review_key)
                continue
            for cached in self._tables:
                if (name := cached.table.name_in(key)) is not None:
                    entry = cached.table.decode(value)
                    if entry.seen < stale and self.shifts.forget(entry):
                        cached.delete(name.decode())

    def _is_live(self, time: int, arrived: int) -> bool:
        return arrived - time <= LATEST_FEED and self.open_alerts.now - time <= LONGEST_OUTAGE

    def _add(self, review_change: ReviewChange, version: ReviewVersion) -> None:
        review_id, excerpt, time = review_change.id, version.excerpt, version.time
        if excerpt is None or time is None:
            return
        live = self._is_live(time, review_change.arrived)
        self.late += not live
        review_key = review_key_of(review_id, version, live)
        subject = self.shifts.subject(version.product_id, version.category)
        subject.admit(version.category)
        complaint = Complaint(review_id, version.product_id, subject.category, excerpt)
        if excerpt.words or excerpt.danger or min(version.votes.values(), default=0) < 0:
            self.open_alerts.complaints.put(review_key, complaint)
        self.shifts.add(subject, version, review_key)
        self._emerging.add(complaint, review_key)
        if excerpt.danger and version.danger != "ailment":
            # An old review that is edited to report a fire is news.
            rewritten = any(old.digest != version.digest for old in review_change.withdrawn)
            if rewritten and review_change.changed is not None:
                live = live or self._is_live(review_change.changed, review_change.arrived)
            self._dangers.add(complaint, review_key, subject, live)

    def _withdraw(self, review_id: str | None, version: ReviewVersion) -> None:
        review_key = review_key_of(review_id, version)
        subject = self.shifts.subject(version.product_id, version.category)
        subject.reviews = max(0, subject.reviews - 1)
        self.shifts.withdraw(subject, version, review_key)
        if complaint := self.open_alerts.complaints.take(review_key, review_id):
            self.open_alerts.unquote(review_key)
            self._emerging.withdraw(complaint, review_key)
            if complaint.excerpt.danger:
                self._dangers.withdraw(complaint, review_key, subject)


def _in_order(review_changes: Iterable[ReviewChange]) -> list[ReviewChange]:
    """New reviews by their time, which partitions do not keep, and then the changes to reviews."""
    new: list[ReviewChange] = []
    changes: list[ReviewChange] = []
    changed = set()
    for review_change in review_changes:
        if review_change.withdrawn:
            changed.add(review_change.id)
        (changes if review_change.id in changed else new).append(review_change)
    new.sort(key=lambda review_change: (review_change.added and review_change.added.time) or 0)
    return new + changes


def _deadline(open_alert: OpenAlert) -> tuple[int, Reason]:
    alert, patience = open_alert.alert, QUIET
    if alert.kind == "shift":
        gap = (open_alert.heard - milliseconds(alert.since)) // max(alert.observed_total, 1)
        patience = max(QUIET, _QUIET_GAPS * gap)
    quiet, lasted = open_alert.heard + patience, open_alert.opened + LASTING[alert.kind]
    return (quiet, "quiet") if quiet <= lasted else (lasted, "lasted")
