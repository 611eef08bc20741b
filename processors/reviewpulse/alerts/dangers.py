"""Safety alerts: one for a product, or for each report that names no product."""

from reviewpulse.alerts.complaints import Complaint
from reviewpulse.alerts.open_alerts import About, OpenAlert, OpenAlerts, expect, observe
from reviewpulse.alerts.review_keys import NAME, ReviewKey
from reviewpulse.alerts.subjects import Subject
from reviewpulse.epoch import DAY
from reviewpulse.records.result import OTHER

_NEWS_AT = frozenset([2, 10, 100, 1000])
"""The numbers of reports at which an open alert is published again."""


class DangerDetector:
    """Opens a safety alert for a report of a danger, and counts further reports in it."""

    def __init__(self, open_alerts: OpenAlerts) -> None:
        self._open_alerts = open_alerts
        self._weakened: list[OpenAlert] = []

    def add(
        self, complaint: Complaint, review_key: ReviewKey, subject: Subject, is_news: bool
    ) -> None:
        open_alerts, name = self._open_alerts, danger_subject(complaint, review_key)
        open_alert = open_alerts.find("safety", name)
        edited = open_alert in self._weakened
        subject.dangers += 1
        if not (is_news or edited):
            return
        if open_alert is None:
            excerpt = complaint.excerpt
            group = excerpt.danger and excerpt.group_near(excerpt.danger[0])
            about = About(complaint.product_id, subject.category, group or OTHER)
            open_alert = open_alerts.create("safety", name, about, review_key, review_key)
            expect(open_alert.alert, subject.dangers - 1, subject.reviews - 1)
            if complaint.product_id is None and excerpt.danger:
                self._follow(open_alert, subject, excerpt.text[slice(*excerpt.danger)].lower())
        alert = open_alert.alert
        since = subject.reviews - alert.usual_total if complaint.product_id is not None else 1
        observe(alert, alert.observed_count + 1, since)
        open_alerts.note(open_alert, [review_key], news=not edited)
        if not edited and (alert.revision < 0 or alert.observed_count in _NEWS_AT):
            open_alerts.publish(open_alert)

    def withdraw(self, complaint: Complaint, review_key: ReviewKey, subject: Subject) -> None:
        subject.dangers = max(0, subject.dangers - 1)
        open_alert = self._open_alerts.find("safety", danger_subject(complaint, review_key))
        if open_alert is None:
            return
        alert = open_alert.alert
        if review_key[:NAME] in open_alert.review_keys:
            open_alert.review_keys.remove(review_key[:NAME])
        elif alert.observed_count <= len(open_alert.review_keys):
            # It knows each of its reports, and this was not one.
            return
        observe(alert, alert.observed_count - 1, alert.observed_total)
        self._open_alerts.note(open_alert, news=False)
        self._weakened.append(open_alert)

    def weigh_withdrawals(self) -> None:
        while self._weakened:
            open_alert = self._weakened.pop()
            if (
                not open_alert.alert.observed_count
                and open_alert.alert.id in self._open_alerts.open
            ):
                self._open_alerts.resolve(open_alert, "withdrawn", self._open_alerts.now)

    def _follow(self, open_alert: OpenAlert, category: Subject, word: str) -> None:
        """Reports that name no product wake someone once a day for each category and danger."""
        open_alerts = self._open_alerts
        category.danger_alerts = recent = {
            known: name
            for known, name in category.danger_alerts.items()
            if (lead := open_alerts.open.get(name)) and open_alerts.now - lead.opened < DAY
        }
        open_alert.alert.follows = recent.get(word)
        recent.setdefault(word, open_alert.alert.id)


def danger_subject(complaint: Complaint, review_key: ReviewKey) -> str:
    if complaint.product_id is not None:
        return f"p{complaint.product_id}"
    return f"m{review_key[:NAME].hex()}" if complaint.id is None else f"r{complaint.id}"
