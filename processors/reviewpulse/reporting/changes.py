"""Which problems have really risen or fallen."""

from collections.abc import Mapping
from itertools import accumulate

from reviewpulse.reporting.records import Period, Share, ShareChange, Verdict
from reviewpulse.reporting.statistics import FEW, real_differences

_FOR_RISES = 0.8
"""To miss a rise costs more than to miss a fall, so rises get most of the risk of a false claim."""


def find_changes(
    previous: Period, timeline: list[Period], trends: Mapping[str, list[int]]
) -> tuple[tuple[Period, Period] | None, dict[str, ShareChange]]:
    """Against the previous period or, if that is empty, the later half against the earlier."""
    periods = [previous, *timeline]
    running = list(accumulate(period.reviews for period in periods))
    cut = 1
    if not previous.reviews:
        cut += min(range(len(periods)), key=lambda at: abs(2 * running[at] - running[-1]))
    before, after = running[cut - 1], running[-1] - running[cut - 1]
    if not before or not after:
        return None, {}
    changes = {
        name: ShareChange(
            Share(sum(trend[:cut]), before), Share(sum(trend[cut:]), after), "too_few"
        )
        for name, trend in trends.items()
    }
    tested = [each for each in changes.values() if each.before.reviews + each.after.reviews >= FEW]
    # With hardly any reviews on one side, finding no change says nothing.
    otherwise: Verdict = "unclear" if min(before, after) >= 2 * FEW else "too_few"
    tables = [(each.before.reviews, before, each.after.reviews, after) for each in tested]
    for change, real in zip(tested, real_differences(tables, _FOR_RISES), strict=True):
        rose = change.after.share > change.before.share
        change.verdict = otherwise if not real else "higher" if rose else "lower"
    first, middle = periods[0 if previous.reviews else 1].since, periods[cut].since
    return (Period(first, middle, before), Period(middle, periods[-1].until, after)), changes
