"""Hours, days, weeks, months and years as the user's calendar has them. Weeks start on Monday."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, get_args

from dateutil.relativedelta import relativedelta

from reviewpulse.epoch import MINUTE, milliseconds, moment

Unit = Literal["hour", "day", "week", "month", "year"]

_HOUR = 60 * MINUTE
_HOURS = {"hour": 1, "day": 24, "week": 168, "month": 730, "year": 8766}


def unit_for(since: int, until: int, most: int = 60) -> Unit:
    """The shortest unit that cuts this time into about `most` periods or fewer."""
    units: tuple[Unit, ...] = get_args(Unit)
    return next((u for u in units if until - since <= most * _HOURS[u] * _HOUR), "year")


def edges(since: int, until: int, unit: Unit, zone: tzinfo) -> tuple[int, ...]:
    """The start of each period that overlaps this time, and the end of the last."""
    local = moment(since).astimezone(zone)
    if unit == "hour":
        first = milliseconds(local.replace(minute=0, second=0, microsecond=0))
        return tuple(range(first, max(until, first + 1) + _HOUR, _HOUR))
    day = local.date()
    day, step = {
        "day": (day, relativedelta(days=1)),
        "week": (day - timedelta(day.weekday()), relativedelta(weeks=1)),
        "month": (day.replace(day=1), relativedelta(months=1)),
        "year": (day.replace(month=1, day=1), relativedelta(years=1)),
    }[unit]
    found = [start_of(day, zone)]
    while found[-1] < until or len(found) < 2:
        day += step
        found.append(start_of(day, zone))
    return tuple(found)


def start_of(day: date, zone: tzinfo) -> int:
    return milliseconds(datetime.combine(day, time(), zone))
