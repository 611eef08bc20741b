"""Find each complaint's problem, from the reader's vector of it and from its words."""

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.verdicts import SURE_ODDS
from reviewpulse.aspects.wordings import default_wordings
from reviewpulse.jit import kernel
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
        self._prototypes, self._group_count = reader.prototypes[:count], len(labels.groups)
        self._groups = labels.class_cells[:count, 0].copy()
        columns = default_wordings().labels
        self._columns = np.array([columns.get(name, -1) for name in labels.classes[:count]])

    def by_group(self, likeness: Floats) -> Floats:
        """The likeness to the nearest class of each of the reader's groups."""
        return _by_group(likeness, self._columns, self._groups, self._group_count)

    def logits(self, vectors: Floats, clause_likeness: Floats, phrase_likeness: Floats) -> Floats:
        """By complaint and class. A phrase is the mention's own words."""
        logits = cosines(vectors, self._prototypes)
        _add_words(logits, clause_likeness, phrase_likeness, self._columns, len(self.problems))
        return logits

    def choose(self, logits: Floats, vectors: Floats, groups: Ints, odds: Floats) -> Ints:
        """Each complaint's index in `problems`, or -1. `odds` are its clause's, by group.

        The problem may be in another group than the complaint was, unless the reader is sure.
        """
        readers = self._reader.classify(vectors, groups, np.zeros(len(groups), np.int64))
        return _choose(logits, readers, groups, odds, self._groups, len(self.problems))


@kernel
def _by_group(likeness: Floats, columns: Ints, groups: Ints, count: int) -> Floats:
    nearest = np.zeros((len(likeness), count), np.float32)
    for row in range(len(likeness)):
        own, found = likeness[row], nearest[row]
        for index in range(len(columns)):
            # A class without wordings must not draw every well-worded complaint into its group.
            if columns[index] >= 0:
                group = np.uint64(groups[index])
                found[group] = max(found[group], own[np.uint64(columns[index])])
    return nearest


@kernel
def _add_words(
    cosines: Floats, clauses: Floats, phrases: Floats, columns: Ints, problems: int
) -> None:
    """Turns the cosines into logits."""
    words = np.zeros(clauses.shape[1] + 1, np.float32)
    for row in range(len(cosines)):
        # A class that a user has trained has no wordings, so its column -1 is the best of all.
        words[-1] = 0
        for label in range(clauses.shape[1]):
            words[label] = CLAUSE_WEIGHT * clauses[row, label] + PHRASE_WEIGHT * phrases[row, label]
            words[-1] = max(words[-1], words[label])
        for index in range(len(columns)):
            cosines[row, index] = VECTOR_WEIGHT * cosines[row, index] + words[columns[index]]
            cosines[row, index] -= VAGUE_PENALTY if index >= problems else 0


@kernel
def _choose(
    logits: Floats,
    readers: tuple[Ints, Floats],
    groups: Ints,
    odds: Floats,
    class_groups: Ints,
    problems: int,
) -> Ints:
    chosen, priors = readers[0].copy(), np.empty(odds.shape[1], np.float32)
    for row in range(len(logits)):
        if readers[1][row] < SURE_READER:
            all_odds, is_sure = odds[row].sum() + 1e-20, odds[row, groups[row]] >= SURE_ODDS
            for group in range(len(priors)):
                prior = (odds[row, group] / all_odds + 1e-3) ** GROUP_WEIGHT
                priors[group] = 0 if is_sure and group != groups[row] else prior
            best, total = 0.0, 0.0
            for index in range(len(class_groups)):
                weight = np.exp(logits[row, index]) * priors[class_groups[index]]
                total += weight
                if weight > best:
                    best, chosen[row] = weight, index
            if best < SURE_PROBLEM * total:
                chosen[row] = -1
        if chosen[row] >= problems:
            chosen[row] = -1
    return chosen
