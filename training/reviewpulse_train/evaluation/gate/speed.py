"""Compare two bundles' speed on a machine that may be busy with other work."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from reviewpulse.analyzer import Analyzer
from reviewpulse.records.review import Review

MUCH_SLOWER = 1.5
_LEAST_ROUNDS, _MOST_ROUNDS = 5, 25
_CHARACTERS = 5_000


@dataclass(frozen=True)
class Speed:
    """How fast the active and the candidate bundle analyse one language."""

    language: str
    active: float
    """CPU seconds for one review."""
    candidate: float

    @property
    def is_much_slower(self) -> bool:
        return self.candidate > MUCH_SLOWER * self.active


def compare_speed(
    candidate: Analyzer, active: Analyzer, language: str, reviews: Sequence[Review]
) -> Speed:
    """The two take turns, and each one's best CPU time counts, since noise only ever adds time.

    A candidate that looks slow gets more rounds.
    """
    batch, characters = [], 0
    for review in reviews:
        if characters < _CHARACTERS:
            batch.append(review)
            characters += len(review.text)
    speed = Speed(language, float("inf"), float("inf"))
    for done in range(1, _MOST_ROUNDS + 1):
        speed = Speed(
            language,
            min(speed.active, _seconds(active, batch)),
            min(speed.candidate, _seconds(candidate, batch)),
        )
        if done >= _LEAST_ROUNDS and not speed.is_much_slower:
            break
    return speed


def _seconds(analyzer: Analyzer, batch: list[Review]) -> float:
    started = time.process_time()
    analyzer.analyze(batch)
    return (time.process_time() - started) / len(batch)
