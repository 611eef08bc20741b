"""Find each complaint's problem, from the reader's vector of it and from its words."""

import numpy as np

from reviewpulse.arrays import Floats, Ints, softmax
from reviewpulse.aspects.verdicts import SURE_ODDS, group_shares
from reviewpulse.aspects.wordings import default_wordings
from reviewpulse.reading.reader import Reader
from reviewpulse.reading.vectors import cosines

# Weights in logits, chosen on model-labelled complaints from development splits.
VECTOR_WEIGHT, CLAUSE_WEIGHT, PHRASE_WEIGHT, GROUP_WEIGHT = 11.0, 22.0, 13.0, 0.25
VAGUE_PENALTY = 1.5
SURE_PROBLEM = 0.3
"""A problem is named only at this chance among all."""
SURE_READER = 0.9
"""At this chance in its group the reader's answer stands, so words undo no user's training."""


class ProblemScorer:
    """Scores a complaint for each class: a problem, or a vague complaint about a group.

    Each `likeness` is from `default_wordings`, with a row for each complaint.
    """

    def __init__(self, reader: Reader) -> None:
        labels, self._reader = reader.labels, reader
        self.problems = list(labels.problems)
        count = len(self.problems) + len(labels.groups)
        self._prototypes, self._groups = reader.prototypes[:count], labels.class_cells[:count, 0]
        self._penalties = (np.arange(count) >= len(self.problems)) * np.float32(VAGUE_PENALTY)
        columns = default_wordings().labels
        self._columns = np.array([columns.get(name, -1) for name in labels.classes[:count]])
        self._by_group = np.argsort(self._groups)
        self._group_starts = np.flatnonzero(np.diff(self._groups[self._by_group], prepend=-1))

    def by_group(self, likeness: Floats) -> Floats:
        """The likeness to the nearest class of each of the reader's groups."""
        columns = self._columns[self._by_group]
        # A class without wordings must not draw every well-worded complaint into its group.
        ordered = likeness.take(columns, axis=1) * (columns >= 0)
        return np.maximum.reduceat(ordered, self._group_starts, axis=1)

    def logits(self, vectors: Floats, clause_likeness: Floats, phrase_likeness: Floats) -> Floats:
        """By complaint and class. A phrase is the mention's own words."""
        words = CLAUSE_WEIGHT * clause_likeness + PHRASE_WEIGHT * phrase_likeness
        logits: Floats = VECTOR_WEIGHT * cosines(vectors, self._prototypes) - self._penalties
        return logits + _by_class(words, self._columns)

    def choose(self, logits: Floats, vectors: Floats, groups: Ints, odds: Floats) -> Ints:
        """Each complaint's index in `problems`, or -1. `odds` are its clause's, by group.

        The problem may be in another group than the complaint was, unless the reader is sure.
        """
        logits = logits + GROUP_WEIGHT * np.log(group_shares(odds) + 1e-3)[:, self._groups]
        sure = odds[np.arange(len(groups)), groups] >= SURE_ODDS
        logits[sure[:, None] & (self._groups != groups[:, None])] = -np.inf
        chances = softmax(logits)
        best = np.where(chances.max(1) >= SURE_PROBLEM, chances.argmax(1), -1)
        readers, its_chances = self._reader.classify(vectors, groups, np.zeros_like(groups))
        best = np.where(its_chances >= SURE_READER, readers, best)
        return np.where(best < len(self.problems), best, -1)


def _by_class(likeness: Floats, columns: Ints) -> Floats:
    """A class that a user has trained has no wordings, so it is given the best of the others."""
    chosen = likeness.take(columns, axis=1)
    chosen[:, columns < 0] = likeness.max(1, keepdims=True)
    return chosen
