"""One problem shows in several groups, and as new words. Only its first alert wakes someone."""

from collections import Counter
from datetime import timedelta

from reviewpulse.aspects.taxonomy import OVERALL
from reviewpulse.monitor.cases import Case, Cases, shift_subject, word_subject
from reviewpulse.monitor.complaints import Complaint
from reviewpulse.monitor.dangers import danger_subject
from reviewpulse.monitor.marks import moment_of
from reviewpulse.records.alert import ALL_CATEGORIES
from reviewpulse.records.result import OTHER

_VAGUE = (OVERALL, OTHER)
"""A shift in these does not say what is wrong, so it never stands in for another alert."""
_LEAST_SHARED = 0.6
_SAME_START = timedelta(days=3)


def follow_lead(cases: Cases, case: Case) -> None:
    """If most of a new alert's reviews are behind an open alert too, make it follow that one."""
    alert, shared = case.alert, Counter[Case]()
    adds_nothing = alert.kind == "shift" and alert.group in _VAGUE
    # A shift in a named group is the one alert with a rate and a recovery, so it always shows.
    any_kind = adds_nothing or alert.kind != "shift"
    for mark in case.marks:
        if complaint := cases.complaints.get(mark):
            leads = (
                cases.chain(other)[-1]
                for other in _open_about(cases, complaint, mark, any_kind)
                if other.alert.since <= moment_of(mark)
                # What begins well after an alert is a second problem, whoever reports it.
                and (adds_nothing or alert.since <= other.alert.timestamp + _SAME_START)
            )
            shared.update(dict.fromkeys(leads, 1))
    shared.pop(case, None)
    for lead, count in shared.most_common(1):
        if count >= _LEAST_SHARED * len(case.marks):
            alert.follows = lead.alert.id
            if alert.kind == "shift" and lead.tested:
                # If the problem lasts, both stop being news on the same day.
                case.opened = lead.opened


def take_lead(cases: Cases, case: Case) -> None:
    """The problem goes on. If the alert that stood for it has resolved, the next one takes over."""
    top = cases.chain(case)[-1]
    if top.alert.follows:
        top.alert.follows = None
        cases.publish(top)


def _open_about(cases: Cases, complaint: Complaint, mark: bytes, any_kind: bool) -> list[Case]:
    excerpt, category = complaint.excerpt, complaint.category
    found = [
        cases.find("shift", shift_subject(*scope, remark.group))
        for remark in excerpt.remarks
        if remark.polarity == "negative" and remark.group not in _VAGUE
        for scope in ((complaint.product_id, category), (None, category), (None, ALL_CATEGORIES))
    ]
    if any_kind:
        found += [cases.find("emerging", word_subject(w, complaint.scope)) for w in excerpt.words]
        if excerpt.danger:
            found.append(cases.find("safety", danger_subject(complaint, mark)))
    return [case for case in found if case]
