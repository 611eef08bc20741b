"""One problem shows in several groups, and as new words. Only its first alert wakes someone."""

from collections import Counter
from datetime import timedelta

from reviewpulse.alerts.complaints import Complaint
from reviewpulse.alerts.dangers import danger_subject
from reviewpulse.alerts.open_alerts import OpenAlert, OpenAlerts, shift_subject, word_subject
from reviewpulse.alerts.review_keys import ReviewKey, moment_of
from reviewpulse.aspects.taxonomy import OVERALL
from reviewpulse.records.alert import ALL_CATEGORIES
from reviewpulse.records.result import OTHER

_VAGUE = (OVERALL, OTHER)
"""A shift in these does not say what is wrong, so it never stands in for another alert."""
_LEAST_SHARED = 0.6
_SAME_START = timedelta(days=3)


def follow_lead(open_alerts: OpenAlerts, open_alert: OpenAlert) -> None:
    """If most of a new alert's reviews are behind an open alert too, make it follow that one."""
    alert, shared = open_alert.alert, Counter[OpenAlert]()
    adds_nothing = alert.kind == "shift" and alert.group in _VAGUE
    # A shift in a named group is the one alert with a rate and a recovery, so it always shows.
    any_kind = adds_nothing or alert.kind != "shift"
    for review_key in open_alert.review_keys:
        if complaint := open_alerts.complaints.get(review_key):
            leads = (
                open_alerts.chain(other)[-1]
                for other in _open_about(open_alerts, complaint, review_key, any_kind)
                if other.alert.since <= moment_of(review_key)
                # What begins well after an alert is a second problem, whoever reports it.
                and (adds_nothing or alert.since <= other.alert.timestamp + _SAME_START)
            )
            shared.update(dict.fromkeys(leads, 1))
    shared.pop(open_alert, None)
    for lead, count in shared.most_common(1):
        if count >= _LEAST_SHARED * len(open_alert.review_keys):
            alert.follows = lead.alert.id
            if alert.kind == "shift" and lead.tested:
                # If the problem lasts, both stop being news on the same day.
                open_alert.opened = lead.opened


def take_lead(open_alerts: OpenAlerts, open_alert: OpenAlert) -> None:
    """The problem goes on. If the alert that stood for it has resolved, the next one takes over."""
    top = open_alerts.chain(open_alert)[-1]
    if top.alert.follows:
        top.alert.follows = None
        open_alerts.publish(top)


def _open_about(
    open_alerts: OpenAlerts, complaint: Complaint, review_key: ReviewKey, any_kind: bool
) -> list[OpenAlert]:
    excerpt, category = complaint.excerpt, complaint.category
    found = [
        open_alerts.find("shift", shift_subject(*scope, remark.group))
        for remark in excerpt.remarks
        if remark.polarity == "negative" and remark.group not in _VAGUE
        for scope in ((complaint.product_id, category), (None, category), (None, ALL_CATEGORIES))
    ]
    if any_kind:
        found += [
            open_alerts.find("emerging", word_subject(w, complaint.scope)) for w in excerpt.words
        ]
        if excerpt.danger:
            found.append(open_alerts.find("safety", danger_subject(complaint, review_key)))
    return [open_alert for open_alert in found if open_alert]
