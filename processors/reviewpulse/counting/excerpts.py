"""What is kept of a review's text, for quotes and for the page. It is masked and short."""

import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec

from reviewpulse.privacy import mask
from reviewpulse.records.result import Result
from reviewpulse.records.review import Polarity, Review, Span

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer
    from reviewpulse.topics.documents import Documents

WHOLE_TEXT = 400
"""A longer review is cut."""
MAX_WORDS = 24
_MAX_PIECES = 8
_LEAST_MARGIN = 40
_NEAR = 15
_PASSAGE = 100
_CLAUSE = 160
_CUT = "…"
_REST_OF_WORD = re.compile(r"(?<=[A-Za-z])[A-Za-z]{1,15}\b")
_START_OF_WORD = re.compile(r"\b[A-Za-z]{1,15}\Z")


class ExcerptMention(msgspec.Struct, array_like=True, gc=False):
    """A mention, with its spans in the excerpt."""

    group: str
    polarity: Polarity
    aspect_span: Span | None
    opinion_span: Span
    problem: str | None = None
    clause_span: Span | None = None
    confidence: float = 0

    @property
    def passage(self) -> Span:
        """The words that state it: its clause, or else its aspect and opinion."""
        if self.clause_span:
            return self.clause_span
        ends = [*self.opinion_span, *(self.aspect_span or ())]
        return (min(ends), max(ends)) if max(ends) - min(ends) < _PASSAGE else self.opinion_span


_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(list[ExcerptMention]).decode


class Excerpt(msgspec.Struct, array_like=True, gc=False):
    """The masked and shortened text of a review, with the places of its mentions."""

    text: str
    packed_remarks: msgspec.Raw
    """Few are ever read, so they pass through the stages as bytes."""
    danger: Span | None
    words: list[str]
    """The content words of its complaints."""
    language: str | None
    model: str
    reading: str = ""
    """From `reading_of`. It is empty if release 0.2.0 read the review."""
    product_name: str | None = None

    @property
    def remarks(self) -> list[ExcerptMention]:
        return _unpack(self.packed_remarks)

    def complaint_near(self, place: int) -> ExcerptMention | None:
        """The nearest complaint, if one is near."""

        def distance(remark: ExcerptMention) -> int:
            return max(remark.passage[0] - place, place - remark.passage[1] + 1, 0)

        complaints = (remark for remark in self.remarks if remark.polarity == "negative")
        return min(
            (one for one in complaints if distance(one) <= _NEAR), key=distance, default=None
        )


def reading_of(analyzer: "Analyzer") -> str:
    """A short name for all that decides how a text is read. Rates compare only within one."""
    # A bundle that has no reader takes the starter's.
    parts = (
        analyzer.bundle.digest,
        analyzer.reader.digest,
        analyzer.taxonomy.digest,
        analyzer.effort,
    )
    return f"{zlib.crc32(' '.join(parts).encode()):x}"


def excerpt_of(review: Review, result: Result, words: Sequence[str], reading: str = "") -> Excerpt:
    text = mask(review.text)
    remarks = [
        ExcerptMention(
            m.group,
            m.polarity,
            m.aspect_span,
            m.opinion_span,
            m.problem,
            m.clause_span,
            m.confidence,
        )
        for m in result.mentions
    ]
    danger = result.danger.span if result.danger else None
    if len(text) > WHOLE_TEXT:
        pieces = [_whole_words(text, *piece) for piece in _pieces(result, len(text))]
        text = _join(text, pieces)
        danger = _moved(danger, pieces)
        remarks = [
            msgspec.structs.replace(
                remark,
                aspect_span=_moved(remark.aspect_span, pieces),
                opinion_span=opinion,
                clause_span=_moved(remark.clause_span, pieces),
            )
            for remark in remarks
            if (opinion := _moved(remark.opinion_span, pieces))
        ]
    if words:
        # Only what stands in a complaint, so nothing that was masked or cut comes back as a word.
        spans = [r.clause_span or (0, len(text)) for r in remarks if r.polarity == "negative"]
        plain = " ".join(text[start:end] for start, end in spans).lower()
        words = [word for word in words if word in plain]
    packed, kept = msgspec.Raw(_pack(remarks)), list(words[:MAX_WORDS])
    source = reading or result.model, review.product_name
    return Excerpt(text, packed, danger, kept, result.language, result.model, *source)


def complaint_words(
    results: Sequence[Result], documents: Iterable["Documents"]
) -> list[Sequence[str]]:
    """For each review, the distinct content words with which it complains."""
    places: dict[str | None, list[tuple[Documents, int, int]]] = {}
    for part in documents:
        spans = pairwise(part.bounds.tolist())
        places.setdefault(part.language, []).extend((part, *span) for span in spans)
    unread = {language: iter(found) for language, found in places.items()}
    found: list[Sequence[str]] = []
    for result in results:
        words: Sequence[str] = ()
        if result.language in unread:
            part, start, end = next(unread[result.language])
            if result.danger_span or (result.sentiment and result.sentiment.label == "negative"):
                words = part.words[start:end]
            elif any(mention.intensity < 0 for mention in result.mentions):
                # Of a review that is pleased on the whole, only the clauses that are not.
                clauses = part.clauses[start:end].tolist()
                sizes = part.intensities[start:end].tolist()
                bad = {clause for clause, size in zip(clauses, sizes, strict=True) if size < 0}
                pairs = zip(part.words[start:end], clauses, strict=True)
                words = [word for word, clause in pairs if clause in bad]
        found.append(words and [word for word in dict.fromkeys(words) if 1 < len(word) <= 30])
    return found


def around(text: str, span: Span | None, length: int) -> tuple[str, Span | None]:
    """About so much of the text, with the span in its middle, and where the span then is."""
    if len(text) <= length:
        return text, span
    start = max(0, min(sum(span or (0, 0)) // 2 - length // 2, len(text) - length))
    first, last = _whole_words(text, start, start + length)
    pieces = [(min(first, max(start, span[0])) if span else first, last)]
    return _join(text, pieces), _moved(span, pieces)


def _pieces(result: Result, length: int) -> list[Span]:
    """The surroundings of the danger, then of each problem's worst mention, then of the rest."""
    worst_last = sorted(result.mentions, key=lambda m: -m.intensity)
    by_group = {m.problem or m.group: m for m in worst_last}
    anchors = [
        m.clause_span or m.opinion_span
        for m in sorted(by_group.values(), key=lambda m: m.intensity)
    ]
    if result.sentiment:
        complaints = sum(mention.intensity < 0 for mention in by_group.values())
        anchors.insert(complaints, result.sentiment.key_sentence)
    if result.danger:
        anchors.insert(0, result.danger.span)
    anchors = anchors[:_MAX_PIECES] or [(0, 0)]
    margin = max(_LEAST_MARGIN, WHOLE_TEXT // (2 * len(anchors)))
    pieces: list[Span] = []
    for start, end in sorted(anchors):
        start, end = max(0, start - margin), min(length, min(end, start + _CLAUSE) + margin)
        if pieces and start <= pieces[-1][1]:
            start, last = pieces.pop()
            end = max(end, last)
        pieces.append((start, end))
    return pieces


def _whole_words(text: str, start: int, end: int) -> Span:
    """The piece without the halves of English words at its ends."""
    if rest := _REST_OF_WORD.match(text, start):
        start = rest.end()
    is_inside = _REST_OF_WORD.match(text, end)
    if is_inside and (half := _START_OF_WORD.search(text, max(start, end - 15), end)):
        end = half.start()
    return start, end


def _join(text: str, pieces: list[Span]) -> str:
    joined = _CUT.join(text[start:end] for start, end in pieces)
    return _CUT * (pieces[0][0] > 0) + joined + _CUT * (pieces[-1][1] < len(text))


def _moved(span: Span | None, pieces: list[Span]) -> Span | None:
    """The place of a span in the joined pieces, if it starts in one."""
    offset = int(pieces[0][0] > 0)
    for start, end in pieces:
        if span and start <= span[0] < end:
            return span[0] - start + offset, min(span[1], end) - start + offset
        offset += end - start + 1
    return None
