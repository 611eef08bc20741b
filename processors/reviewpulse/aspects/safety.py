"""Find the reviews that report a danger."""

import re

import numpy as np

from reviewpulse.aspects.intensity import NEGATION
from reviewpulse.aspects.terms import Terms
from reviewpulse.records.review import Span
from reviewpulse.text.vocabulary import UNKNOWN, Encoded

# Fearing, preventing or asking about a danger is no report of it.
_UNREAL = re.compile(
    r"担心|怕|防|抗|避免|万一|如果|会不会|是否|从未|\b(?:zero|nor|if|afraid|worr|fear|prevent|avoid|anti)"
)
# "没几天就冒烟" and "wasn't even on and it caught fire" negate something else.
_NEW_STATEMENT = re.compile(r".*(?:就|却|还是|竟然|居然|\b(?:and|but|when|until|before|then)\b)")
_REACH = {"zh": 8, "en": 30}


def reviews_with_danger(encoded: Encoded, dangers: Terms) -> dict[int, Span]:
    text = encoded.text
    found = dangers.best_in(text.source, text.clause_spans)
    reviews: dict[int, Span] = {}
    for clause in np.flatnonzero(found[:, 0] >= 0):
        _, start, end = found[clause]
        first, last = np.searchsorted(text.starts, [start, end - 1], "right") - 1
        # 漏电话 and 接触电源 hold a danger's characters only by chance.
        straddles = (text.starts[first] < start and encoded.word_ids[first] != UNKNOWN) or (
            text.ends[last] > end and encoded.word_ids[last] != UNKNOWN
        )
        reach = max(text.clause_spans[clause, 0], start - _REACH[text.language])
        before = _NEW_STATEMENT.sub("", text.source.text[reach:start], count=1)
        if not ((straddles and first != last) or NEGATION.search(before) or _UNREAL.search(before)):
            review = int(np.searchsorted(text.review_word_bounds, first, "right")) - 1
            reviews[review] = int(text.source.origins[start]), int(text.source.origins[end])
    return reviews
