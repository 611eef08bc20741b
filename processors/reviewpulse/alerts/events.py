"""Joins the signals of one product in one spell into one event, and decides who is woken.

An event wakes someone once. It takes a new alert, and so wakes them again, only when it becomes
much worse, when ailments rise, or when a clearly separate problem begins.
"""

from collections import Counter

from reviewpulse.alerts import changepoint, spells
from reviewpulse.alerts.diagnosis import Finding, Shift, shared_attributes
from reviewpulse.alerts.history import History, Restart
from reviewpulse.alerts.open_alerts import (
    CATEGORY,
    PRODUCT,
    SAFETY,
    OpenAlert,
    OpenAlerts,
    OpenSignal,
)
from reviewpulse.alerts.review_keys import TIME, ReviewKey, moment_of, second_of, time_of
from reviewpulse.alerts.subjects import Subject, Subjects
from reviewpulse.alerts.traits import WORD, SeenReview
from reviewpulse.aspects.taxonomy import OVERALL
from reviewpulse.epoch import moment
from reviewpulse.records.alert import Alert, Kind, Measure, Reason
from reviewpulse.records.result import OTHER

MOST_WAKINGS = 3
"""In a week, for the shifts of one product."""
_MOST_SIGNALS = 24
_LEAST_COPIES = 4
_MOST_BETWEEN_LOOKS = 32
_KINDS: dict[Measure, Kind] = {"phrase": "emerging", "ailment": "safety"}


class Events:
    """Opens an alert for a finding or adds it to an open one, counts on, and ends it."""

    def __init__(self, open_alerts: OpenAlerts, subjects: Subjects) -> None:
        self._open_alerts = open_alerts
        self._subjects = subjects
        self._weakened: list[OpenAlert] = []

    def watched(self, key: str) -> set[tuple[str, str]]:
        """The rates and segments of a subject's open signals."""
        alerts = self._open_alerts.about(key)
        return {(one.name, one.segment) for open_alert in alerts for one in open_alert.signals}

    def count(self, key: str, review: SeenReview, times: int) -> bool:
        """Add a review to the present counts of a subject's alerts, or withdraw it.

        Its complaint must be stored meanwhile. Returns whether the subject has an open alert.
        """
        if not (alerts := self._open_alerts.about(key)):
            return False
        traits, second = review.all_traits(), review.key[:TIME]
        for open_alert in alerts:
            counted = [
                second >= signal.start and signal.count(traits, times)
                for signal in open_alert.signals
            ]
            if True not in counted:
                continue
            lead = open_alert.signals[0].rate
            is_hit = counted[0] and lead.counted in traits
            if is_hit and open_alert.alert.copies:
                complaint = self._open_alerts.complaints_of(key).get(review.key)
                if complaint and complaint.checksum == open_alert.copied:
                    open_alert.alert.copies += times
            is_news = review.live and (is_hit or lead.measure != "phrase")
            self._open_alerts.note(open_alert, [review.key] * (is_hit and times > 0), news=is_news)
            if times < 0:
                self._weakened.append(open_alert)
        return True

    def weigh_withdrawals(self) -> None:
        """Call it after an edit's new version, which may well say the same as the old."""
        while self._weakened:
            open_alert = self._weakened.pop()
            is_open = open_alert.alert.id in self._open_alerts.open
            if is_open and all(map(spells.is_weak, open_alert.signals)):
                self.end(open_alert, "withdrawn", self._open_alerts.now)

    def end_or_escalate(
        self, subject: Subject, review: SeenReview
    ) -> tuple[OpenAlert, Shift] | None:
        """End the events that a live review shows to be over. Returns one that is much worse."""
        history = subject.history
        for open_alert in self._open_alerts.about(subject.key):
            if history.added < open_alert.next_look:
                continue
            signals = [one for one in open_alert.signals if one.rate.measure != "phrase"]
            # The longer an event has lasted, the more reviews it takes to show that it has turned.
            length = open_alert.signals[0].shown.total
            open_alert.next_look = history.added + min(3 + length // 16, _MOST_BETWEEN_LOOKS)
            self._open_alerts.store(open_alert)
            if not signals or self._weakened:
                continue
            if all(spells.is_over(history, one, review.reading) for one in signals):
                self.end(open_alert, "recovered", self._last_time(history))
            elif open_alert.alert.follows:
                self._take_over(open_alert, history, signals[0], review.reading)
            elif self._may_wake(subject):
                for signal in signals:
                    if not (shift := spells.find_worse(history, signal, review.reading)):
                        continue
                    if signal is not signals[0] and not spells.outgrows(
                        history, shift, signal, open_alert
                    ):
                        continue
                    latest = _latest(self._open_alerts.about(subject.key))
                    if latest is open_alert or self._open_alerts.now - latest.opened > spells.WEEK:
                        return open_alert, shift
                    # Somebody has just been woken for what made it worse.
                    spells.catch_up(history, signal, shift.start)
        return None

    def report(self, key: str, subject: Subject, finding: Finding, review_key: ReviewKey) -> None:
        """`key` is the subject's own, or that of its category's phrases."""
        alerts, lead, known = self._open_alerts.about(key), finding.signals[0], self.watched(key)
        if key != subject.key:
            # The same reviews make several words new.
            keys = set(finding.review_keys)
            alerts = [one for one in alerts if 3 * len(keys & {*one.review_keys}) >= len(keys)]
        if not alerts:
            self._open(key, subject, finding, review_key, None)
            return
        event, history = _latest(alerts), subject.history
        is_new = (lead.name, lead.segment) not in known
        if lead.rate.measure == "ailment" and is_new:
            self._open(key, subject, finding, review_key, event)
            return
        if (
            key == subject.key
            and self._has_room(subject)
            and spells.began_later(history, finding, event)
        ):
            if spells.is_separate(history, finding, alerts):
                self._open(key, subject, finding, review_key, event)
                return
            if spells.dwarfs(lead, event) and self._may_wake(subject):
                self.escalate(subject, event, finding, review_key)
                return
        added = [one for one in finding.signals if (one.name, one.segment) not in known]
        if len(event.signals) >= _MOST_SIGNALS:
            added = [one for one in added if one.rate.measure != "phrase"]
        event.signals += added
        event.alert.words = _words(event)
        self._open_alerts.note(event)

    def escalate(
        self, subject: Subject, earlier: OpenAlert, finding: Finding, review_key: ReviewKey
    ) -> None:
        """A new alert takes the place of one whose event has become much worse."""
        fresh = {(signal.name, signal.segment): signal for signal in finding.signals}
        start, signals = subject.history.start_of(finding.signals[0].start), finding.signals[:]
        for old in earlier.signals:
            if new := fresh.get((old.name, old.segment)):
                new.before, new.shown.usual_rate = old.before, old.shown.usual_rate
                new.shown.usual_count = old.shown.usual_count
                new.shown.usual_total = old.shown.usual_total
            else:
                spells.catch_up(subject.history, old, start)
                signals.append(old)
        # By now its segment may be all that there is, and no longer stand out.
        segment = shared_attributes(subject.history, finding.review_keys, earlier.alert.segment)
        finding = finding._replace(signals=signals, segment=segment | finding.segment)
        self._open_alerts.resolve(earlier, "superseded", time_of(review_key))
        self._open(subject.key, subject, finding, review_key, earlier)

    def end(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        if open_alert.subject[0] in (PRODUCT, CATEGORY) and reason != "withdrawn":
            history = self._subjects.open(open_alert.subject).history
            history.floor = max(history.floor, second_of(self._last_time(history)))
            for signal in open_alert.signals:
                if not signal.segment and signal.reading and signal.rate.measure != "phrase":
                    # A level that has lasted is the usual one from now on. One that has passed
                    # must not make the next look usual.
                    present = signal.shown.count, signal.shown.total
                    counts = present if reason in ("lasted", "false") else signal.before
                    history.restart(signal.rate, signal.reading, Restart(history.floor, *counts))
        self._open_alerts.resolve(open_alert, reason, time)

    def _open(
        self,
        key: str,
        subject: Subject,
        finding: Finding,
        review_key: ReviewKey,
        earlier: OpenAlert | None,
    ) -> None:
        open_alerts, lead = self._open_alerts, finding.signals[0].shown
        kind = _KINDS.get(lead.measure, "shift")
        alert = Alert(
            id="",
            kind=kind,
            event=earlier.alert.event if earlier else None,
            product_id=subject.product_id,
            product_name=subject.name,
            category=subject.category,
            group=lead.group or {"shift": OVERALL, "safety": "health"}.get(kind, OTHER),
            problem=lead.problem,
            segment=finding.segment,
            timestamp=moment_of(max(review_key, *finding.review_keys)),
            since=lead.since,
            danger="ailment" if kind == "safety" else None,
        )
        open_alert = open_alerts.create(key, alert, review_key, subject.next_serial())
        open_alert.signals, open_alert.problems = finding.signals, finding.problems
        alert.words = _words(open_alert)
        open_alerts.note(open_alert, finding.review_keys)
        if kind == "emerging":
            open_alert.quoted = finding.review_keys[:1]
        self._read_complaints(open_alert, finding.review_keys)
        if earlier and earlier.alert.reason:
            alert.severity, alert.absorbed = "critical", [earlier.alert.id]
        elif finding.is_danger and (danger := self._danger_of(subject.key)):
            alert.follows = danger
        else:
            hold_if_muted(open_alert, subject, open_alerts.now)
        open_alerts.publish(open_alert)
        if subject.product_id is not None and earlier is None:
            rates = (signal.rate for signal in finding.signals)
            self._subjects.note_shift(subject, (one.name for one in rates if one.group))
        if alert.wake:
            subject.wakings = [*subject.wakings, open_alerts.now][-MOST_WAKINGS:]

    def _read_complaints(self, open_alert: OpenAlert, review_keys: list[ReviewKey]) -> None:
        """For its products, and for copies of one text."""
        stored, alert = self._open_alerts.complaints_of(open_alert.subject), open_alert.alert
        complaints = list(filter(None, map(stored.get, review_keys)))
        products = {one.product_id: one.excerpt.product_name for one in complaints}
        if alert.product_id is not None:
            products = {alert.product_id: alert.product_name}
        open_alert.products = {one: name for one, name in products.items() if one is not None}
        for checksum, copies in Counter(one.checksum for one in complaints).most_common(1):
            if copies >= _LEAST_COPIES and 2 * copies >= len(review_keys):
                open_alert.copied, alert.copies = checksum, copies

    def _take_over(
        self, open_alert: OpenAlert, history: History, signal: OpenSignal, reading: str
    ) -> None:
        """The problem goes on, though the alert that stood for it has resolved."""
        alert = open_alert.alert
        if open_alert.held or alert.follows in self._open_alerts.open or reading != signal.reading:
            return
        if danger := self._danger_of(open_alert.subject):
            alert.follows = danger
        elif changepoint.goes_on(
            spells.sample_since(history, signal, reading), signal.shown.usual_rate
        ):
            alert.follows = None
            self._open_alerts.publish(open_alert)

    def _danger_of(self, key: str) -> str | None:
        """The id of a subject's open safety alert, if it has woken someone."""
        alerts = self._open_alerts.about(SAFETY + key)
        return next((one.alert.id for one in alerts if one.woke and one.paging), None)

    def _has_room(self, subject: Subject) -> bool:
        return (
            sum(self._open_alerts.now - time < spells.WEEK for time in subject.wakings)
            < MOST_WAKINGS
        )

    def _may_wake(self, subject: Subject) -> bool:
        return subject.muted_until <= self._open_alerts.now and self._has_room(subject)

    def _last_time(self, history: History) -> int:
        last = time_of(history.key_at(len(history) - 1)) if len(history) else 0
        return min(last, self._open_alerts.now)


def hold_if_muted(open_alert: OpenAlert, subject: Subject, now: int) -> None:
    if subject.muted_until > now:
        open_alert.held, open_alert.alert.follows = True, subject.muted_by
        open_alert.alert.muted_until = moment(subject.muted_until)


def _words(open_alert: OpenAlert) -> list[str]:
    return [one.name.removeprefix(WORD) for one in open_alert.signals if one.name[:2] == WORD]


def _latest(alerts: list[OpenAlert]) -> OpenAlert:
    """The last that woke someone, or would have but for a mute."""
    return max(reversed(alerts), key=lambda one: one.held or not one.alert.follows)
