"""Safety alerts: one record of each product's reports, and one alert for each that names none."""

from reviewpulse.alerts.changepoint import surprise
from reviewpulse.alerts.complaints import Complaint
from reviewpulse.alerts.events import hold_if_muted
from reviewpulse.alerts.figures import expect, observe
from reviewpulse.alerts.open_alerts import SAFETY, OpenAlert, OpenAlerts
from reviewpulse.alerts.review_keys import ReviewKey, time_of
from reviewpulse.alerts.subjects import DangerRecord, Subject, Subjects
from reviewpulse.counting.versions import ReviewVersion
from reviewpulse.epoch import DAY, milliseconds, moment
from reviewpulse.records.alert import Alert, Reason
from reviewpulse.records.result import OTHER

STEPS = (1, 5, 25, 125, 625, 3125, 15_625)
"""A product wakes someone when its reports reach one of these, or its reports of harm do."""
_COMMON_REPORTS, _COMMON_RATE = 10, 0.003
"""With so many in a category's other products, one more hazard says little about its product."""
_STANDS_OUT = 3.0
"""The log likelihood ratio of a product's rate to its category's."""
_GRAVE_KINDS = frozenset(["fire", "explosion", "shock"])
_GRAVE_PROBLEMS = frozenset(["catches_fire", "explodes", "electric_shock"])
_SHORT_OF_FIRE = frozenset(["sparks", "smokes", "overheats"])
_KEPT_REPORTS = 10
_KEPT_TEXTS = 200


def reports_danger(version: ReviewVersion, complaint: Complaint | None) -> bool:
    """Of a version that release 0.2.0 read, only the excerpt says so."""
    if version.counted:
        return version.danger in ("harm", "hazard")
    return complaint is not None and complaint.excerpt.danger is not None


def adds_to(version: ReviewVersion, told: ReviewVersion) -> bool:
    """Whether an edit reports harm, or a grave danger, that the version before it did not."""
    is_new_harm = version.danger == "harm" and told.danger != "harm"
    return is_new_harm or (_is_grave(version) and not _is_grave(told))


class DangerDetector:
    """Adds up a product's reports of harm and hazards, and wakes someone at each step."""

    def __init__(self, open_alerts: OpenAlerts, subjects: Subjects) -> None:
        self._open_alerts = open_alerts
        self._subjects = subjects
        self._weakened: list[tuple[Subject, str]] = []

    def add(
        self,
        subject: Subject,
        complaint: Complaint,
        version: ReviewVersion,
        review_key: ReviewKey,
        reported: int | None,
    ) -> None:
        """`reported` is when it became news. None for a backfill, or an edit that adds nothing."""
        key = _subject_key(subject, complaint, review_key)
        open_alert = next(iter(self._open_alerts.about(key)), None)
        record = self._record(subject, open_alert)
        is_copy = complaint.checksum in record.texts
        self._count(subject, record, complaint, version, review_key, 1)
        time = time_of(review_key) if reported is None else reported
        record.since = min(time, time if record.since is None else record.since)
        if subject.product_id is None:
            if open_alert:
                open_alert.review_keys = [review_key]
            elif reported is not None:
                self._open_alone(key, subject, complaint, version, review_key, reported)
            return
        totals = self._subjects.count(subject, 0, 0)
        if reported is not None and self._should_wake(subject, version, open_alert, is_copy):
            open_alert = self._open(key, subject, complaint, review_key, reported, open_alert)
            record.woken_at, record.woken_at_harms = subject.dangers, record.harms
            record.settled = False
            record.woken_for_grave |= _is_grave(version)
            self._subjects.note_waking(subject, open_alert.alert.id)
            if version.danger != "harm":
                hold_if_muted(open_alert, subject, self._open_alerts.now)
        elif reported is not None and open_alert is None and record.resolved:
            open_alert = self._reopen(record, reported)
        elif reported is not None and open_alert is None:
            open_alert = self._open(key, subject, complaint, review_key, reported, None)
            open_alert.alert.severity, open_alert.alert.follows = "warning", totals.last_danger
        if open_alert:
            self._update(open_alert, subject, news=reported is not None)
            if reported is not None:
                self._open_alerts.publish(open_alert)

    def withdraw(
        self,
        subject: Subject,
        complaint: Complaint | None,
        version: ReviewVersion,
        review_key: ReviewKey,
    ) -> None:
        key = _subject_key(subject, complaint, review_key)
        record = self._record(subject, next(iter(self._open_alerts.about(key)), None))
        self._count(subject, record, complaint, version, review_key, -1)
        self._weakened.append((subject, key))

    def weigh_withdrawals(self) -> None:
        """Call it after an edit's new version, which may well report the same."""
        while self._weakened:
            subject, key = self._weakened.pop()
            record = subject.record or DangerRecord()
            for open_alert in self._open_alerts.about(key):
                if subject.product_id is not None:
                    self._update(open_alert, subject, news=False)
                    is_gone = not subject.dangers
                else:
                    found = self._open_alerts.complaints.get(open_alert.review_keys[0])
                    is_gone = not (found and found.excerpt.danger)
                if is_gone:
                    self._open_alerts.resolve(open_alert, "withdrawn", self._open_alerts.now)
                else:
                    self._open_alerts.publish(open_alert)
            record.woken_at = min(record.woken_at, subject.dangers)
            record.woken_at_harms = min(record.woken_at_harms, record.harms)
            record.woken_for_grave &= record.graves > 0
            if not subject.dangers:
                subject.record = None

    def end(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        self._open_alerts.resolve(open_alert, reason, time)
        if (product_id := open_alert.alert.product_id) is not None:
            record = self._record(self._subjects.of(product_id, ""), open_alert)
            record.resolved = open_alert
            record.settled = reason in ("handled", "false")

    def _record(self, subject: Subject, open_alert: OpenAlert | None) -> DangerRecord:
        if subject.record is None:
            subject.record = DangerRecord()
            if open_alert:  # Release 0.2.0 opened it.
                subject.record.since = milliseconds(open_alert.alert.since)
                subject.record.review_keys = open_alert.review_keys[-_KEPT_REPORTS:]
                subject.record.woken_at = subject.record.graves = subject.dangers
                subject.record.woken_for_grave = True
        return subject.record

    def _count(
        self,
        subject: Subject,
        record: DangerRecord,
        complaint: Complaint | None,
        version: ReviewVersion,
        review_key: ReviewKey,
        times: int,
    ) -> None:
        self._subjects.count(subject, 0, times)
        is_harm = version.danger == "harm"
        record.harms = max(0, record.harms + times * is_harm)
        record.graves = max(0, record.graves + times * _is_grave(version))
        if (kind := version.danger_kind) and (count := record.kinds.pop(kind, 0) + times) > 0:
            record.kinds[kind] = count
        keys = record.harm_keys if is_harm else record.review_keys
        if times > 0 and complaint:
            keys[:] = sorted({*keys, review_key})[-_KEPT_REPORTS:]
            record.texts = [*record.texts, complaint.checksum][-_KEPT_TEXTS:]
        else:
            keys[:] = [key for key in keys if key != review_key]
            if complaint and complaint.checksum in record.texts:
                record.texts.remove(complaint.checksum)

    def _should_wake(
        self, subject: Subject, version: ReviewVersion, open_alert: OpenAlert | None, is_copy: bool
    ) -> bool:
        record = self._record(subject, open_alert)
        if record.settled or (_is_grave(version) and not record.woken_for_grave):
            return True
        is_muted = subject.muted_until > self._open_alerts.now
        if version.danger == "harm":
            is_handled = is_muted or (open_alert is not None and open_alert.alert.acknowledged)
            if not record.woken_at_harms or (is_handled and not is_copy):
                return True
            if not is_copy and _passes_a_step(record.woken_at_harms, record.harms):
                return True
        if not record.woken_at:
            return subject.dangers >= STEPS[1] or not self._is_ordinary(subject)
        if is_muted or is_copy or not _passes_a_step(record.woken_at, subject.dangers):
            return False
        return not self._is_ordinary(subject)

    def _is_ordinary(self, subject: Subject) -> bool:
        """Whether hazards are common in its category, and it has no more of them than its like."""
        totals = self._subjects.count(subject, 0, 0)
        reports = totals.dangers - subject.dangers
        rate = reports / max(1, totals.reviews - subject.reviews)
        # A wave of reports must not make itself usual.
        old = min(reports, totals.old_dangers)
        if old < max(_COMMON_REPORTS, _COMMON_RATE * totals.reviews) or totals.last_danger is None:
            return False
        return subject.dangers < 2 or surprise(subject.dangers, subject.reviews, rate) < _STANDS_OUT

    def _open(
        self,
        key: str,
        subject: Subject,
        complaint: Complaint,
        review_key: ReviewKey,
        reported: int,
        earlier: OpenAlert | None,
    ) -> OpenAlert:
        record = self._record(subject, earlier)
        last, record.resolved = earlier or record.resolved, None
        alert = _alert(subject, complaint, reported)
        alert.event = last.alert.event if last else None
        if earlier:
            self._open_alerts.resolve(earlier, "superseded", reported)
            alert.absorbed = [earlier.alert.id] * earlier.woke
        open_alert = self._open_alerts.create(key, alert, review_key, subject.next_serial())
        open_alert.review_keys = [review_key]
        return open_alert

    def _reopen(self, record: DangerRecord, reported: int) -> OpenAlert:
        assert record.resolved
        open_alert, record.resolved = record.resolved, None
        alert, open_alert.opened, open_alert.paging = open_alert.alert, self._open_alerts.now, False
        alert.state, alert.reason = "firing", None
        alert.timestamp = moment(reported - reported % 1000)
        return self._open_alerts.add(open_alert)

    def _update(self, open_alert: OpenAlert, subject: Subject, *, news: bool) -> None:
        alert, record = open_alert.alert, self._record(subject, open_alert)
        totals = self._subjects.count(subject, 0, 0)
        observe(alert, subject.dangers, subject.reviews)
        others = totals.dangers - subject.dangers, totals.reviews - subject.reviews
        expect(alert, max(0, others[0]), max(0, others[1]))
        alert.harms = record.harms
        alert.danger = "harm" if record.harms else "hazard"
        alert.dangers = dict(sorted(record.kinds.items(), key=lambda pair: (-pair[1], pair[0])))
        if record.since is not None:
            alert.since = moment(record.since - record.since % 1000)
        copies = max(map(record.texts.count, set(record.texts)), default=0)
        alert.copies = copies if copies > 1 else 0
        # The last are quoted first: the report that set it off, then harm, then the latest.
        own = [key for key in open_alert.review_keys[-1:] if alert.revision < 0]
        newest = max([*record.review_keys, *record.harm_keys], default=b"")
        keys = [*record.review_keys, *record.harm_keys, *(own or [newest] * bool(newest))]
        open_alert.review_keys = list(dict.fromkeys(keys[::-1]))[::-1]
        self._open_alerts.note(open_alert, news=news)

    def _open_alone(
        self,
        key: str,
        category: Subject,
        complaint: Complaint,
        version: ReviewVersion,
        review_key: ReviewKey,
        reported: int,
    ) -> None:
        """Reports that name no product wake someone once a day for each category and danger."""
        open_alerts = self._open_alerts
        alert = _alert(category, complaint, reported)
        alert.harms = int(version.danger == "harm")
        alert.danger = "harm" if alert.harms else "hazard"
        alert.dangers = {version.danger_kind: 1} if version.danger_kind else {}
        observe(alert, 1, 1)
        expect(alert, category.dangers - 1, category.reviews - 1)
        open_alert = open_alerts.create(key, alert, review_key, category.next_serial())
        category.danger_alerts = recent = {
            known: name
            for known, name in category.danger_alerts.items()
            if (lead := open_alerts.open.get(name)) and open_alerts.now - lead.opened < DAY
        }
        lead_id = recent.setdefault(f"{alert.danger} {version.danger_kind}", alert.id)
        first = open_alerts.open[lead_id].alert
        if first is not alert and not (alert.harms and (first.muted_until or first.acknowledged)):
            alert.follows = lead_id
        open_alerts.note(open_alert, [review_key])
        open_alerts.publish(open_alert)


def _is_grave(version: ReviewVersion) -> bool:
    """Flames, an explosion or a shock. It counts as a fire unless it is known to be less."""
    if not version.counted or version.problems.keys() & _GRAVE_PROBLEMS:
        return True
    is_less = version.danger_kind == "fire" and version.problems.keys() & _SHORT_OF_FIRE
    return version.danger_kind in _GRAVE_KINDS and not is_less


def _passes_a_step(before: int, now: int) -> bool:
    return any(before < step <= now for step in STEPS)


def _alert(subject: Subject, complaint: Complaint, reported: int) -> Alert:
    excerpt, time = complaint.excerpt, moment(reported - reported % 1000)
    remark = excerpt.complaint_near(excerpt.danger[0]) if excerpt.danger else None
    return Alert(
        id="",
        kind="safety",
        severity="critical",
        product_id=subject.product_id,
        product_name=subject.name,
        category=subject.category,
        group=remark.group if remark else OTHER,
        problem=remark.problem if remark else None,
        timestamp=time,
        since=time,
    )


def _subject_key(subject: Subject, complaint: Complaint | None, review_key: ReviewKey) -> str:
    if subject.product_id is not None:
        return SAFETY + subject.key
    name = complaint and complaint.id
    return SAFETY + (f"r{name}" if name else f"m{review_key.hex()}")
