"""One analysed review with its masked text, as it travels to the store."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

import msgspec
import numpy as np

from reviewpulse.arrays import Floats
from reviewpulse.counting.versions import FUTURE, ReviewVersion, votes_of
from reviewpulse.epoch import milliseconds
from reviewpulse.privacy import mask
from reviewpulse.records.result import Mention, Result
from reviewpulse.records.review import Polarity, Review, Span

OVERALL = "overall"
"""The group of verdicts on the whole product. They say that something is wrong, but not what."""

MAX_MENTIONS = 1_000
"""Further ones count, but their places in the text are not kept."""
MAX_VECTORS = 8
VECTOR_SCALE = 127
_LONGEST_CLAUSE = 300
_VAGUE = {
    "a plea": ["please fix it", "please change it back", "希望改进", "赶紧修复"],
    "a verdict": ["it is terrible", "very disappointed", "so annoying", "太差了", "很失望"],
    "a warning": ["do not buy it", "waste of money", "大家不要买", "差评"],
    "what they did": ["I returned it", "I will use another brand", "已经退货了", "再也不来了"],
}
"""Remarks that name no fault. Complaints that mean about the same are not clustered."""
_VAGUE_COSINE = 0.8


class StoredMention(msgspec.Struct, array_like=True, gc=False):
    """A mention, without the words that its spans point to."""

    group: str
    polarity: Polarity
    confidence: float
    problem: str | None
    aspect_span: Span | None
    opinion_span: Span
    clause_span: Span

    @property
    def is_unlisted(self) -> bool:
        """Whether this is a complaint that the catalogue has no entry for."""
        return self.polarity == "negative" and self.problem is None and self.group != OVERALL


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
    topics: list[int]
    model: str
    vectors: bytes
    """The meaning of each of its first unlisted complaints, in one signed byte a dimension.

    A vague one has zeros.
    """

    def unlisted(self) -> list[StoredMention]:
        """The complaints that `vectors` stand for: one for each clause."""
        by_clause = {m.clause_span: m for m in reversed(self.mentions) if m.is_unlisted}
        return [by_clause[span] for span in sorted(by_clause)[:MAX_VECTORS]]


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(StoredReview).decode


def attach_stored(
    analysed: Sequence[tuple[Review, Result, ReviewVersion]],
    vectors_of: Callable[[list[str]], Floats] | None,
) -> None:
    """Give each version that counts its `stored` form, which the ledger passes on if it wins."""
    pairs = [
        (version, _stored(review, result, version))
        for review, result, version in analysed
        if not review.deleted and FUTURE not in result.flags
    ]
    clauses = [
        [stored.text[slice(*m.clause_span)][:_LONGEST_CLAUSE] for m in stored.unlisted()]
        for _, stored in pairs
    ]
    distinct = list(dict.fromkeys(clause for own in clauses for clause in own))
    vectors: dict[str, bytes] = {}
    if distinct and vectors_of:
        meanings = vectors_of(distinct)
        specific = (meanings @ _vague_vectors(vectors_of).T).max(1, keepdims=True) < _VAGUE_COSINE
        rows = np.rint(meanings * specific * VECTOR_SCALE).astype(np.int8)
        vectors = dict(zip(distinct, map(bytes, rows), strict=True))
    for (version, stored), own in zip(pairs, clauses, strict=True):
        stored.vectors = b"".join([vectors.get(clause, b"") for clause in own])
        version.stored = encode(stored)


@lru_cache(maxsize=1)
def _vague_vectors(vectors_of: Callable[[list[str]], Floats]) -> Floats:
    return vectors_of([remark for remarks in _VAGUE.values() for remark in remarks])


def _stored(review: Review, result: Result, version: ReviewVersion) -> StoredReview:
    assert result.id is not None and result.timestamp is not None
    mentions = [_mention(mention) for mention in result.mentions]
    danger = result.danger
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
        text=mask(review.text),
        votes=version.votes or votes_of(result),
        problems=sorted({m.problem for m in mentions if m.problem}),
        mentions=mentions[:MAX_MENTIONS],
        danger=StoredDanger(danger.kind, danger.severity, danger.span) if danger else None,
        topics=[topic.id for topic in result.topics],
        model=result.model,
        vectors=b"",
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
