"""Give each verdict its group and problem. A user's own entries overrule the models."""

from typing import NamedTuple

import numpy as np

from reviewpulse.arrays import Floats
from reviewpulse.aspects.examples import ExampleMatcher
from reviewpulse.aspects.problems import ProblemScorer
from reviewpulse.aspects.taxonomy import Listed, Taxonomy
from reviewpulse.aspects.verdicts import Verdicts, clause_odds
from reviewpulse.aspects.wordings import default_wordings
from reviewpulse.reading.labels import COMPLAINT
from reviewpulse.reading.reader import Reader, Reading
from reviewpulse.scoring.heads import NEGATIVE
from reviewpulse.text.segment import Segmented


class Clauses(NamedTuple):
    """The evidence on each clause of several reviews."""

    odds: Floats
    """By sign and group."""
    likeness: Floats
    """To the default wordings, by label."""
    closeness: Floats
    """To the user's examples, by entry."""


class Namer:
    """Joins the reader's answers, the default wordings and the user's examples."""

    def __init__(self, taxonomy: Taxonomy, reader: Reader) -> None:
        self._taxonomy, self._groups = taxonomy, reader.labels.groups
        self._scorer = ProblemScorer(reader)
        self._examples = ExampleMatcher(taxonomy, reader, self._scorer)

    def weigh(self, text: Segmented, reading: Reading, scores: Floats) -> Clauses:
        """`scores` is each review's sentiment."""
        likeness = default_wordings().likeness(text.source, text.clause_spans)
        closeness, scores = self._examples.closeness(text, reading), scores[text.clause_reviews]
        odds = clause_odds(reading, scores, self._scorer.by_group(likeness))
        odds[:, COMPLAINT] *= self._examples.support(closeness, scores)[:, None]
        return Clauses(odds, likeness, closeness)

    def name(
        self,
        text: Segmented,
        reading: Reading,
        clauses: Clauses,
        verdicts: Verdicts,
        listed: list[Listed],
    ) -> tuple[list[str], list[str | None]]:
        """Each verdict's group and problem. `listed` is what the lists say of each."""
        rows = np.flatnonzero(verdicts.polarities == NEGATIVE)
        own, own_groups = verdicts.clauses[rows], verdicts.groups[rows]
        ranges = reading.pieces.clause_ranges[own]
        vectors = reading.vectors(ranges, own_groups, verdicts.signs[rows])
        phrases = default_wordings().likeness(text.source, verdicts.phrases.spans()[rows])
        logits = self._scorer.logits(vectors, clauses.likeness[own], phrases)
        chosen = self._scorer.choose(logits, vectors, own_groups, reading.verdicts[own, COMPLAINT])

        groups = [self._groups[group] for group in verdicts.groups.tolist()]
        problems: list[str | None] = [None] * len(groups)
        for row, index in np.column_stack([rows, chosen])[chosen >= 0].tolist():
            if problem := self._taxonomy.problems.get(name := self._scorer.problems[index]):
                groups[row], problems[row] = problem.group, name
        closeness = clauses.closeness[verdicts.clauses]
        for row, match in self._examples.match(closeness, rows, vectors, logits):
            groups[row], problems[row] = match
        for row, entry in enumerate(listed):
            known = problems[row] or groups[row] in self._taxonomy.groups
            if entry.group != groups[row] and (entry.own or not known):
                groups[row], problems[row] = entry.group, None
        return groups, problems
