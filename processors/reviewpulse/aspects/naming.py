"""Give each verdict its group and problem. A user's own entries overrule the models."""

from collections.abc import Iterator
from typing import NamedTuple

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.examples import ExampleMatcher
from reviewpulse.aspects.phrases import whole_spans
from reviewpulse.aspects.problems import ProblemScorer
from reviewpulse.aspects.rows import Rows
from reviewpulse.aspects.taxonomy import Listed, Taxonomy
from reviewpulse.aspects.verdicts import clause_odds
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
        odds = clause_odds(reading.verdicts, scores, self._scorer.by_group(likeness))
        if self._examples.entries:
            odds[:, COMPLAINT] *= self._examples.support(closeness, scores)[:, None]
        return Clauses(odds, likeness, closeness)

    def name(
        self,
        text: Segmented,
        reading: Reading,
        clauses: Clauses,
        verdicts: Rows,
        listed: list[Listed],
    ) -> tuple[list[str], list[str | None]]:
        """Each verdict's group and problem. `listed` is what the lists say of each."""
        groups = [self._groups[group] for group in verdicts["group"].tolist()]
        problems: list[str | None] = [None] * len(groups)
        (rows,) = (verdicts["polarity"] == NEGATIVE).nonzero()
        if len(rows) or self._examples.entries:
            for row, match in self._matches(text, reading, clauses, verdicts, rows):
                groups[row], problems[row] = match
        for row, entry in enumerate(listed):
            known = problems[row] or groups[row] in self._taxonomy.groups
            if entry.group != groups[row] and (entry.own or not known):
                groups[row], problems[row] = entry.group, None
        return groups, problems

    def _matches(
        self, text: Segmented, reading: Reading, clauses: Clauses, verdicts: Rows, rows: Ints
    ) -> Iterator[tuple[int, tuple[str, str | None]]]:
        """The catalogue's problems for the complaints in `rows`, and then the user's entries."""
        own, groups, signs = (verdicts[field][rows] for field in ("clause", "group", "sign"))
        vectors = reading.vectors(reading.pieces.clause_ranges.take(own, 0), groups, signs)
        phrases = default_wordings().likeness(text.source, whole_spans(verdicts.take(rows)))
        logits = self._scorer.logits(vectors, clauses.likeness.take(own, 0), phrases)
        chosen = self._scorer.choose(logits, vectors, groups, reading.verdicts[own, COMPLAINT])
        for row, index in zip(rows.tolist(), chosen.tolist(), strict=True):
            name = self._scorer.problems[index]
            if index >= 0 and (problem := self._taxonomy.problems.get(name)):
                yield row, (problem.group, name)
        if self._examples.entries:
            closeness = clauses.closeness[verdicts["clause"]]
            yield from self._examples.match(closeness, rows, vectors, logits)
