"""Judges an event's course: whether it is over, is much worse, or has a separate problem."""

from reviewpulse.alerts import changepoint
from reviewpulse.alerts.diagnosis import Finding, Shift
from reviewpulse.alerts.history import History, Sample, first
from reviewpulse.alerts.open_alerts import OpenAlert, OpenSignal
from reviewpulse.alerts.review_keys import TIME, second_of, time_of
from reviewpulse.epoch import DAY, milliseconds

WEEK = 7 * DAY
_LEAST_USES = 4
_CLEAR_GAP = 5.0
"""The log likelihood ratio by which the reviews before a second problem must have been usual."""


def sample_since(history: History, signal: OpenSignal, reading: str) -> Sample:
    """The signal's reviews since it began."""
    sample = history.sample(signal.rate, reading, signal.segment)
    return sample.within(~first(history.start_of(signal.start)))


def is_weak(signal: OpenSignal) -> bool:
    shown = signal.shown
    if shown.measure == "phrase":
        return shown.count < _LEAST_USES
    return shown.count < 2 or changepoint.is_weak(shown.count, shown.total, shown.usual_rate)


def is_over(history: History, signal: OpenSignal, reading: str) -> bool:
    counts = signal.shown.count, signal.shown.total, signal.shown.usual_rate
    return is_weak(signal) or changepoint.has_recovered(
        sample_since(history, signal, reading), *counts
    )


def find_worse(history: History, signal: OpenSignal, reading: str) -> Shift | None:
    if reading != signal.reading and signal.rate.measure != "stars":
        return None
    sample = sample_since(history, signal, reading)
    start = changepoint.worse_since(sample, signal.caught_rate, history.end_of(signal.caught))
    if start is None:
        return None
    return Shift(signal.rate, reading, signal.segment, start, len(history), is_worse=True)


def catch_up(history: History, signal: OpenSignal, start: int) -> None:
    """Take the rate since that place as the one that a person knows of."""
    found, size = sample_since(history, signal, signal.reading).since(start)
    signal.caught_rate = max(signal.caught_rate, found / max(size, 1))
    signal.caught = history.key_at(len(history) - 1)[:TIME]


def began_later(history: History, finding: Finding, event: OpenAlert) -> bool:
    """Whether it began after the event woke someone, with clearly usual reviews in between."""
    signal, alert = finding.signals[0], event.alert
    if any(one.name == signal.name for one in event.signals) and not finding.segment:
        return False
    if time_of(signal.start) <= milliseconds(alert.timestamp):
        return False
    # A release's faults come to light one after another.
    is_same_segment = finding.segment and finding.segment.items() <= alert.segment.items()
    if is_same_segment and time_of(signal.start) - milliseconds(alert.since) < WEEK:
        return False
    began = second_of(milliseconds(alert.since))
    gap = first(history.start_of(signal.start)) & ~first(history.start_of(began))
    if signal.rate.measure == "phrase":
        found, size = 0, gap.bit_count()
    else:
        found, size = history.sample(signal.rate, signal.reading).within(gap).since(0)
    usual = signal.shown.usual_rate
    risen = changepoint.risen_rate(signal.shown.count, signal.shown.total, usual)
    is_new_segment = bool(finding.segment.items() - alert.segment.items())
    return is_new_segment or changepoint.log_ratio(found, size, usual, risen) >= _CLEAR_GAP


def is_separate(history: History, finding: Finding, alerts: list[OpenAlert]) -> bool:
    """Whether it is about another segment, or says something that other customers say."""
    lead = finding.signals[0]
    if finding.segment and all(finding.segment.items() - a.alert.segment.items() for a in alerts):
        return True
    if not lead.rate.is_specific:
        return False
    known = 0
    for open_alert in alerts:
        for signal in open_alert.signals:
            rate = signal.rate
            # A group also holds the problems that have nothing to do with the one that was named.
            is_wider = (
                not rate.problem and rate.group == lead.rate.group and open_alert.alert.problem
            )
            if rate.is_specific and not (
                is_wider and lead.rate.problem != open_alert.alert.problem
            ):
                known |= history.bits(rate.counted)
    reviews = history.bits_of(finding.review_keys)
    return 2 * (known & reviews).bit_count() < reviews.bit_count()


def dwarfs(signal: OpenSignal, event: OpenAlert) -> bool:
    """Whether it touches far more of the reviews than all that the event had."""
    return _rise(signal) >= max(0.15, 3 * max(map(_rise, event.signals)))


def outgrows(history: History, shift: Shift, signal: OpenSignal, event: OpenAlert) -> bool:
    """Whether a lesser signal now touches twice the reviews that the headline's did."""
    found, size = sample_since(history, signal, shift.reading).since(shift.start)
    return found / size - signal.shown.usual_rate >= 2 * _rise(event.signals[0])


def _rise(signal: OpenSignal) -> float:
    return signal.caught_rate - signal.shown.usual_rate
