"""From a rate that has risen to what a person needs: which problem, where, since when, how many."""

from collections.abc import Callable
from typing import NamedTuple

from reviewpulse.alerts.baselines import Baselines, segment_priors
from reviewpulse.alerts.changepoint import FIRST_REVIEWS, LEAST_RISE, surprise
from reviewpulse.alerts.figures import share
from reviewpulse.alerts.history import Bits, History, Sample, first
from reviewpulse.alerts.open_alerts import OpenSignal
from reviewpulse.alerts.review_keys import TIME, ReviewKey, moment_of, second_of, time_of
from reviewpulse.alerts.subjects import Subject
from reviewpulse.alerts.traits import (
    ALL,
    AT_MOST_STARS,
    ATTRIBUTE,
    DANGER,
    GROUP,
    LOW_STARS,
    NEGATIVE,
    RATED,
    READ,
    Rate,
    attribute_of,
    attribute_trait,
    known_rate,
    rates_among,
)
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import Signal

_FLOOD_PACE = 3
_MOST_KEYS = 500

Namer = Callable[[Rate], tuple[str, str]]
"""Gives a group's or a problem's name in English and in Chinese."""


class Shift(NamedTuple):
    """A rate that rose in the reviews between two places of a history."""

    rate: Rate
    reading: str
    segment: str
    start: int
    end: int
    is_worse: bool = False
    """It had risen before, and has risen again."""


class Finding(NamedTuple):
    """What a detector has found, as it is handed to the events."""

    signals: list[OpenSignal]
    """The first is the one that says best what is wrong."""
    review_keys: list[ReviewKey]
    """The reviews that it counts."""
    segment: dict[str, str]
    problems: list[str]
    """Those that many of its reviews have."""
    is_danger: bool
    """Most of its reviews report a danger."""


class _Excess(NamedTuple):
    """How many more reviews have a problem than usually would, and how surely."""

    reviews: float
    surprise: float
    rate: Rate


def explain(subject: Subject, shift: Shift, baselines: Baselines, name_of: Namer) -> Finding:
    history, rate = subject.history, shift.rate
    period = first(shift.end) & ~first(shift.start)
    hits = history.sample(rate, shift.reading, shift.segment).hits & period
    lead, mostly = _lead(history, shift, hits)
    signals = [
        _signal(subject, shift._replace(rate=each), baselines, name_of)
        for each in dict.fromkeys((lead, rate))
    ]
    if mostly:
        _put_down_to(signals[0].shown, mostly, name_of)
    hits = history.sample(lead, shift.reading, shift.segment).hits & period or hits
    segment = attribute_of(shift.segment) | _gathering(history, hits, shift.start, shift.end)
    keys = history.keys_of(hits, _MOST_KEYS)
    return Finding(
        signals, keys, segment, _common_problems(history, hits), _are_dangers(history, hits)
    )


def explain_word(
    history: History, signal: OpenSignal, keys: list[ReviewKey], name_of: Namer
) -> Finding | None:
    """Counts a category's new word among one product's reviews. None if it is rare there."""
    if not (keys := [key for key in keys if history.place_of(key) is not None]):
        return None
    hits, shown, start = history.bits_of(keys), signal.shown, history.start_of(min(keys)[:TIME])
    signal.start, shown.since = min(keys)[:TIME], moment_of(min(keys))
    shown.count, shown.total = len(keys), (history.bits(READ) & ~first(start)).bit_count()
    signal.caught_rate = share(shown.count, shown.total)
    if signal.caught_rate < LEAST_RISE:
        return None
    for rate in rates_among(history.rows):
        if rate.problem and 2 * (history.bits(rate.name) & hits).bit_count() > len(keys):
            _put_down_to(shown, rate, name_of)
    segment = _gathering(history, hits, start, len(history))
    problems = _common_problems(history, hits)
    return Finding([signal], keys, segment, problems, _are_dangers(history, hits))


def _put_down_to(shown: Signal, rate: Rate, name_of: Namer) -> None:
    shown.group, shown.problem = rate.group, rate.problem
    shown.mostly, shown.mostly_zh = name_of(rate)


def _gathering(history: History, hits: Bits, start: int, end: int) -> dict[str, str]:
    """The attribute values that most of these reviews have, and that other reviews far less do."""
    found, segment = hits.bit_count(), dict[str, str]()
    week_before = history.start_of(second_of(time_of(history.key_at(start)) - 7 * DAY))
    oldest = max(0, min(week_before, start - max(2 * FIRST_REVIEWS, end - start)))
    others = history.bits(ALL) & first(end) & ~first(oldest) & ~hits
    for trait in [trait for trait in history.rows if trait.startswith(ATTRIBUTE)]:
        count = (history.bits(trait) & hits).bit_count()
        if 2 * count <= found:
            continue
        # An attribute that a feed has only just begun to send says nothing.
        name, known = trait.partition("\t")[0] + "\t", 0
        for rival in history.rows:
            known |= history.bits(rival) & others if rival.startswith(name) else 0
        usual = ((history.bits(trait) & known).bit_count() + 0.5) / (known.bit_count() + 1)
        if count / found >= usual + 0.3 and surprise(count, found, usual) >= 4:
            segment |= attribute_of(trait)
    return segment


def shared_attributes(
    history: History, review_keys: list[ReviewKey], attributes: dict[str, str]
) -> dict[str, str]:
    """Those of the attribute values that most of these reviews have."""
    reviews = history.bits_of(review_keys)
    return {
        name: value
        for name, value in attributes.items()
        if 2 * (history.bits(attribute_trait(name, value)) & reviews).bit_count() > len(review_keys)
    }


def _common_problems(history: History, hits: Bits) -> list[str]:
    return [
        rate.problem
        for rate in rates_among(history.rows)
        if rate.problem and 5 * (history.bits(rate.name) & hits).bit_count() >= hits.bit_count() > 0
    ]


def _are_dangers(history: History, hits: Bits) -> bool:
    return 2 * (history.bits(DANGER) & hits).bit_count() >= hits.bit_count() > 0


def _lead(history: History, shift: Shift, hits: Bits) -> tuple[Rate, Rate | None]:
    """The rate for the headline, and if that is a broad one, the problem that adds most to it."""
    rate = shift.rate
    if rate.measure in ("problem", "ailment"):
        return rate, None
    whole = known_rate(f"{GROUP}{rate.group}") if rate.group else rate
    group = rate.group if rate.is_specific else None
    rivals = [
        _excess(history, shift, each)
        for each in rates_among(history.rows)
        if each.is_specific
        and each.among == READ
        and (group is None or each.group == group or each.measure == "ailment")
        and (history.bits(each.name) & hits).bit_count() >= 3
    ]
    rivals = sorted((each for each in rivals if each.surprise >= 3), reverse=True)
    _, before = history.sample(known_rate(NEGATIVE), shift.reading).before(shift.start)
    # Just after a swap, nobody knows how often the new reading would have found each problem.
    is_known = before >= FIRST_REVIEWS or not history.read_otherwise(READ, shift.reading)
    if is_known and not shift.is_worse:
        needed = _excess(history, shift, whole).reviews * (0.6 if group else 0.4)
        for measure in ("ailment", "problem", "group"):
            for each in rivals:
                if each.rate.measure == measure and each.reviews >= needed and each.surprise >= 5:
                    if measure != "group":
                        return each.rate, None
                    return each.rate, _first_problem(rivals, each.rate.group)
    return whole, _first_problem(rivals, group) or next(
        (each.rate for each in rivals if each.rate.group and not group), None
    )


def _first_problem(rivals: list[_Excess], group: str | None) -> Rate | None:
    problems = (each.rate for each in rivals if each.rate.problem)
    return next((rate for rate in problems if group in (None, rate.group)), None)


def _excess(history: History, shift: Shift, rate: Rate) -> _Excess:
    sample = history.sample(rate, shift.reading, shift.segment)
    found, size = sample.within(first(shift.end)).since(shift.start)
    hits, total = history.sample(rate, shift.reading).before(shift.start)
    usual = (hits + 0.5) / (total + 10)
    return _Excess(found - size * usual, surprise(found, size, usual), rate)


def _signal(subject: Subject, shift: Shift, baselines: Baselines, name_of: Namer) -> OpenSignal:
    history, (rate, reading, segment, start, end, _) = subject.history, shift
    sample = history.sample(rate, reading, segment)
    caught, size = sample.within(first(end)).since(start)
    first_key = history.key_at(start)
    # Many reviews are dated only to the day, and "since that day" must count the whole of it.
    if 2 * (day_start := history.start_of(first_key[:TIME])) >= start:
        start = day_start
    count, total = sample.since(start)
    before = usual = sample.before(start)
    otherwise = history.read_otherwise(rate.among, reading) if rate.among != RATED else 0
    if segment and before[1] < FIRST_REVIEWS:
        sample_before = history.sample(rate, reading).within(~history.bits(segment))
        usual = sample_before.totals()
    elif otherwise > before[1] and before[1] < FIRST_REVIEWS:
        usual = before[0] + history.read_otherwise(rate.counted, reading), before[1] + otherwise
    usual_rate = (usual[0] + 0.1) / (usual[1] + 0.2)
    if usual == before and usual[1] < 10 * FIRST_REVIEWS:
        leaning = segment_priors(history, rate, reading, segment) if segment else None
        priors = leaning[1] if leaning else baselines.priors(subject, rate, reading)
        usual_rate = priors[1].given(*before)[1]
    name, name_zh = name_of(rate) if rate.group else ("", "")
    shown = Signal(
        measure=rate.measure,
        group=rate.group,
        problem=rate.problem,
        name=name,
        name_zh=name_zh,
        segment=attribute_of(segment),
        since=moment_of(first_key),
        count=count,
        total=total,
        most_stars=AT_MOST_STARS.index(rate.name) + 1 if rate.measure == "stars" else None,
        usual_rate=round(min(max(usual_rate, 1e-5), 1 - 1e-5), 6),
        usual_count=round(usual[0]),
        usual_total=round(usual[1]),
    )
    signal = OpenSignal(rate.name, segment, reading, shown, first_key[:TIME], before)
    signal.caught, signal.caught_rate = history.key_at(end - 1)[:TIME], caught / max(size, 1)
    if (
        rate.name in (NEGATIVE, LOW_STARS)
        and (pace := _pace(history, sample, start)) >= _FLOOD_PACE
    ):
        shown.measure, shown.pace = "flood", round(pace, 1)
    if shown.measure == "stars":
        tail = sample.among & ~first(start)
        signal.star_sum = _star_sum(history, tail)
        shown.stars = round(signal.star_sum / total, 2)
        if rated := history.bits(RATED) & first(start):
            shown.usual_stars = round(_star_sum(history, rated) / rated.bit_count(), 2)
    return signal


def _star_sum(history: History, rated: Bits) -> int:
    lost = sum((history.bits(trait) & rated).bit_count() for trait in AT_MOST_STARS)
    return 5 * rated.bit_count() - lost


def _pace(history: History, sample: Sample, start: int) -> float:
    """How many times as fast as before the counted reviews have come."""
    if start < FIRST_REVIEWS:
        return 0
    oldest, previous, began, last = (
        time_of(history.key_at(place)) for place in (0, start - 1, start, len(history) - 1)
    )
    # The step from the review before stands for how finely the reviews are dated.
    span = last - began + max(1000, min(began - previous, DAY))
    before = (sample.hits & first(start)).bit_count() + 1
    return sample.since(start)[0] / span * (began - oldest) / before
