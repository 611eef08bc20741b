"""More labelled reviews, made from labelled ones without changing what their labels mean."""

import random
import re
from collections.abc import Callable

from msgspec.structs import replace

from reviewpulse.records.review import LabelledMention, Review, Span

_JOINERS = {
    "zh": ["，", "，", "，但是", "，不过", "，就是", " ", "，可惜"],
    "en": [", but ", " but ", ", while ", ", ", "; ", " and ", ", although "],
}
_CLAUSE = re.compile(r"[^，。！？；,.!?;\n]+")
_LONGEST_TO_JOIN = {"zh": 30, "en": 90}


def augment(reviews: list[Review], language: str, seed: int) -> list[Review]:
    """About as many again: with aspects swapped, cut to one clause, or joined to an opposite."""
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
    return made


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
    for start, end in sorted({m.aspect_span for m in mentions if m.aspect_span}, reverse=True):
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
