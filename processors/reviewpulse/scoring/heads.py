"""The columns of the tagger's output, which has one row for each unit."""

from reviewpulse.jit import kernel

# Plain integers, because numba reads them as constants.
OUTSIDE, BEGIN, INSIDE = range(3)
NEGATIVE, NEUTRAL, POSITIVE = range(3)
NOUN, ADJECTIVE, VERB, ADVERB, OTHER_TAG = range(5)
# The relations that the rules read, under the names of the SWS-LDA paper.
SBV, ADV, ATT, VOB, COO, OTHER_RELATION = range(6)

KEY_WIDTH = 16
DISTANCES = 13
CLAUSE_DISTANCES = 3

ASPECT = 0
OPINION = ASPECT + 3
POLARITY = OPINION + 3
# An opinion pairs with an aspect by query · key, plus its scores for how far apart they are.
PAIR_QUERY = POLARITY + 3
PAIR_DISTANCE = PAIR_QUERY + KEY_WIDTH
PAIR_CLAUSE_DISTANCE = PAIR_DISTANCE + DISTANCES
PAIR_KEY = PAIR_CLAUSE_DISTANCE + CLAUSE_DISTANCES
# Syntax is read from a word's first unit. A word finds its head the same way; a root finds itself.
TAG = PAIR_KEY + KEY_WIDTH
RELATION = TAG + OTHER_TAG + 1
ARC_QUERY = RELATION + OTHER_RELATION + 1
ARC_DISTANCE = ARC_QUERY + KEY_WIDTH
ARC_KEY = ARC_DISTANCE + DISTANCES
WIDTH = ARC_KEY + KEY_WIDTH


@kernel
def distance_class(offset: int) -> int:
    """Signed distances of 0, 1, 2, 3-4, 5-8, 9-16 and more, as 0 to DISTANCES - 1."""
    size = abs(offset)
    step = min(size, 3) + (size > 4) + (size > 8) + (size > 16)
    return DISTANCES // 2 + (step if offset > 0 else -step)
