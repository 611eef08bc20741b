"""Safety alerts: one for a product, or for each report that names no product."""

from reviewpulse.monitor.ballots import DAY
from reviewpulse.monitor.cases import Case, Cases, expect, observe
from reviewpulse.monitor.complaints import Complaint
from reviewpulse.monitor.marks import NAME
from reviewpulse.monitor.subjects import Subject
from reviewpulse.records.result import OTHER

_NEWS_AT = frozenset([2, 10, 100, 1000])
"""The numbers of reports at which an open alert is published again."""


class Dangers:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._weakened: list[Case] = []

    def add(self, complaint: Complaint, mark: bytes, subject: Subject, is_news: bool) -> None:
        cases, name = self._cases, danger_subject(complaint, mark)
        case = cases.find("safety", name)
        edited = case in self._weakened
        subject.dangers += 1
        if not (is_news or edited):
            return
        if case is None:
            excerpt = complaint.excerpt
            group = excerpt.danger and excerpt.group_near(excerpt.danger[0])
            about = complaint.product_id, subject.category, group or OTHER
            case = cases.create("safety", name, about, mark, mark)
            expect(case.alert, subject.dangers - 1, subject.reviews - 1)
            if complaint.product_id is None and excerpt.danger:
                self._follow(case, subject, excerpt.text[slice(*excerpt.danger)].lower())
        alert = case.alert
        since = subject.reviews - alert.usual_total if complaint.product_id is not None else 1
        observe(alert, alert.observed_count + 1, since)
        cases.note(case, [mark], news=not edited)
        if not edited and (alert.revision < 0 or alert.observed_count in _NEWS_AT):
            cases.publish(case)

    def withdraw(self, complaint: Complaint, mark: bytes, subject: Subject) -> None:
        subject.dangers = max(0, subject.dangers - 1)
        case = self._cases.find("safety", danger_subject(complaint, mark))
        if case is None:
            return
        alert = case.alert
        if mark[:NAME] in case.marks:
            case.marks.remove(mark[:NAME])
        elif alert.observed_count <= len(case.marks):
            # It knows each of its reports, and this was not one.
            return
        observe(alert, alert.observed_count - 1, alert.observed_total)
        self._cases.note(case, news=False)
        self._weakened.append(case)

    def weigh_withdrawals(self) -> None:
        while self._weakened:
            case = self._weakened.pop()
            if not case.alert.observed_count and case.alert.id in self._cases.open:
                self._cases.resolve(case, "withdrawn", self._cases.now)

    def _follow(self, case: Case, category: Subject, word: str) -> None:
        """Reports that name no product wake someone once a day for each category and danger."""
        cases = self._cases
        category.danger_alerts = recent = {
            known: name
            for known, name in category.danger_alerts.items()
            if (lead := cases.open.get(name)) and cases.now - lead.opened < DAY
        }
        case.alert.follows = recent.get(word)
        recent.setdefault(word, case.alert.id)


def danger_subject(complaint: Complaint, mark: bytes) -> str:
    if complaint.product_id is not None:
        return f"p{complaint.product_id}"
    return f"m{mark[:NAME].hex()}" if complaint.id is None else f"r{complaint.id}"
