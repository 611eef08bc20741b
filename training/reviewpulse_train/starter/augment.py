"""More labelled reviews, made from labelled ones."""

import random
import re
from collections.abc import Callable

from msgspec.structs import replace

from reviewpulse.aspects.intensity import NEGATION
from reviewpulse.records.review import LabelledMention, Polarity, Review, Span

_JOINERS = {
    "zh": ["，", "，", "，但是", "，不过", "，就是", " ", "，可惜"],
    "en": [", but ", " but ", ", while ", ", ", "; ", " and ", ", although "],
}
# An opinion that is a bare adjective, and the ways to negate it.
_NEGATIONS = {
    "zh": (
        re.compile("(?:很|挺|非常|特别|比较)(?!不|有|可以|一般)([^的了]{1,2})"),
        ["不", "不", "不太", "不很", "不是很", "不算", "并不", "不怎么", "一点也不"],
    ),
    "en": (
        re.compile(r"(?:(?<= is )|(?<= are )|(?<= was ))([a-z]+)"),
        ["not ", "not ", "not very ", "never ", "not that ", "not at all "],
    ),
}
# The sign of these depends on the aspect, so their aspect is never swapped.
_DIMENSION = re.compile("[高低大小快慢长短轻重硬软薄厚紧松多少]")
_CLAUSE = re.compile(r"[^，。！？；,.!?;\n]+")
_LONGEST_TO_JOIN = {"zh": 30, "en": 90}


def augment(reviews: list[Review], language: str, seed: int) -> list[Review]:
    """About as many again: aspects swapped, one clause alone, opposites joined, or negated."""
    chance = random.Random(seed)
    aspects = [
        r.text[slice(*m.aspect_span)] for r in reviews for m in r.mentions or [] if m.aspect_span
    ]
    clauses = [clause for review in reviews for clause in _clauses(review)]
    short = [clause for clause in clauses if len(clause.text) <= _LONGEST_TO_JOIN[language]]
    praise, blame = (
        [c for c in short if {m.polarity for m in c.mentions or []} == {polarity}]
        for polarity in ("positive", "negative")
    )
    made = [
        _swap_aspects(r, lambda: chance.choice(aspects))
        for r in chance.sample(reviews, len(reviews) // 2)
    ]
    made += chance.sample(clauses, min(len(clauses), len(reviews) // 4))
    for _ in range(len(reviews) // 4 if praise and blame else 0):
        first, second = chance.sample([chance.choice(praise), chance.choice(blame)], 2)
        made.append(_join(first, chance.choice(_JOINERS[language]), second))
    negated = [found for clause in clauses if (found := _negate(clause, language, chance))]
    return made + chance.sample(negated, min(len(negated), len(reviews) // 6))


def one_sided(reviews: list[Review]) -> list[Review]:
    """The clauses that only praise or only blame, as reviews of that sentiment."""
    return [
        Review(text=clause.text, sentiment=polarities.pop())
        for review in reviews
        for clause in _clauses(review)
        if (polarities := {m.polarity for m in clause.mentions or []})
        in ({"positive"}, {"negative"})
    ]


def _negate(review: Review, language: str, chance: random.Random) -> Review | None:
    """A review of one plain opinion, saying the opposite."""
    (mention, *others), (pattern, negations) = review.mentions or [], _NEGATIONS[language]
    if others or not mention.opinion_span or mention.polarity == "neutral":
        return None
    start, end = mention.opinion_span
    found = pattern.fullmatch(review.text, start, end)
    if not found or review.text[end:] or NEGATION.search(review.text):
        return None
    words = chance.choice(negations) + found[1]
    text, (moved,) = _splice(review.text, [mention], (start, end), words)
    opposite: Polarity = "negative" if mention.polarity == "positive" else "positive"
    return Review(text=text, mentions=[replace(moved, polarity=opposite)])


def _moved(mentions: list[LabelledMention], move: Callable[[int], int]) -> list[LabelledMention]:
    def moved(span: Span | None) -> Span | None:
        return span and (move(span[0]), move(span[1]))

    return [
        replace(m, aspect_span=moved(m.aspect_span), opinion_span=moved(m.opinion_span))
        for m in mentions
    ]


def _spans(mention: LabelledMention) -> list[Span]:
    return [span for span in (mention.aspect_span, mention.opinion_span) if span]


def _swap_aspects(review: Review, draw: Callable[[], str]) -> Review:
    text, mentions = review.text, review.mentions or []
    edges = {edge for mention in mentions for span in _spans(mention) for edge in span}
    bound = {
        m.aspect_span
        for m in mentions
        if _DIMENSION.search(text[slice(*m.opinion_span)] if m.opinion_span else text)
    }
    free = {m.aspect_span for m in mentions if m.aspect_span and m.aspect_span not in bound}
    for start, end in sorted(free, reverse=True):
        if not any(start < edge < end for edge in edges):
            text, mentions = _splice(text, mentions, (start, end), draw())
    return Review(text=text, mentions=mentions)


def _splice(
    text: str, mentions: list[LabelledMention], span: Span, words: str
) -> tuple[str, list[LabelledMention]]:
    growth = len(words) - (span[1] - span[0])
    moved = _moved(mentions, lambda edge: edge + growth * (edge >= span[1]))
    return text[: span[0]] + words + text[span[1] :], moved


def _clauses(review: Review) -> list[Review]:
    """The clauses that hold whole mentions, and no part of any other."""
    found = []
    for clause in _CLAUSE.finditer(review.text):
        start, end = clause.span()
        inside = [
            m for m in review.mentions or [] if any(a < end and b > start for a, b in _spans(m))
        ]
        if inside and all(start <= a and b <= end for m in inside for a, b in _spans(m)):
            found.append(Review(text=clause[0], mentions=_moved(inside, (-start).__add__)))
    return found


def _join(first: Review, joiner: str, second: Review) -> Review:
    shifted = _moved(second.mentions or [], (len(first.text) + len(joiner)).__add__)
    return Review(text=first.text + joiner + second.text, mentions=(first.mentions or []) + shifted)
