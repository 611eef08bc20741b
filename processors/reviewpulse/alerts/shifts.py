"""Tests the rates that a review raises. It needs only the product's history and its baselines."""

from math import inf, log, sqrt

from reviewpulse.alerts import changepoint
from reviewpulse.alerts.baselines import Baselines, segment_priors
from reviewpulse.alerts.changepoint import FIRST_REVIEWS, LEAST_HITS, Rises
from reviewpulse.alerts.diagnosis import Shift
from reviewpulse.alerts.gates import Gate
from reviewpulse.alerts.history import History, Sample, first
from reviewpulse.alerts.pools import Prior
from reviewpulse.alerts.review_keys import second_of, time_of
from reviewpulse.alerts.subjects import SPREAD, Subject, Subjects
from reviewpulse.alerts.traits import (
    AILMENT,
    AT_MOST_STARS,
    ATTRIBUTE,
    COMPLAINS,
    GROUP,
    LATE,
    NEGATIVE,
    READ,
    VOTES,
    Rate,
    SeenReview,
    by_precedence,
    known_rate,
    rate_named,
    rates_among,
)
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION, Measure

_WEIGHTS: dict[Measure, float] = {
    "votes": 1.15,
    "group": 0.3,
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
_SHIFTS_FOR_A_FALSE_ONE = 30
"""By lowering the bar for other products, so many shifts bring on one false one."""
_LEAST_REVIEWS = 8
_BAD = frozenset([COMPLAINS, NEGATIVE, AILMENT, AT_MOST_STARS[-1]])
"""A review with none of these raises no rate."""
_OUT_OF_ORDER = 3
_LEAST_LASTING, _MOST_LASTING = 24, 512
"""A gate lasts for as many reviews as its history had, within these bounds."""
_SELF_RELIANT = 1000
"""With so many reviews, the quick look needs no other product."""

_VOTE_RISES: Rises = ((2.5, 0.1), (7.0, 0.8), (30.0, 0.1))
"""7 is 8% to 38%."""
_RISES: Rises = ((2.5, 0.08), (5.0, 0.12), (12.0, 0.7), (40.0, 0.1))


class ShiftDetector:
    """Finds the rates of a product that have risen, as a whole or within an attribute."""

    def __init__(
        self, subjects: Subjects, baselines: Baselines, false_alerts_per_million: float
    ) -> None:
        self._subjects = subjects
        self._baselines = baselines
        self._false_alerts = false_alerts_per_million

    def due(self, history: History, review: SeenReview, place: int) -> list[tuple[Rate, str]]:
        """The rates and segments that a review calls a test for, the most specific first."""
        traits = review.traits
        if _BAD.isdisjoint(traits) or (size := len(history)) < _LEAST_REVIEWS:
            return []
        rates = [rate for rate in map(rate_named, traits) if rate and rate.counted in traits]
        segments = [""]
        if traits[-1].startswith(ATTRIBUTE):
            # A value that nearly every review has adds nothing to the test of the whole.
            values = (trait for trait in traits if trait.startswith(ATTRIBUTE))
            segments += [one for one in values if history.count_last(64, one, "") < 48]
        # A review that comes out of order may lie close to any other, so it gains no slack.
        is_late = place < size - _OUT_OF_ORDER
        due, gates, now, count = [], history.gates, history.added, history.count_last
        for rate in rates:
            for segment in segments:
                if gate := gates.get(rate.name + segment):
                    since = 1 if is_late else count(now - gate.last, rate.among, segment)
                    if gate.holds(since, now):
                        continue
                elif count(size, rate.counted, segment) < LEAST_HITS:
                    continue
                due.append((rate, segment))
        return sorted(due, key=lambda pair: by_precedence(pair[0])) if due else due

    def test(
        self, subject: Subject, rate: Rate, segment: str, review: SeenReview, place: int
    ) -> Shift | None:
        history, reading = subject.history, review.reading
        whole = history.sample(rate, reading, segment)
        priors: tuple[Prior, Prior] | None = None
        hits, reviews = whole.totals()
        if segment:
            if not (found := segment_priors(history, rate, reading, segment)):
                return None
            mean, priors = found
        elif reviews > _SELF_RELIANT or (subject.product_id is None and reviews > FIRST_REVIEWS):
            mean = (hits + 1) / (reviews + 2)
        else:
            mean = self._baselines.rough_mean(subject, rate, reading)
        bar = changepoint.bar(self._false_alerts, reviews) / _share(subject, rate, segment, review)
        lower_bar = inf if segment else self._bar_in_outbreak(subject, rate, review)
        needed = log(min(bar, lower_bar))
        may_lean = bool(segment or subject.newcomer or history.read_otherwise(READ, reading))
        # A review that came out of order also changes what the later ones mean.
        for end in dict.fromkeys((place + 1, whole.hits.bit_length())):
            sample = whole.within(first(end))
            evidence, usual = changepoint.quick_look(sample, mean, may_lean)
            if evidence < needed:
                continue
            priors = priors or self._baselines.priors(subject, rate, reading)
            # A rise that began in a backfill is history.
            starts = ~history.bits(LATE) & ~first(history.end_of(history.floor))
            rises = _VOTE_RISES if rate.measure == "votes" else _RISES
            rise = changepoint.find_rise(sample, starts, priors, rises)
            evidence = log(1 + rise.evidence)
            if evidence >= needed:
                needed = log(min(bar / _part_of_share(history, rate), lower_bar))
            if evidence < needed:
                continue
            if _adds_complaints(history, rate, reading, segment, sample, rise.start):
                return Shift(rate, reading, segment, rise.start, end)
            evidence = needed - 2
        lasting = min(max(len(history), _LEAST_LASTING), _MOST_LASTING)
        gate = Gate.after_test(needed - evidence, usual, history.added, lasting)
        history.gates[rate.name + segment] = gate
        return None

    def _bar_in_outbreak(self, subject: Subject, rate: Rate, review: SeenReview) -> float:
        """Less evidence will do for a rate that has just risen in many of the product's like."""
        shifted = self._subjects.share_shifted(subject, rate.name)
        if not shifted or subject.product_id is None:
            return inf
        history = subject.history
        reviews = len(history) - history.start_of(second_of(time_of(review.key) - SPREAD))
        default = FALSE_ALERTS_PER_MILLION / self._false_alerts
        return _SHIFTS_FOR_A_FALSE_ONE * default * max(reviews, 2 * FIRST_REVIEWS) / shifted


def _share(subject: Subject, rate: Rate, segment: str, review: SeenReview) -> float:
    """A test's share of the false alerts."""
    share = _WEIGHTS[rate.measure] * (_CATEGORY_SHARE if subject.product_id is None else 1)
    if rate.measure == "votes":
        share /= subject.votes_a_review**2
    if segment:
        share *= _SEGMENTS_SHARE / sum(trait.startswith(ATTRIBUTE) for trait in review.traits)
    return share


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
