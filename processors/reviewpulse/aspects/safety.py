"""Find the reviews that report a danger. The taxonomy has the words, and this reads around them."""

import re

import numpy as np

from reviewpulse.aspects.danger_cues import ENGLISH, MANDARIN, Cues
from reviewpulse.aspects.terms import Terms
from reviewpulse.records.review import Span
from reviewpulse.text.vocabulary import UNKNOWN, Encoded

_ROUNDS = 3
"""A search finds one word in a clause. The next looks on both sides of each that was dismissed."""
_REACH = 70
_STORY_REACH = 1500
_STOP = re.compile(r"[。.!?！？;；\n]")


def reviews_with_danger(encoded: Encoded, dangers: Terms) -> dict[int, Span]:
    """Each such review's index, and the place of the danger in its original text."""
    text, source = encoded.text, encoded.text.source
    cues = MANDARIN if text.language == "zh" else ENGLISH
    spans = text.clause_spans
    reviews: dict[int, Span] = {}
    for _ in range(_ROUNDS):
        found = dangers.best_in(source, spans)
        hits = np.flatnonzero(found[:, 0] >= 0)
        rest = []
        for (_, start, end), (low, high) in zip(
            found[hits].tolist(), spans[hits].tolist(), strict=True
        ):
            first, last = np.searchsorted(text.starts, [start, end - 1], "right") - 1
            # 漏电话 and 接触电源 hold a danger's characters only by chance.
            straddles = first != last and (
                (text.starts[first] < start and encoded.word_ids[first] != UNKNOWN)
                or (text.ends[last] > end and encoded.word_ids[last] != UNKNOWN)
            )
            review = int(np.searchsorted(text.review_word_bounds, first, "right")) - 1
            head, tail = text.review_word_bounds[review : review + 2]
            whole = text.starts[head], text.ends[tail - 1]
            if not straddles and _is_report(source.text, start, end, whole, cues):
                reviews.setdefault(review, (int(source.origins[start]), int(source.origins[end])))
            else:
                rest += [(low, start), (end, high)]
        if not rest:
            break
        spans = np.array(rest, spans.dtype)
    return reviews


def _is_report(text: str, start: int, end: int, review: Span, cues: Cues) -> bool:
    before = _STOP.split(text[max(0, start - _REACH) : start])[-1]
    word, after = text[start:end], text[end : end + _REACH].partition("\n")[0]
    statement = cues.new_statement.sub("", before, count=1)
    if cues.denied.search(statement) or cues.unreal.search(before) or cues.undone.match(after):
        return False
    sentence = f"{before}<{word}>{_STOP.split(after)[0]}"
    if cues.harmless.search(sentence):
        return False
    if not all(needs.search(sentence) for words, needs in cues.vague if words.fullmatch(word)):
        return False
    near = max(review[0], start - _STORY_REACH), min(review[1], end + _STORY_REACH)
    return not cues.story.search(text, *near) or bool(cues.own.search(sentence))
