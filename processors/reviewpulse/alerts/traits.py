"""A review as a list of traits, and the rates that are watched: one trait among another.

>>> rate_named("v:battery")
Rate(name='v:battery', measure='votes', counted='g:battery', among='v:battery', group='battery', \
problem=None)

The traits are stored, so never change one.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import msgspec

from reviewpulse.alerts.review_keys import ReviewKey
from reviewpulse.aspects.taxonomy import OVERALL
from reviewpulse.counting.versions import ReviewVersion
from reviewpulse.records.alert import Measure
from reviewpulse.records.result import OTHER

ALL = "all"
READ = "read"
"""Its text was scored."""
RATED = "rated"
LATE = "late"
"""It is part of a backfill."""
COMPLAINS = "any"
NEGATIVE = "negative"
AILMENT = "ailment"
DANGER = "danger"

GROUP = "g:"
"""It complains about this group."""
VOTES = "v:"
"""It mentions this group."""
PROBLEM = "p:"
"""A group, a colon and a problem follow."""
STARS = "s:"
"""It has at most so many stars."""
WORD = "w:"
READING = "r:"
ATTRIBUTE = "a:"
"""A name, a tab and a value follow."""

AT_MOST_STARS = [f"{STARS}{stars}" for stars in range(1, 5)]
LOW_STARS = AT_MOST_STARS[1]
_ORDER: list[Measure] = ["ailment", "problem", "group", "votes", "stars", "flood"]


class Rate(NamedTuple):
    """The share of the reviews with the trait `among` that have the trait `counted`."""

    name: str
    measure: Measure
    counted: str
    among: str
    group: str | None = None
    problem: str | None = None

    @property
    def is_specific(self) -> bool:
        """Whether a rise in it says what is wrong."""
        if self.measure in ("group", "votes"):
            return self.group not in (OVERALL, OTHER)
        return self.measure not in ("flood", "stars")


class SeenReview(msgspec.Struct, array_like=True, gc=False):
    """All that the tests know of one review."""

    key: ReviewKey
    traits: list[str]
    reading: str = ""
    words: list[str] = []
    live: bool = False
    """It came in time to raise an alert."""
    votes: int = 0
    is_edit: bool = False

    def all_traits(self) -> set[str]:
        """With those of its words."""
        return {*self.traits, *map(WORD.__add__, self.words)}


@lru_cache(maxsize=1 << 13)
def rate_named(name: str) -> Rate | None:
    """None for a trait that is not watched."""
    prefix, rest = name[:2], name[2:]
    if prefix == PROBLEM:
        group, _, problem = rest.partition(":")
        return Rate(name, "problem", name, READ, group, problem)
    if prefix == GROUP:
        return Rate(name, "group", name, READ, rest)
    if prefix == VOTES:
        return Rate(name, "votes", GROUP + rest, name, rest)
    if prefix == WORD:
        return Rate(name, "phrase", name, READ)
    if name in AT_MOST_STARS[1:]:
        return Rate(name, "stars", name, RATED)
    if name in (NEGATIVE, AILMENT):
        return Rate(name, "flood" if name == NEGATIVE else "ailment", name, READ)
    return None


@lru_cache(maxsize=1 << 13)
def known_rate(name: str) -> Rate:
    rate = rate_named(name)
    assert rate, name
    return rate


def rates_among(traits: Iterable[str]) -> list[Rate]:
    return [rate for trait in traits if (rate := rate_named(trait))]


def by_precedence(rate: Rate) -> tuple[bool, int]:
    """Sorts the most specific first."""
    return not rate.is_specific, _ORDER.index(rate.measure)


def traits_of(version: ReviewVersion, reading: str) -> list[str]:
    traits = [ALL]
    # Release 0.2.0 passed on only scored reviews, and without their sentiment.
    if version.sentiment is not None or not version.counted:
        traits += (READ, READING + reading)
        complains = False
        for group, vote in version.votes.items():
            traits.append(VOTES + group)
            if vote < 0:
                traits.append(GROUP + group)
                complains = True
        for problem, group in version.problems.items():
            traits.append(f"{PROBLEM}{group}:{problem}")
        if complains or version.problems:
            traits.append(COMPLAINS)
        if version.sentiment:
            traits.append(NEGATIVE)
        if version.danger:
            traits.append(AILMENT if version.danger == "ailment" else DANGER)
    if version.rating is not None and 0 < version.rating <= 5:
        traits.append(RATED)
        traits += AT_MOST_STARS[max(0, int(version.rating - 0.5)) :]
    for name, value in version.attributes.items():
        traits.append(attribute_trait(name, value))
    return traits


def attribute_trait(name: str, value: str) -> str:
    return f"{ATTRIBUTE}{name}\t{value}"


def attribute_of(trait: str) -> dict[str, str]:
    name, _, value = trait.removeprefix(ATTRIBUTE).partition("\t")
    return {name: value} if trait else {}
