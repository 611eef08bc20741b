"""The sums that a window holds. They add and subtract exactly, in any order."""

from typing import TypeVar

import msgspec

from reviewpulse.counting.versions import UNIT, ReviewVersion

Key = TypeVar("Key")


class Tally(msgspec.Struct, array_like=True, gc=False):
    """The votes on one aspect group."""

    positive: int = 0
    neutral: int = 0
    negative: int = 0
    intensity: int = 0
    """Their sum, in units."""

    @property
    def votes(self) -> int:
        return self.positive + self.neutral + self.negative


Tallies = dict[str, Tally]
"""By group."""


def add_vote(tallies: Tallies, group: str, intensity: int, times: int) -> None:
    tally = tallies.get(group) or tallies.setdefault(group, Tally())
    if intensity > 0:
        tally.positive += times
    elif intensity < 0:
        tally.negative += times
    else:
        tally.neutral += times
    tally.intensity += intensity * times


def add_tallies(tallies: Tallies, more: Tallies) -> None:
    for group, extra in more.items():
        if held := tallies.get(group):
            extra = Tally(
                held.positive + extra.positive,
                held.neutral + extra.neutral,
                held.negative + extra.negative,
                held.intensity + extra.intensity,
            )
        tallies[group] = extra


class ReviewTally(msgspec.Struct, array_like=True, gc=False):
    """A number of reviews, with their ratings and problems."""

    reviews: int = 0
    rating_sum: int = 0
    """In units."""
    ratings: dict[int, int] = {}
    problems: dict[str, int] = {}

    @property
    def rated(self) -> int:
        return sum(self.ratings.values())

    @property
    def mean_rating(self) -> float | None:
        return round(self.rating_sum / UNIT / self.rated, 4) if self.ratings else None

    def count(self, version: ReviewVersion, times: int) -> None:
        self.reviews += times
        if version.rating is not None:
            self.rating_sum += round(version.rating * UNIT) * times
            _add_count(self.ratings, int(version.rating + 0.5), times)
        for problem in version.problems:
            _add_count(self.problems, problem, times)

    def add(self, more: "ReviewTally") -> None:
        self.reviews += more.reviews
        self.rating_sum += more.rating_sum
        for rating, count in more.ratings.items():
            _add_count(self.ratings, rating, count)
        for problem, count in more.problems.items():
            _add_count(self.problems, problem, count)


def _add_count(counts: dict[Key, int], key: Key, extra: int) -> None:
    """A count that reaches zero is left out."""
    if total := counts.pop(key, 0) + extra:
        counts[key] = total
