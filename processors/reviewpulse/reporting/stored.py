"""One analysed review with its masked text, as it travels to the store."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import msgspec

from reviewpulse.counting.excerpts import WHOLE_TEXT
from reviewpulse.counting.versions import FUTURE, ReviewVersion, votes_of
from reviewpulse.epoch import milliseconds
from reviewpulse.privacy import mask
from reviewpulse.records.result import Mention, Result
from reviewpulse.records.review import Polarity, Review, Span
from reviewpulse.reporting.meanings import Complaint, measure

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer

OVERALL = "overall"
"""The group of verdicts on the whole product. They say that something is wrong, but not what."""

MAX_MENTIONS = 1_000
"""Further ones count, but their places in the text are not kept."""
MAX_VECTORS = 24
"""So many complaints of a review get a vector."""
_LONG_CLAUSE = 100
"""In bytes. A longer one is about several things, so only a mention's own words stand for it."""


class StoredMention(msgspec.Struct, array_like=True, gc=False):
    """A mention, without the words that its spans point to."""

    group: str
    polarity: Polarity
    confidence: float
    problem: str | None
    aspect_span: Span | None
    opinion_span: Span
    clause_span: Span
    vector: bytes = b""
    """The meaning of a complaint's words, in one signed byte a dimension."""
    clarity: float = 0.0
    """How plainly it says what is wrong: see `meanings.measure`."""


class StoredDanger(msgspec.Struct, array_like=True, gc=False):
    """The gravest danger that a review reports, and where it does."""

    kind: str
    severity: str
    span: Span


class StoredReview(msgspec.Struct, array_like=True, kw_only=True, gc=False):
    """The current version of a review, or of a follow-up to it. New fields go last."""

    format: Literal[1] = 1
    id: str
    follow_up: bool
    product_id: str | None
    product_name: str | None
    category: str
    time: int
    arrived: int
    rating: float | None
    attributes: dict[str, str]
    language: str | None
    sentiment: Polarity | None
    text: str
    """Whole, and masked."""
    votes: dict[str, int]
    """Each group's intensity, as the aggregates count it."""
    problems: list[str]
    mentions: list[StoredMention]
    danger: StoredDanger | None
    model: str

    def unlisted(self) -> list[StoredMention]:
        """The complaints that can be clustered."""
        return [mention for mention in self.mentions if mention.vector and not mention.problem]


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(StoredReview).decode


def attach_stored(
    analysed: Sequence[tuple[Review, Result, ReviewVersion]], analyzer: "Analyzer | None"
) -> None:
    """Give each version that counts its `stored` form, which the ledger passes on if it wins."""
    pairs = [
        (version, _stored(review, result, version))
        for review, result, version in analysed
        if not review.deleted and FUTURE not in result.flags
    ]
    complaints = [(stored, mention) for _, stored in pairs for mention in _complaints(stored)]
    if complaints and analyzer:
        found = measure(analyzer, [_words(stored.text, mention) for stored, mention in complaints])
        for (_, mention), (vector, clarity) in zip(complaints, found, strict=True):
            mention.vector, mention.clarity = vector, clarity
    for version, stored in pairs:
        version.stored = encode(stored)


def _complaints(stored: StoredReview) -> list[StoredMention]:
    """One for each problem of a clause, or else for the clause."""
    found: dict[tuple[Span, str | None], StoredMention] = {}
    for mention in stored.mentions:
        if mention.polarity == "negative" and mention.group != OVERALL:
            found.setdefault((mention.clause_span, mention.problem), mention)
    listed = {span for span, problem in found if problem}
    return [m for m in found.values() if m.problem or m.clause_span not in listed][:MAX_VECTORS]


def _words(text: str, mention: StoredMention) -> Complaint:
    clause, opinion = text[slice(*mention.clause_span)], text[slice(*mention.opinion_span)]
    if mention.aspect_span and len(clause.encode(errors="replace")) > _LONG_CLAUSE:
        clause = f"{text[slice(*mention.aspect_span)]} {opinion}"
    return Complaint(clause, opinion, mention.problem)


def _stored(review: Review, result: Result, version: ReviewVersion) -> StoredReview:
    assert result.id is not None and result.timestamp is not None
    mentions = [_mention(mention) for mention in result.mentions]
    danger, excerpt = result.danger, version.excerpt
    return StoredReview(
        id=result.id,
        follow_up=review.follow_up,
        product_id=result.product_id,
        product_name=result.product_name,
        category=result.grouping_category,
        time=milliseconds(result.timestamp.replace(microsecond=0)),
        arrived=version.arrived,
        rating=result.rating,
        attributes=result.attributes,
        language=result.language,
        sentiment=result.sentiment.label if result.sentiment else None,
        text=excerpt.text if excerpt and len(review.text) <= WHOLE_TEXT else mask(review.text),
        votes=version.votes or votes_of(result),
        problems=sorted({m.problem for m in mentions if m.problem}),
        mentions=mentions[:MAX_MENTIONS],
        danger=StoredDanger(danger.kind, danger.severity, danger.span) if danger else None,
        model=result.model,
    )


def _mention(mention: Mention) -> StoredMention:
    aspect, opinion = mention.aspect_span or mention.opinion_span, mention.opinion_span
    return StoredMention(
        mention.group,
        mention.polarity,
        mention.confidence,
        mention.problem,
        mention.aspect_span,
        opinion,
        mention.clause_span or (min(aspect[0], opinion[0]), max(aspect[1], opinion[1])),
    )
