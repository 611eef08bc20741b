"""Tests the rates that a review raises. It needs only the product's history and its baselines."""

from collections.abc import Container, Iterator
from math import inf, sqrt

from reviewpulse.alerts import changepoint
from reviewpulse.alerts.baselines import Baselines, segment_priors
from reviewpulse.alerts.changepoint import LEAST_HITS, Rises
from reviewpulse.alerts.diagnosis import Shift
from reviewpulse.alerts.history import History, Sample, first
from reviewpulse.alerts.pools import Prior
from reviewpulse.alerts.subjects import Subject
from reviewpulse.alerts.traits import (
    ATTRIBUTE,
    GROUP,
    LATE,
    READ,
    VOTES,
    Rate,
    SeenReview,
    known_rate,
    rates_among,
    rates_raised_by,
)
from reviewpulse.records.alert import Measure

_WEIGHTS: dict[Measure, float] = {
    "votes": 1.15,
    "group": 0.22,
    "problem": 0.06,
    "ailment": 0.05,
    "flood": 0.05,
    "stars": 0.03,
}
"""The weight of one rate in the budget of false alerts. Reviews with several votes divide theirs,
and by more than their number, which leaves room for their many groups and problems."""
_JOINT_WEIGHTS: dict[Measure, float] = {"group": 0.3, "problem": 0.22}
"""What all of a product's groups, or all its problems, may have together."""
_COMMON = 0.01
"""A rarer complaint is seldom tested, and uses only a part of its share."""
_SEGMENTS_SHARE = 0.15
"""Of a rate's share again, for its tests within all of a review's attributes."""
_CATEGORY_SHARE = 0.1
_LEAST_REVIEWS = 8
_SELF_RELIANT = 1000
"""With so many reviews, the quick look needs no other product."""

_VOTE_RISES: Rises = ((2.5, 0.1), (7.0, 0.8), (30.0, 0.1))
"""7 is 8% to 38%."""
_RISES: Rises = ((2.5, 0.08), (5.0, 0.12), (12.0, 0.7), (40.0, 0.1))


class ShiftDetector:
    """Finds the rates of a product that have risen, as a whole or within an attribute."""

    def __init__(self, baselines: Baselines, false_alerts_per_million: float) -> None:
        self._baselines = baselines
        self._false_alerts = false_alerts_per_million

    def find(
        self, subject: Subject, review: SeenReview, place: int, known: Container[tuple[str, str]]
    ) -> Iterator[Shift]:
        """`known` has the rates and segments that are open already. It may grow between shifts."""
        history = subject.history
        if len(history) < _LEAST_REVIEWS or not (rates := rates_raised_by(review)):
            return
        attributes = [trait for trait in review.traits if trait.startswith(ATTRIBUTE)]
        # A value that nearly every review has adds nothing to the test of the whole.
        recent = max(0, len(history) - 64)
        segments = [a for a in attributes if (history.bits(a) >> recent).bit_count() < 48]
        for rate in rates:
            share = _WEIGHTS[rate.measure] * (_CATEGORY_SHARE if subject.product_id is None else 1)
            if rate.measure == "votes":
                share /= subject.votes_a_review**1.5
            for segment in ("", *segments):
                if (rate.name, "") in known or (rate.name, segment) in known:
                    continue
                part = _SEGMENTS_SHARE / len(attributes) if segment else 1
                if shift := self._test(subject, rate, review.reading, segment, place, share * part):
                    yield shift

    def _test(
        self, subject: Subject, rate: Rate, reading: str, segment: str, place: int, share: float
    ) -> Shift | None:
        history = subject.history
        whole = history.sample(rate, reading, segment)
        if whole.hits.bit_count() < LEAST_HITS:
            return None
        priors: tuple[Prior, Prior] | None = None
        hits, reviews = whole.totals()
        if not segment and reviews > _SELF_RELIANT:
            mean = (hits + 1) / (reviews + 2)
        elif not segment:
            mean = self._baselines.rough_mean(subject, rate, reading)
        elif found := segment_priors(history, rate, reading, segment):
            mean, priors = found
        else:
            return None
        needed = changepoint.bar(self._false_alerts, reviews) / share
        # A review that came out of order also changes what the later ones mean.
        for end in dict.fromkeys((place + 1, whole.hits.bit_length())):
            sample = whole.within(first(end))
            if not changepoint.stands_out(sample, mean, needed):
                continue
            priors = priors or self._baselines.priors(subject, rate, reading)
            # A rise that began in a backfill is history.
            starts = ~history.bits(LATE) & ~first(history.end_of(history.floor))
            rises = _VOTE_RISES if rate.measure == "votes" else _RISES
            evidence, start = changepoint.find_rise(sample, starts, priors, rises)
            if (
                evidence >= needed
                and evidence * _part_of_share(history, rate) >= needed
                and _adds_complaints(history, rate, reading, segment, sample, start)
            ):
                return Shift(rate, reading, segment, start, end)
        return None


def _part_of_share(history: History, rate: Rate) -> float:
    """From 0 to 1. The more kinds of complaint a product has, the less there is for each."""
    if rate.measure not in _JOINT_WEIGHTS:
        return 1

    def weight(each: Rate) -> float:
        """A group that is often praised has the test of its votes."""
        if each.measure == "problem":
            return 1
        votes = history.bits(f"{VOTES}{each.group}").bit_count()
        return sqrt(history.bits(each.name).bit_count() / votes) ** 3

    common = _COMMON * history.bits(READ).bit_count()
    rivals = (each for each in rates_among(history.rows) if each.measure == rate.measure)
    used = sum(weight(one) * min(1, history.bits(one.name).bit_count() / common) for one in rivals)
    return weight(rate) * min(1, _JOINT_WEIGHTS[rate.measure] / (_WEIGHTS[rate.measure] * used))


def _adds_complaints(
    history: History, rate: Rate, reading: str, segment: str, sample: Sample, start: int
) -> bool:
    """A group's votes also turn negative when its praise stops, though no more people complain."""
    if rate.measure != "votes":
        return True
    reviews = history.sample(known_rate(f"{GROUP}{rate.group}"), reading, segment)
    found, size = reviews.within(first(sample.among.bit_length())).since(start)
    hits, total = reviews.before(start)
    return found / max(size, 1) >= 1.5 * hits / (total or inf)
