"""Count the aspects that the taxonomy does not list, and suggest a place for each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reviewpulse.analyzer import Analyzer
from reviewpulse.aspects.taxonomy import OVERALL
from reviewpulse.privacy import mask
from reviewpulse.reading.labels import VECTOR_WIDTH
from reviewpulse.records.result import OTHER
from reviewpulse.records.review import Review
from reviewpulse.text.normalise import normalise

_CLAUSES_KEPT = 30
_LEAST_SHARE = 0.5
"""Of an aspect's clauses, for a suggestion."""


@dataclass(frozen=True)
class UnknownAspect:
    """An aspect word that no group lists, and what is said of it."""

    aspect: str
    mentions: int
    group: str | None
    """The group that most of its clauses are nearest to in meaning, if there is one."""
    problem: str | None
    opinions: list[str]


class UnknownAspects:
    """Gathers unlisted aspects from batches of reviews."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._opinions: dict[str, Counter[str]] = defaultdict(Counter)
        self._clauses: dict[str, list[str]] = defaultdict(list)

    def add(self, reviews: Sequence[Review]) -> None:
        found = [
            (mention.aspect or "", mention.opinion, review.text[slice(*mention.clause_span)])
            for review, result in zip(reviews, self._analyzer.analyze(reviews), strict=True)
            for mention in result.mentions
            if mention.aspect_span and mention.clause_span
        ]
        aspects = normalise([aspect for aspect, _, _ in found]).texts()
        groups = self._analyzer.taxonomy.groups_of(aspects)
        for aspect, group, (_, opinion, clause) in zip(aspects, groups, found, strict=True):
            if group == OTHER:
                self._opinions[aspect][opinion.lower()] += 1
                if len(self._clauses[aspect]) < _CLAUSES_KEPT:
                    self._clauses[aspect].append(clause)

    def commonest(self, count: int) -> list[UnknownAspect]:
        ranked = sorted(self._opinions.items(), key=lambda item: -item[1].total())
        return [
            UnknownAspect(
                mask(aspect),
                opinions.total(),
                *self._suggest(self._clauses[aspect]),
                [mask(opinion) for opinion, _ in opinions.most_common(3)],
            )
            for aspect, opinions in ranked[:count]
        ]

    def _suggest(self, clauses: list[str]) -> tuple[str | None, str | None]:
        reader, taxonomy = self._analyzer.reader, self._analyzer.taxonomy
        vectors = self._analyzer.vectors(clauses)[:, :VECTOR_WIDTH]
        nearest = (vectors @ reader.prototypes.T).argmax(1)
        groups = [reader.labels.groups[group] for group in reader.labels.class_cells[nearest, 0]]
        classes = [reader.labels.classes[index] for index in nearest]
        return _most(groups, taxonomy.groups.keys() - {OVERALL}), _most(classes, taxonomy.problems)


def _most(names: list[str], allowed: Iterable[str]) -> str | None:
    ((name, count),) = Counter(names).most_common(1)
    return name if count >= _LEAST_SHARE * len(names) and name in allowed else None
