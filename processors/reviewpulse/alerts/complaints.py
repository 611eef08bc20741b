"""The excerpt of every review that complains, so that an alert can quote those that still stand."""

from collections.abc import Iterable

import msgspec

from reviewpulse.alerts.review_keys import NAME, ReviewKey, moment_of
from reviewpulse.counting.excerpts import Excerpt, around
from reviewpulse.records.alert import Alert, Quote
from reviewpulse.records.review import Span
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import Table

_QUOTES = 3
_QUOTE_LENGTH = 200


class Complaint(msgspec.Struct, array_like=True, gc=False):
    """A review that complains of something, as it is kept for quoting."""

    id: str | None
    product_id: str | None
    category: str
    excerpt: Excerpt

    @property
    def scope(self) -> str:
        """Words are counted for each language and category."""
        return f"{self.excerpt.language} {self.category}"


COMPLAINTS = Table(AlertKeys.COMPLAINT, Complaint)


class Complaints:
    """The stored complaints, by review key."""

    def __init__(self, state: State) -> None:
        self._state = state

    def put(self, review_key: ReviewKey, complaint: Complaint) -> None:
        COMPLAINTS.set(self._state, review_key[:NAME], complaint)

    def get(self, review_key: ReviewKey) -> Complaint | None:
        return COMPLAINTS.get(self._state, review_key[:NAME])

    def take(self, review_key: ReviewKey, review_id: str | None) -> Complaint | None:
        complaint = self.get(review_key)
        if complaint is None or complaint.id != review_id:
            return None
        COMPLAINTS.delete(self._state, review_key[:NAME])
        return complaint

    def quotes(self, review_keys: Iterable[ReviewKey], alert: Alert) -> dict[bytes, Quote]:
        """The first of these that bear the alert out, each with another text."""
        quotes: dict[bytes, Quote] = {}
        repeats: dict[bytes, Quote] = {}
        for review_key in review_keys:
            complaint = self.get(review_key)
            if complaint is None or alert.product_id not in (None, complaint.product_id):
                continue
            fits, span = _grounds(complaint.excerpt, alert)
            if fits:
                text, span = around(complaint.excerpt.text, span, _QUOTE_LENGTH)
                quote = Quote(complaint.id, complaint.product_id, moment_of(review_key), text, span)
                is_repeat = any(text == other.text for other in quotes.values())
                (repeats if is_repeat else quotes)[review_key[:NAME]] = quote
                if len(quotes) == _QUOTES:
                    break
        return dict(list((quotes | repeats).items())[:_QUOTES])


def _grounds(excerpt: Excerpt, alert: Alert) -> tuple[bool, Span | None]:
    if alert.kind == "safety":
        return excerpt.danger is not None, excerpt.danger
    if alert.kind == "emerging":
        word = alert.words[0]
        start = excerpt.text.lower().find(word)
        return word in excerpt.words, (start, start + len(word)) if start >= 0 else None
    for remark in excerpt.remarks:
        if remark.group == alert.group and remark.polarity == "negative":
            ends = [*remark.opinion_span, *(remark.aspect_span or ())]
            near = max(ends) - min(ends) < _QUOTE_LENGTH // 2
            return True, (min(ends), max(ends)) if near else remark.opinion_span
    return False, None
