"""The excerpt of every review that complains, so that an alert can quote those that still stand."""

import re
import zlib
from typing import NamedTuple

import msgspec

from reviewpulse.alerts.review_keys import ReviewKey, moment_of
from reviewpulse.alerts.traits import WORD, Rate
from reviewpulse.counting.excerpts import Excerpt, around
from reviewpulse.records.alert import Alert, Quote
from reviewpulse.records.review import Span
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import Table

_QUOTES = 3
_QUOTE_LENGTH = 200
_PHRASE_LENGTH = 80
_TELLING_BYTES = 40
"""About eight English words, or 13 Chinese characters."""
_NOT_LETTERS = re.compile(r"[\W\d_]+")


class Complaint(msgspec.Struct, array_like=True, gc=False):
    """A review that complains of something, as it is kept for quoting."""

    id: str | None
    product_id: str | None
    category: str
    excerpt: Excerpt
    in_event: bool = False
    """Its product had an open shift when it came."""
    unhappy: int = 0
    """From 0 to 2: one for a negative text, and one for a low rating."""

    @property
    def checksum(self) -> int:
        """The same for copies that differ only in case, digits or punctuation."""
        return zlib.crc32(_NOT_LETTERS.sub("", self.excerpt.text.lower()).encode())

    def names(self, word: str) -> bool:
        """Whether the word is in the aspect or the opinion of a complaint, and not just near it."""
        text, remarks = self.excerpt.text, self.excerpt.remarks
        return any(
            word in text[slice(*span)].lower()
            for remark in remarks
            for span in (remark.aspect_span, remark.opinion_span)
            if span and span != remark.clause_span and remark.polarity == "negative"
        )

    def clause_with(self, word: str) -> Span | None:
        """The complaint in which it uses a word, cut to the length of a phrase."""
        plain = self.excerpt.text.lower()
        for remark in self.excerpt.remarks:
            start, end = remark.passage
            if remark.polarity == "negative" and (at := plain.find(word, start, end)) >= 0:
                start = max(start, min(at - _PHRASE_LENGTH // 2, end - _PHRASE_LENGTH))
                return _widened_to_words(plain, start, min(end, start + _PHRASE_LENGTH))
        return (at, at + len(word)) if (at := plain.find(word)) >= 0 else None


COMPLAINTS = Table(AlertKeys.COMPLAINT, Complaint)
CATEGORY_COMPLAINTS = Table(AlertKeys.CATEGORY_COMPLAINT, Complaint)
"""The copies that a category's engine keeps."""


class _Grounds(NamedTuple):
    """How well a review bears an alert out, and in which words."""

    fit: float
    span: Span | None


class Complaints:
    """The stored complaints, by review key."""

    def __init__(self, state: State, table: Table[Complaint]) -> None:
        self._state = state
        self._table = table

    def put(self, review_key: ReviewKey, encoded: bytes) -> None:
        self._state[self._table.prefix + review_key] = encoded

    def get(self, review_key: ReviewKey) -> Complaint | None:
        return self._table.get(self._state, review_key)

    def delete(self, review_key: ReviewKey) -> None:
        self._table.delete(self._state, review_key)

    def quotes(
        self, kept: list[ReviewKey], others: list[ReviewKey], alert: Alert, rate: Rate | None
    ) -> dict[ReviewKey, Quote]:
        """Those of `kept` that still stand, and then the best and last of the others.

        Without a rate, they are reports of a danger.
        """
        found = self._quotable(kept, alert, rate)
        if len(found) < _QUOTES:
            more = self._quotable([key for key in others[::-1] if key not in kept], alert, rate)
            found += sorted(more, key=lambda each: -each[0])
        keys = {id(quote): key for _, key, quote in found}
        return {keys[id(quote)]: quote for quote in varied([quote for _, _, quote in found])}

    def _quotable(
        self, review_keys: list[ReviewKey], alert: Alert, rate: Rate | None
    ) -> list[tuple[float, ReviewKey, Quote]]:
        found = []
        for key in review_keys:
            complaint = self.get(key)
            if complaint is None or alert.product_id not in (None, complaint.product_id):
                continue
            if grounds := _grounds(complaint, alert, rate):
                text, span = around(complaint.excerpt.text, grounds.span, _QUOTE_LENGTH)
                quote = Quote(complaint.id, complaint.product_id, moment_of(key), text, span)
                found.append((grounds.fit, key, quote))
        return found


def varied(quotes: list[Quote]) -> list[Quote]:
    """The first few, where those that repeat the words of an earlier one come last."""
    words = [one.text[slice(*one.span)] if one.span else one.text for one in quotes]
    order = sorted(range(len(quotes)), key=lambda place: words[place] in words[:place])
    return [quotes[place] for place in order[:_QUOTES]]


def _widened_to_words(text: str, start: int, end: int) -> Span:
    while start and text[start - 1 : start + 1].isascii() and text[start - 1 : start + 1].isalpha():
        start -= 1
    while (
        end < len(text) and text[end - 1 : end + 1].isascii() and text[end - 1 : end + 1].isalpha()
    ):
        end += 1
    return start, end


def _grounds(complaint: Complaint, alert: Alert, rate: Rate | None) -> _Grounds | None:
    excerpt = complaint.excerpt
    if rate is None or rate.measure == "ailment":
        return _Grounds(0, excerpt.danger) if excerpt.danger else None
    if rate.measure == "phrase":
        word = rate.name.removeprefix(WORD)
        return _Grounds(0, complaint.clause_with(word)) if word in excerpt.words else None
    fits = [
        _Grounds(
            (remark.problem == alert.problem is not None)
            + (remark.group == alert.group)
            + remark.confidence
            # An unhappy customer's whole clause tells more than a fragment, or an aside in praise.
            + complaint.unhappy / 4
            + min(1, len(excerpt.text[slice(*remark.passage)].encode()) / _TELLING_BYTES) / 2,
            remark.passage,
        )
        for remark in excerpt.remarks
        if remark.polarity == "negative"
        and rate.group in (None, remark.group)
        and rate.problem in (None, remark.problem)
    ]
    return max(fits, default=None if rate.group else _Grounds(-1, None))
