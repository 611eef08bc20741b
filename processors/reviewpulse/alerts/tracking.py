"""Puts a review in a product's or a category's history, and runs the tests that it calls for."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from reviewpulse.alerts.baselines import Baselines
from reviewpulse.alerts.complaints import Complaints
from reviewpulse.alerts.diagnosis import Finding, Shift, explain, explain_word
from reviewpulse.alerts.events import Events
from reviewpulse.alerts.headlines import names_of
from reviewpulse.alerts.messages import ProductWord
from reviewpulse.alerts.review_keys import TIME
from reviewpulse.alerts.shifts import ShiftDetector
from reviewpulse.alerts.subjects import Subject, Subjects
from reviewpulse.alerts.traits import Rate, SeenReview

if TYPE_CHECKING:
    from reviewpulse.aspects.taxonomy import Taxonomy

_LEAST_PRODUCTS = 5


class Tracker:
    """Hands the shifts that each review reveals to the events."""

    def __init__(
        self,
        subjects: Subjects,
        baselines: Baselines,
        events: Events,
        category_complaints: Complaints,
        false_alerts_per_million: float,
        taxonomy: Callable[[], "Taxonomy | None"],
    ) -> None:
        self._baselines = baselines
        self._events = events
        self._category_complaints = category_complaints
        self._shifts = ShiftDetector(subjects, baselines, false_alerts_per_million)
        self._taxonomy = taxonomy

    def add(self, subject: Subject, review: SeenReview) -> None:
        events, history = self._events, subject.history
        place = history.add(review)
        weight = 1 / history.added if 0 < history.added < 50 else 0.02
        subject.votes_a_review += ((review.votes or 1) - subject.votes_a_review) * weight
        in_event = events.count(subject.key, review, 1)
        if place is None or not review.live:
            return
        if in_event and (worse := events.end_or_escalate(subject, review)):
            events.escalate(subject, worse[0], self._explain(subject, worse[1]), review.key)
        if not (due := self._shifts.due(history, review, place)):
            return
        watched = events.watched(subject.key)
        for rate, segment in due:
            if (rate.name, "") in watched or (rate.name, segment) in watched:
                continue
            if shift := self._shifts.test(subject, rate, segment, review, place):
                finding = self._explain(subject, shift)
                if subject.product_id is None and not self._is_widespread(finding):
                    history.floor = review.key[:TIME]
                    return
                events.report(subject.key, subject, finding, review.key)
                watched |= events.watched(subject.key)

    def add_word(self, subject: Subject, word: ProductWord) -> None:
        if finding := explain_word(subject.history, word.signal, word.review_keys, self._name_of):
            self._events.report(subject.key, subject, finding, word.last_key)

    def _explain(self, subject: Subject, shift: Shift) -> Finding:
        return explain(subject, shift, self._baselines, self._name_of)

    def _name_of(self, rate: Rate) -> tuple[str, str]:
        return names_of(self._taxonomy(), rate)

    def _is_widespread(self, finding: Finding) -> bool:
        """Whether a category's shift is more than a few products' own."""
        complaints = filter(None, map(self._category_complaints.get, finding.review_keys))
        products = Counter(complaint.product_id for complaint in complaints)
        if products.pop(None, 0) >= products.total():
            return True
        return len(products) >= _LEAST_PRODUCTS and 3 * max(products.values()) <= products.total()
