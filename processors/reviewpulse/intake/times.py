"""Reads the many ways that a time is written, and refuses those with two meanings."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from zoneinfo import ZoneInfo

from reviewpulse.intake.errors import BadRecord, excerpt
from reviewpulse.intake.options import InputOptions

log = logging.getLogger(__name__)

_NO_TIME = {"", "0", "null", "none", "nan", "nat", "n/a", "#n/a", "na", "-", "\\n"}
_ZERO_DATES = ("0000-00-00", "0001-01-01")
"""What MySQL, Go and .NET write for a time that was never set."""
_NUMBER = re.compile(r"\d+(\.\d+)?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{6})?")
_CLOCK = r"\d\d?[:：]\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[ap]m)?"
_YEAR_FIRST = re.compile(
    r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?日?"
    r"(?:\s*(上午|下午|晚上)?\s*(\d\d?)[:：时点](\d\d?)分?(?::?(\d\d)秒?)?)?"
)
_ANY_ORDER = re.compile(r"(\d\d?)([-/. ])(\d\d?)(?:\2|, )(\d{4}|\d\d)(?![\d:])(.*)")
_NO_YEAR = re.compile(r"\d\d?([-/.月])\d\d?(日?)( \d\d?:\d\d)?")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE_IN_WORDS = re.compile(
    rf"(\D*?)((?:{_YEAR_FIRST.pattern}|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|(?:{_MONTH} {_DAY}|{_DAY}[ -]{_MONTH}),?[ -]\d\d(?:\d\d)?)(?:,? (?:at )?{_CLOCK})?)(\D*)",
    re.IGNORECASE,
)
_MICROSOFT = re.compile(r"/Date\((\d+)(?:[-+]\d{4})?\)/")
_RELATIVE = re.compile(r"\bago$|[秒钟时天周月年]前$|^(?:[今昨前]天|today|yesterday)", re.IGNORECASE)
_EDITED = re.compile(r"(?<=\d)\W*(?:更新|编辑|修改|updated|edited).*", re.IGNORECASE | re.DOTALL)
"""A second time after the review's own."""
_ONLY_CLOCK = re.compile(_CLOCK, re.IGNORECASE)
_LONGEST = 100
_ORDERS = {"mdy": (2, 0, 1), "dmy": (2, 1, 0), "ymd": (0, 1, 2)}
"""Where the year, the month and the day stand."""
_ANY = frozenset(_ORDERS)
_US_ZONES = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_EXCEL_EPOCH = datetime(1899, 12, 30)


class _Unclear(ValueError):
    """A time that is well formed but not definite. It holds the reason and the remedy."""


class TimeReader:
    """Reads the times of one file or topic."""

    def __init__(self, options: InputOptions) -> None:
        self._zone = ZoneInfo(options.timezone) if options.timezone else None
        self._format = options.time_format
        self._orders = _ANY

    def read(self, value: object) -> datetime | None:
        """The time in UTC, or None for an empty value."""
        try:
            if isinstance(value, datetime):
                moment: datetime | None = value
            elif self._format:
                moment = self._parse_formatted(str(value).strip(), self._format)
            else:
                moment = _parse(str(value).strip(), self._orders)
            if moment is None:
                return None
            if moment.tzinfo is None:
                moment = self._localize(moment)
            moment = moment.astimezone(UTC)
        except _Unclear as error:
            raise _refusal(value, str(error)) from None
        except (ValueError, ArithmeticError, OSError):
            remedy = "give its form with time_format (--time-format)"
            raise _refusal(value, f"is not a time; {remedy}") from None
        if not 1970 <= moment.year < 9999:
            raise _refusal(value, "is out of range; mend it")
        return moment

    def is_unsettled(self, value: object) -> bool:
        """Whether the order of its day, month and year is still open."""
        dates = _readings(_core(value)) if isinstance(value, str) and not self._format else {}
        return len({dates[order] for order in dates.keys() & self._orders}) > 1

    def settle(self, values: Iterable[object]) -> None:
        """Learn the order of day and month from a file's dates: 8/31 settles 8/12 too."""
        orders = _ANY
        for value in values:
            if isinstance(value, str) and (dates := _readings(_core(value))):
                orders = orders.intersection(dates)
        # A file that has both orders settles nothing.
        self._orders = orders or _ANY

    def _localize(self, moment: datetime) -> datetime:
        if self._zone is None:
            log.warning("times without a zone are read as UTC; set timezone if they are local")
            self._zone = ZoneInfo("UTC")
        return moment.replace(tzinfo=self._zone)

    def _parse_formatted(self, text: str, form: str) -> datetime | None:
        with suppress(ValueError):
            return _parse_formatted(text, form)
        return _parse(text, self._orders)


def is_time(value: object) -> bool:
    """Whether it is a whole time, or would be once the order of day and month is known."""
    if isinstance(value, date):
        return True
    text = str(value).strip()
    try:
        return bool(_readings(_core(text))) or _parse(text, _ANY) is not None
    except (ValueError, ArithmeticError, OSError):
        return False


def is_date(text: str) -> bool:
    """Whether it reads as a date whatever its column is called, which no bare number does."""
    if len(text) < 6 or _NUMBER.fullmatch(text) or sum(map(str.isdecimal, text[:_LONGEST])) < 3:
        return False
    return is_time(text)


def is_clock(text: str) -> bool:
    return bool(_ONLY_CLOCK.fullmatch(text))


def _parse(text: str, orders: frozenset[str]) -> datetime | None:
    if text[4:5] == "-" and not text.startswith(_ZERO_DATES):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if len(text) in (10, 13) and text.isdecimal():  # Unix time, in seconds or milliseconds.
        return _from_count(float(text))
    if len(text) > _LONGEST:
        raise ValueError
    return _parse_other(text, orders)


@lru_cache(8192)
def _parse_other(text: str, orders: frozenset[str]) -> datetime | None:
    """Any form but ISO 8601. These are slow to read, and a day's reviews share theirs."""
    if found := _MICROSOFT.fullmatch(text):
        return datetime.fromtimestamp(int(found[1]) / 1000, UTC)
    if _RELATIVE.search(text):
        raise _Unclear("counts from a day that is not known; export it as a date")
    text = _EDITED.sub("", text)
    if text.lower() in _NO_TIME or text.startswith(_ZERO_DATES):
        return None
    if found := _COMPACT.fullmatch(text):
        clock = time.fromisoformat(found[2] or "00")
        return datetime.combine(date.fromisoformat(found[1]), clock)
    if found := _NO_YEAR.fullmatch(text):
        form = f"%m{found[1]}%d{found[2]}{' %H:%M' if found[3] else ''}"
        raise _Unclear(f"has no year; take the latest such day with --time-format '{form}'")
    if _NUMBER.fullmatch(text):
        return _from_count(float(text))
    text = _core(text)
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day, hour, minute, second = (int(found[n] or 0) for n in (1, 2, 3, 5, 6, 7))
        if found[4]:
            hour = hour % 12 + 12 * (found[4] != "上午")
        return datetime(year, month, day, hour, minute, second)
    if found := _ANY_ORDER.fullmatch(text):
        return _parse(f"{_one_date(found, orders)}{found[5]}", orders)
    return _parse_spelled(text)


def _core(text: str) -> str:
    """The date in a phrase such as "Reviewed in Canada on 3 March 2026", or else the text."""
    found = _DATE_IN_WORDS.fullmatch(text := text.strip()) if len(text) <= _LONGEST else None
    if not found:
        return text
    # After a clock, Latin letters are a zone.
    has_zone = ":" in found[2] and re.search("[A-Za-z]", found.groups()[-1])
    return text[len(found[1]) :] if has_zone else found[2].strip()


def _readings(text: str) -> dict[str, date]:
    """The date that each order would make of three numbers, where it makes one."""
    dates: dict[str, date] = {}
    if found := _ANY_ORDER.fullmatch(text):
        parts = found[1], found[3], found[4]
        for order, places in _ORDERS.items():
            year, month, day = (parts[place] for place in places)
            with suppress(ValueError):
                if len(year) == 4:
                    dates[order] = date(int(year), int(month), int(day))
                # A short year is of this century, and a review's day has come.
                elif len(year) == 2 and 2000 + int(year) <= date.today().year:
                    dates[order] = date(2000 + int(year), int(month), int(day))
    return dates


def _one_date(found: re.Match[str], orders: frozenset[str]) -> date:
    readings = _readings(found[0])
    possible = [order for order in readings if order in orders] or list(readings)
    if not possible:
        raise ValueError
    if len({readings[order] for order in possible}) > 1:
        clock = ":".join(["%H", "%M", "%S"][: found[5].count(":") + 1]) if ":" in found[5] else ""
        if found[5].lower().endswith("m"):
            clock = clock.replace("%H", "%I") + " %p"
        year = "%Y" if len(found[4]) == 4 else "%y"
        forms = (
            f"{found[2].join(year if part == 'y' else f'%{part}' for part in order)} {clock}"
            for order in possible
        )
        choices = " or ".join(repr(form.strip()) for form in forms)
        raise _Unclear(f"can be read two ways; set time_format (--time-format) to {choices}")
    return readings[possible[0]]


def _parse_formatted(text: str, form: str) -> datetime:
    """A form without a year gives the latest such time that has come."""
    if re.search("%[YyGcx]", form):
        return datetime.strptime(text, form)
    tomorrow = datetime.now() + timedelta(days=1)
    for year in range(tomorrow.year, tomorrow.year - 5, -1):
        with suppress(ValueError):
            moment = datetime.strptime(f"{year} {text}", f"%Y {form}")
            if moment.replace(tzinfo=None) <= tomorrow:
                return moment
    raise ValueError


def _from_count(count: float) -> datetime:
    """The ranges do not overlap, since each is taken only from about the year 2000."""
    if 11_000 <= count < 30_000 and count.is_integer():  # Days, as Debezium writes a DATE.
        return datetime(1970, 1, 1) + timedelta(days=count)
    if 36_500 <= count < 73_000:  # A spreadsheet's days.
        return _EXCEL_EPOCH + timedelta(seconds=round(count * 86_400))
    if count < 1e8:
        raise ValueError
    while count >= 1e11:  # Milliseconds, microseconds or nanoseconds.
        count /= 1000
    return datetime.fromtimestamp(count, UTC)


def _parse_spelled(text: str) -> datetime:
    from dateutil.parser import parse

    # dateutil takes GMT+8 to be west of Greenwich, as POSIX does and people do not.
    plain = re.sub(r"(GMT|UTC)(?=[+-])|(?<=\d{4}) \(.*\)$", "", text)
    # Reading it twice exposes both a missing part and an unclear order.
    first = parse(plain, default=datetime(2000, 1, 1), tzinfos=_known_zone)
    day_first = not plain[:4].isdecimal()
    second = parse(plain, default=datetime(2004, 3, 3), tzinfos=_known_zone, dayfirst=day_first)
    if first != second:
        raise _Unclear("is incomplete; give its form with time_format (--time-format)")
    return first


def _known_zone(name: str | None, offset: int | None) -> timezone | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name in _US_ZONES:
        return timezone(timedelta(hours=_US_ZONES[name]))
    if name:  # CST is both China and Chicago.
        raise ValueError
    return None


def _refusal(value: object, reason: str) -> BadRecord:
    return BadRecord(
        "bad_timestamp", f"{excerpt(value)} {reason}, or leave times out with --field timestamp="
    )
