"""A table of how often each opinion or sub-aspect went with each aspect, in each topic."""

import numpy as np

from reviewpulse.arrays import Ints
from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.documents import Role

PAIR = np.dtype(
    [
        ("aspect", "<i4"),  # -1 for an opinion that has none.
        ("word", "<i4"),
        ("topic", "<u2"),
        ("role", "u1"),
        ("count", "<f4"),
        ("recent", "<f4"),  # The same count, fading faster.
        ("intensity", "<f4"),  # Summed.
    ]
)


def count_pairs(corpus: Corpus, words: Ints, topics: Ints) -> np.ndarray:
    """The table for a corpus, given the id and the topic of each of its words."""
    at = np.flatnonzero(np.isin(corpus.roles, (Role.OPINION, Role.BARE_OPINION, Role.SUB_ASPECT)))
    pairs = np.zeros(len(at), PAIR)
    pairs["aspect"] = np.where(corpus.partners[at] < 0, -1, words[corpus.partners[at]])
    pairs["word"], pairs["topic"], pairs["role"] = words[at], topics[at], corpus.roles[at]
    pairs["count"], pairs["recent"], pairs["intensity"] = 1, 1, corpus.intensities[at]
    return summed(pairs, "topic", "role", "aspect", "word")


def summed(pairs: np.ndarray, *fields: str) -> np.ndarray:
    """One row for each distinct value of `fields`, ordered by them, with the amounts added up."""
    if not len(pairs):
        return pairs
    columns = [pairs[name].astype(np.int64) + 1 for name in fields]
    keys = np.ravel_multi_index(columns, [column.max() + 1 for column in columns])
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    merged: np.ndarray = pairs.take(firsts)
    for amount in ("count", "recent", "intensity"):
        merged[amount] = np.bincount(groups, pairs[amount])
    return merged
