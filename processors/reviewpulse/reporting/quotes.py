"""Chooses the quotes that state a problem best."""

import re
from collections.abc import Iterable

from reviewpulse.arrays import Floats
from reviewpulse.epoch import moment
from reviewpulse.records.review import Span
from reviewpulse.reporting.meanings import VECTOR_SCALE, vectors_in
from reviewpulse.reporting.records import Quote
from reviewpulse.reporting.stored import StoredMention, StoredReview

Statement = tuple[StoredReview, StoredMention]

QUOTES = 3
_WIDTH = 200
"""The most bytes in a quote, which allows fewer Chinese characters than Latin ones."""
_SENTENCE_END = re.compile(r"[。！？!?\n]|\.(?!\w)|<br ?/?>")
_WORD_END = re.compile(r"[\s，,；;]")


def width(text: str) -> int:
    return len(text.encode(errors="replace"))


def best_quotes(candidates: Iterable[Statement], meaning: Floats | None = None) -> list[Quote]:
    """The surest mentions whose clauses are neither a bare word nor a ramble, one a review.

    A complaint should also be clear, and near to the `meaning` of its problem's others.
    """

    def merit(candidate: Statement) -> float:
        review, mention = candidate
        size = width(review.text[slice(*mention.clause_span)])
        awkward = max(0, 21 - size) / 60 + max(0, 45 - size) / 150 + max(0, size - 90) / 300
        merit = mention.confidence / 2 - awkward
        if meaning is not None and mention.vector:
            merit += mention.clarity + float(vectors_in(mention.vector)[0] @ meaning) / VECTOR_SCALE
            merit += 0.15 * (review.sentiment == "negative")
        return merit

    quotes: list[Quote] = []
    for review, mention in sorted(candidates, key=merit, reverse=True):
        new = quote(review, mention.clause_span)
        if all(new.id != old.id and _said(new) != _said(old) for old in quotes):
            quotes.append(new)
        if len(quotes) == QUOTES:
            break
    return quotes


def quote(review: StoredReview, span: Span) -> Quote:
    """The span with as much of its sentence as fits. It is an unbroken piece of the masked text."""
    text, (start, end) = review.text, span
    end = min(end, start + 2 * _WIDTH)
    room = max(0, _WIDTH - width(text[start:end])) * (end - start) // (width(text[start:end]) or 1)
    low, high = max(0, start - room // 2), min(len(text), end + room // 2)
    before = [found.end() for found in _SENTENCE_END.finditer(text, low, start)]
    if before:
        low = before[-1]
    elif low:
        low = found.end() if (found := _WORD_END.search(text, low, start)) else start
    if found := _SENTENCE_END.search(text, max(start, end - 1), high):
        high = max(end, found.start() if found[0].startswith("<") else found.end())
    elif high < len(text):
        high = max([end, *(found.start() for found in _WORD_END.finditer(text, end, high))])
    low += len(text[low:start]) - len(text[low:start].lstrip())
    piece = text[low:end] + text[end:high].rstrip()
    place = start - low, end - low
    return Quote(review.id, piece, place, review.product_id, moment(review.time), review.rating)


def _said(quote: Quote) -> str:
    return quote.text[slice(*quote.span)].casefold()
