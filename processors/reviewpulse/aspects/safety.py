"""Find the reviews that report a danger."""

import re

import numpy as np

from reviewpulse.arrays import Ints
from reviewpulse.aspects.intensity import NEGATION
from reviewpulse.aspects.terms import Terms
from reviewpulse.text.segment import Segmented

# Fearing, preventing or asking about a danger is no report of it.
_UNREAL = re.compile(
    r"担心|怕|防|抗|避免|万一|如果|会不会|是否|从未|\b(?:zero|nor|if|afraid|worr|fear|prevent|avoid|anti)"
)
# "没几天就冒烟" and "wasn't even on and it caught fire" negate something else.
_NEW_STATEMENT = re.compile(r".*(?:就|却|还是|竟然|居然|\b(?:and|but|when|until|before|then)\b)")
_REACH = {"zh": 8, "en": 30}


def reviews_with_danger(text: Segmented, dangers: Terms) -> Ints:
    found = dangers.best_in(text.source, text.clause_spans)
    reported = []
    for clause in np.flatnonzero(found[:, 0] >= 0):
        start = found[clause, 1]
        first = max(text.clause_spans[clause, 0], start - _REACH[text.language])
        before = _NEW_STATEMENT.sub("", text.source.text[first:start], count=1)
        if not NEGATION.search(before) and not _UNREAL.search(before):
            reported.append(start)
    words = np.searchsorted(text.starts, reported, "right") - 1
    return np.unique(np.searchsorted(text.review_word_bounds, words, "right") - 1)
