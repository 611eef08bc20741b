"""Rules 1 to 3 of SWS-LDA, on tags and arcs. Rule 4 is in `intensity`."""

import numpy as np

from reviewpulse.arrays import Ints
from reviewpulse.jit import kernel
from reviewpulse.scoring.heads import ADJECTIVE, ADV, ATT, COO, NOUN, SBV, VERB, VOB

SUBJECT_OPINION = 1
"""Rule 1: 屏幕大 gives (屏幕, 大)."""
BARE_OPINION = 2
"""Rule 2: 很便宜 gives (none, 便宜)."""
COMPOUND = 3
"""Rule 3, first form: 电池续航力很强大 gives (电池, 续航力)."""
SUBJECT_OBJECT = 4
"""Rule 3, second form: 镜头有灰尘 gives (镜头, 灰尘)."""


@kernel
def apply_rules(tags: Ints, relations: Ints, heads: Ints) -> Ints:
    """Rows of rule, aspect word (-1 for none) and associated word, in the order of the text."""
    subjects, modified = np.empty(len(tags), np.int64), np.zeros(len(tags), np.bool_)
    for word in range(len(tags)):
        subjects[word] = -1
    for word in range(len(tags)):
        if relations[word] == SBV and heads[word] != word:
            displaced, subjects[heads[word]] = subjects[heads[word]], word
            # A predicate has one subject. An earlier one belongs to a predicate between the two.
            for between in range(displaced + 1, word if displaced >= 0 else 0):
                if tags[between] == ADJECTIVE and subjects[between] < 0:
                    subjects[between] = displaced
        modified[heads[word]] |= relations[word] == ADV

    found, count = np.empty((len(tags), 3), np.int64), 0
    for word in range(len(tags)):
        head, rule, aspect = heads[word], 0, -1
        if tags[word] == ADJECTIVE and relations[word] != ATT:
            aspect = subjects[word]
            if aspect < 0 and relations[word] == COO:
                aspect = subjects[head]
            if aspect >= 0:
                rule = SUBJECT_OPINION
            elif modified[word]:
                rule = BARE_OPINION
        elif tags[word] == NOUN and relations[word] == VOB:
            if tags[head] == VERB and subjects[head] >= 0:
                rule, aspect = SUBJECT_OBJECT, subjects[head]
        elif tags[word] == NOUN and relations[word] == SBV and tags[head] == ADJECTIVE:
            # The attribute stands directly before the noun, or before its 的.
            for before in range(max(0, word - 2), word):
                if relations[before] == ATT and heads[before] == word:
                    rule, aspect = COMPOUND, before
        # A verb as a subject is a verbal noun: 做工很精细.
        if rule and (aspect < 0 or tags[aspect] in (NOUN, VERB)):
            found[count, 0], found[count, 1], found[count, 2] = rule, aspect, word
            count += 1
    return found[:count]
