"""Reads the many ways that a time is written, and refuses those with two meanings."""

import logging
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

from reviewpulse.intake.errors import BadRecord, excerpt
from reviewpulse.intake.options import InputOptions

log = logging.getLogger(__name__)

_NO_TIME = {"", "0", "null", "none", "nan", "nat", "n/a", "na", "-", "\\n"}
_ZERO_DATES = ("0000-00-00", "0001-01-01")
"""What MySQL, Go and .NET write for a time that was never set."""
_NUMBER = re.compile(r"\d+(\.\d+)?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{6})?")
_YEAR_FIRST = re.compile(
    r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?(?:\s*(\d\d?)[:：时点](\d\d?)分?(?::?(\d\d)秒?)?)?"
)
_LONGEST = 80


class TimeReader:
    def __init__(self, options: InputOptions) -> None:
        self._zone = ZoneInfo(options.timezone) if options.timezone else None
        self._format = options.time_format

    def read(self, value: object) -> datetime | None:
        """The time in UTC, or None for an empty value."""
        try:
            moment = value if isinstance(value, datetime) else self._parse(str(value).strip())
            if moment is None:
                return None
            if moment.tzinfo is None:
                moment = self._localize(moment)
            moment = moment.astimezone(UTC)
        except (ValueError, ArithmeticError, OSError):
            raise _refusal(value, "is not a time") from None
        if not 1970 <= moment.year < 9999:
            raise _refusal(value, "is out of range")
        return moment

    def _localize(self, moment: datetime) -> datetime:
        if self._zone is None:
            log.warning("times without a zone are read as UTC; set timezone if they are local")
            self._zone = ZoneInfo("UTC")
        return moment.replace(tzinfo=self._zone)

    def _parse(self, text: str) -> datetime | None:
        if self._format:
            with suppress(ValueError):
                return datetime.strptime(text, self._format)
        if text[4:5] == "-" and not text.startswith(_ZERO_DATES):
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        if len(text) > _LONGEST:
            raise ValueError
        if text.lower() in _NO_TIME or text.startswith(_ZERO_DATES):
            return None
        if found := _COMPACT.fullmatch(text):
            clock = time.fromisoformat(found[2] or "00")
            return datetime.combine(date.fromisoformat(found[1]), clock)
        if _NUMBER.fullmatch(text):
            return _from_epoch(float(text))
        if found := _YEAR_FIRST.fullmatch(text):
            year, month, day, hour, minute, second = map(int, found.groups("0"))
            return datetime(year, month, day, hour, minute, second)
        return _parse_spelled(text)


def _from_epoch(count: float) -> datetime:
    # Smaller numbers are spreadsheet serials or years, not times before 1973.
    if count < 1e8:
        raise ValueError
    while count >= 1e11:  # Milliseconds, microseconds or nanoseconds.
        count /= 1000
    return datetime.fromtimestamp(count, UTC)


def _parse_spelled(text: str) -> datetime:
    from dateutil.parser import parse

    # dateutil takes GMT+8 to be west of Greenwich, as POSIX does and people do not.
    plain = re.sub(r"(GMT|UTC)(?=[+-])", "", text)
    # Reading it twice exposes both a missing part and an unclear order.
    first = parse(plain, default=datetime(2000, 1, 1), tzinfos=_known_zone)
    day_first = not plain[:4].isdecimal()
    second = parse(plain, default=datetime(2004, 3, 3), tzinfos=_known_zone, dayfirst=day_first)
    if first != second:
        raise _refusal(text, "is incomplete or can be read two ways")
    return first


def _known_zone(name: str | None, offset: int | None) -> timezone | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name:  # CST is both China and Chicago.
        raise ValueError
    return None


def _refusal(value: object, reason: str) -> BadRecord:
    return BadRecord(
        "bad_timestamp",
        f"{excerpt(value)} {reason}; use RFC 3339 or epoch time, "
        "or set time_format (--time-format), such as %d/%m/%Y",
    )
