"""Paired comparisons of two bundles' answers to the same reviews."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_train.data.labels import marks_words
from reviewpulse_train.data.matching import F1, aspect_keys, same_aspect
from reviewpulse_train.evaluation.complaints import complaints, flags, problems
from reviewpulse_train.evaluation.scores import answers

Marks = dict[str, tuple[int, int]]
"""By measure, the points that one review earned and the points that it could earn."""

_SIGNIFICANT = 2.58
"""Standard errors, for a one-sided p of 0.005. A verdict rests on a few dozen such tests."""
STARTER_MARGIN = 0.05
"""How far below the starter all the generations of a bundle may come together."""


@dataclass(frozen=True)
class Comparison:
    """One measure of the active and the candidate bundle, on the same reviews."""

    source: str
    language: str
    measure: str
    reviews: int
    active: float
    candidate: float
    error: float
    """The standard error of the difference, if the two bundles were equally good."""
    margin: float
    starter: "Comparison | None" = None
    """The same comparison, with the starter in the active bundle's place."""

    @property
    def has_drifted(self) -> bool:
        """Too far below the starter, and still falling. A loss already in service may stay."""
        return bool(self.starter and self.starter.is_worse and self.candidate < self.active)

    @property
    def is_worse(self) -> bool:
        return self.active - self.candidate > max(self.margin, _SIGNIFICANT * self.error)

    @property
    def outcome(self) -> str:
        is_better = self.candidate - self.active > _SIGNIFICANT * self.error
        is_refused = self.is_worse or self.has_drifted
        return "worse" if is_refused else "better" if is_better else "alike"


def marks(review: Review, result: Result) -> Marks:
    earned = {
        f"{measure} accuracy": (int(known == found), 1)
        for measure, (known, found) in answers(review, result).items()
    }
    if marks_words(review):
        f1 = F1()
        f1.add(aspect_keys(result.mentions), aspect_keys(review.mentions or []), same_aspect)
        earned["aspect F1"] = (2 * f1.matched, f1.found + f1.known)
    return earned | reader_marks(review, result)


def reader_marks(review: Review, result: Result) -> Marks:
    earned: Marks = {}
    if groups := complaints(review, result):
        known, found = groups
        earned["complaint F1"] = 2 * len(known & found), len(known) + len(found)
    if named := problems(review, result):
        earned["problem accuracy"] = sum(named.values()), len(named)
    if pair := flags(review, result):
        is_dangerous, is_flagged = pair
        measure = "danger recall" if is_dangerous else "harmless unflagged"
        earned[measure] = int(is_flagged == is_dangerous), 1
    return earned


@dataclass(frozen=True)
class Exam:
    """Labelled reviews, how their results are marked, and how far a measure may fall."""

    source: str
    reviews: Sequence[Review]
    margin: float
    mark: Callable[[Review, Result], Marks] = marks

    def compare(
        self, candidate: Analyzer, active: Analyzer, starter: Analyzer | None = None
    ) -> list[Comparison]:
        results = candidate.analyze(self.reviews)
        comparisons = self._against(results, active, self.margin)
        floors = self._against(results, starter, STARTER_MARGIN) if starter else {}
        return [replace(each, starter=floors.get(key)) for key, each in comparisons.items()]

    def _against(
        self, results: list[Result], other: Analyzer, margin: float
    ) -> dict[tuple[str, str], Comparison]:
        rows: dict[tuple[str, str], list[tuple[int, ...]]] = defaultdict(list)
        for review, new, old in zip(
            self.reviews, results, other.analyze(self.reviews), strict=True
        ):
            new_marks = self.mark(review, new)
            for measure, old_mark in self.mark(review, old).items():
                if measure in new_marks and (language := old.language or new.language):
                    rows[language, measure].append((*old_mark, *new_marks[measure]))
        return {
            key: Comparison(self.source, *key, len(table), *_paired(np.array(table)), margin)
            for language in LANGUAGES
            for key, table in rows.items()
            # An F1 of 0 for both means that the reviews have no such label.
            if key[0] == language and ("F1" not in key[1] or np.array(table)[:, ::2].any())
        }


def _paired(table: np.ndarray) -> tuple[float, float, float]:
    """Both ratios, and the standard error of their difference.

    A ratio is linearised by review. For an accuracy, this is McNemar's test.
    """
    earned, possible = table[:, ::2], table[:, 1::2]
    usual = np.maximum(possible.mean(0), 1e-9)
    ratios = earned.mean(0) / usual
    shares = ratios + (earned - ratios * possible) / usual
    error = np.linalg.norm(shares[:, 0] - shares[:, 1]) / len(table)
    return float(ratios[0]), float(ratios[1]), float(error)
