"""Paired comparisons of two bundles' answers to the same reviews."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_train.data.matching import F1, aspect_keys, same_aspect
from reviewpulse_train.evaluation.scores import answers

Marks = dict[str, tuple[int, int]]
"""By measure, the points that one review earned and the points that it could earn."""

_SIGNIFICANT = 2.58
"""Standard errors, for a one-sided p of 0.005. A verdict rests on up to 16 such tests."""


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

    @property
    def is_worse(self) -> bool:
        return self.active - self.candidate > max(self.margin, _SIGNIFICANT * self.error)

    @property
    def outcome(self) -> str:
        is_better = self.candidate - self.active > _SIGNIFICANT * self.error
        return "worse" if self.is_worse else "better" if is_better else "alike"


def marks(review: Review, result: Result) -> Marks:
    earned = {
        f"{measure} accuracy": (int(known == found), 1)
        for measure, (known, found) in answers(review, result).items()
    }
    if review.mentions is not None:
        f1 = F1()
        f1.add(aspect_keys(result.mentions), aspect_keys(review.mentions), same_aspect)
        earned["aspect F1"] = (2 * f1.matched, f1.found + f1.known)
    return earned


def compare_answers(
    candidate: Analyzer,
    active: Analyzer,
    reviews: Sequence[Review],
    source: str,
    margin: float,
    mark: Callable[[Review, Result], Marks] = marks,
) -> list[Comparison]:
    rows: dict[tuple[str, str], list[tuple[int, ...]]] = defaultdict(list)
    for review, new, old in zip(
        reviews, candidate.analyze(reviews), active.analyze(reviews), strict=True
    ):
        new_marks = mark(review, new)
        for measure, old_mark in mark(review, old).items():
            if measure in new_marks and (language := old.language or new.language):
                rows[language, measure].append((*old_mark, *new_marks[measure]))
    return [
        Comparison(source, language, measure, len(table), *_paired(np.array(table)), margin)
        for wanted in LANGUAGES
        for (language, measure), table in rows.items()
        if language == wanted
    ]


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
