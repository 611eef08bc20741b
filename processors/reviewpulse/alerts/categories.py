"""Watches a category as a whole: a sample of its products' reviews, and the words of them all."""

from collections.abc import Callable

from reviewpulse.alerts.emerging import EmergingDetector, NewWord
from reviewpulse.alerts.events import Events
from reviewpulse.alerts.messages import CategoryReview, Message, ProductWord
from reviewpulse.alerts.open_alerts import WORDS, OpenAlerts
from reviewpulse.alerts.review_keys import second_of, time_of
from reviewpulse.alerts.subjects import Subjects
from reviewpulse.alerts.tracking import Tracker
from reviewpulse.alerts.traits import READ
from reviewpulse.epoch import DAY


class CategoryWatch:
    """Takes the reviews of an engine's categories, whichever engines have their products."""

    def __init__(
        self,
        open_alerts: OpenAlerts,
        subjects: Subjects,
        events: Events,
        tracker: Tracker,
        emerging: EmergingDetector,
        send: Callable[[str, Message], None],
    ) -> None:
        self._open_alerts = open_alerts
        self._complaints = open_alerts.category_complaints
        self._subjects = subjects
        self._events = events
        self._tracker = tracker
        self._emerging = emerging
        self._send = send

    def add(self, sent: CategoryReview) -> None:
        category, review = sent.category, sent.review
        if sent.complaint:
            self._complaints.put(review.key, sent.complaint)
        if sent.sampled:
            whole = self._subjects.of(None, category)
            if sent.has_product and not whole.history.floor:
                # On the first day, products turn up in no random order.
                whole.history.floor = second_of(time_of(review.key) + DAY)
            self._tracker.add(whole, review)
        if READ in review.traits:
            self._events.count(WORDS + category, review, 1)
            scope = f"{sent.language} {category}"
            if new_word := self._emerging.add(scope, review, self._open_alerts.now):
                self._report(new_word, sent)

    def withdraw(self, sent: CategoryReview) -> None:
        category, review = sent.category, sent.review
        whole = self._subjects.of(None, category)
        if whole.history.remove(review.key) or sent.sampled:
            self._events.count(whole.key, review, -1)
        self._events.count(WORDS + category, review, -1)
        self._complaints.delete(review.key)
        self._open_alerts.unquote(review.key)
        self._emerging.withdraw(f"{sent.language} {category}", review)

    def _report(self, word: NewWord, sent: CategoryReview) -> None:
        key, complaints = sent.review.key, word.complaints
        if (product_id := word.product_id) is not None:
            keys = [key for key, one in complaints.items() if one.product_id == product_id]
            self._send(product_id, ProductWord(product_id, word.signal, keys, key))
            return
        # It adds nothing if it is how customers put what has woken someone already.
        alerted = {one.product_id for one in complaints.values() if one.in_event}
        if 2 * sum(one.product_id in alerted for one in complaints.values()) < len(complaints):
            whole = self._subjects.of(None, sent.category)
            self._events.report(WORDS + sent.category, whole, word.finding(), key)
