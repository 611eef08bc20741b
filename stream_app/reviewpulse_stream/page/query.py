"""What may follow the `?` of a request, and the reviews that it stands for."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import tzinfo
from typing import Annotated, Any, Literal, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta

from reviewpulse.epoch import DAY
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.alert import Kind
from reviewpulse.reporting.questions import Attribute, Questions
from reviewpulse.reporting.records import Language
from reviewpulse.reporting.scope import read_time
from reviewpulse.reporting.search import MAX_SEARCH_LENGTH
from reviewpulse.reporting.segments import MAX_SIDES, release_of
from reviewpulse.reporting.selection import ANY, DANGEROUS, Selection

HOUR = DAY // 24
MAX_LIMIT = 500
ALL_DAYS = 36_500
"""A period of so many days is the whole history."""

Only = Literal["all", "complaints", "praise", "votes", "rated", "safety", "ailments"]
Words = Annotated[str, Meta(max_length=MAX_SEARCH_LENGTH)]
Several = Annotated[tuple[str, ...], Meta(max_length=MAX_SIDES)]

_REPEATED = "product", "where"
_EXPECTED = {
    "days": f"a whole number from 1 to {ALL_DAYS:,}",
    "limit": f"a whole number from 1 to {MAX_LIMIT}",
    "offset": "a whole number from 0 on",
    "kind": f"one of {', '.join(get_args(Kind))}",
    "only": f"one of {', '.join(get_args(Only))}",
    "language": "en or zh",
    **dict.fromkeys(("word", "q"), f"at most {MAX_SEARCH_LENGTH} characters"),
    **dict.fromkeys(_REPEATED, f"given at most {MAX_SIDES} times"),
}


class Scope(msgspec.Struct, frozen=True, kw_only=True):
    """The reviews that a view is about: what `reviewpulse report` takes as options."""

    days: Annotated[int, Meta(ge=1, le=ALL_DAYS)] | None = None
    since: str | None = None
    until: str | None = None
    zone: str | None = None
    product: Several = ()
    category: str | None = None
    where: Several = ()

    def timezone(self) -> tzinfo:
        if zone := known_zone(self.zone or "UTC"):
            return zone
        raise ReviewPulseError(f"zone: {self.zone!r} is unknown; use a name such as Asia/Shanghai")

    def selection(self, ask: Questions) -> Selection:
        since, until = self._period(ask)
        if since is not None and until is not None and since >= until:
            raise ReviewPulseError("the period ends before it starts")
        return Selection(
            products=tuple(dict.fromkeys(self.product)),
            category=self.category,
            attributes=tuple(p for each in self.where for p in _builds(ask, *_pair("where", each))),
            since=since,
            until=until,
        )

    def _period(self, ask: Questions) -> tuple[int | None, int | None]:
        """`days` are whole hours up to the present one, with any review dated a little ahead."""
        if self.since or self.until:
            zone = self.timezone()
            return (
                read_time(self.since, zone) if self.since else None,
                read_time(self.until, zone, end=True) if self.until else None,
            )
        if self.days in (None, ALL_DAYS):
            return None, None
        until = (round(time.time() * 1000) // HOUR + 1) * HOUR
        ahead = ask.total(Selection(since=until)).last
        return until - (self.days or 0) * DAY, (ahead // HOUR + 1) * HOUR if ahead else until


class Query(Scope, frozen=True, kw_only=True):
    """A scope, the part of it that a number stands for, and what else a route takes."""

    by: str | None = None
    problem: str | None = None
    group: str | None = None
    only: Only | None = None
    word: Words | None = None
    side: str | None = None
    """KEY=VALUE: one column of a comparison."""
    segment: str | None = None
    """KEY=VALUE: the same, but a version takes in its builds."""
    start: str | None = None
    end: str | None = None
    """These two take the place of the scope's period, once its clusters are known."""
    alert: str | None = None
    id: str = ""
    q: Words = ""
    kind: Kind | None = None
    language: Language | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_LIMIT)] = 20
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0

    @classmethod
    def read(cls, pairs: Iterable[tuple[str, str]]) -> "Query":
        given: dict[str, Any] = {}
        for name, value in pairs:
            if name not in cls.__struct_fields__:
                raise ReviewPulseError(f"there is no parameter {name[:50]!r}")
            if value:
                given[name] = [*given.get(name, ()), value] if name in _REPEATED else value
        try:
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            name = re.findall(r"`\$\.(\w+)", str(error))[-1]
            raise ReviewPulseError(f"{name} must be {_EXPECTED[name]}") from None

    def scope(self) -> Scope:
        return Scope(**{name: getattr(self, name) for name in Scope.__struct_fields__})

    def narrow(self, ask: Questions, selection: Selection) -> Selection:
        """The part of the scope. A cluster's reviews must already be in `selection.keys`."""
        changes: dict[str, object] = {"group": self.group, "search": self.word}
        changes["problem"] = self.problem if selection.keys is None else None
        kinds: dict[Only | None, dict[str, object]] = {
            "complaints": {"vote": "negative"} if self.group else {"complaining": True},
            "praise": {"vote": "positive"},
            "votes": {"group": self.group or ANY},
            "rated": {"most_stars": float("inf")},
            "safety": {"danger": DANGEROUS},
            "ailments": {"danger": ("ailment",)},
        }
        return self.within(ask, selection.narrowed(**changes | kinds.get(self.only, {})))

    def within(self, ask: Questions, selection: Selection) -> Selection:
        """The part that is in this query's column and stretch of time."""
        changes: dict[str, object] = {}
        if column := self.side or self.segment:
            name, value = _pair("side" if self.side else "segment", column)
            own = [(name, value)] if self.side else _builds(ask, name, value)
            others = tuple(pair for pair in selection.attributes if pair[0] != name)
            columns: dict[str, dict[str, object]] = {
                "product": {"products": (value,)},
                "category": {"category": value},
            }
            changes.update(columns.get(name, {"attributes": (*others, *own)}))
        for name, text in {"since": self.start, "until": self.end}.items():
            if text:
                changes[name] = read_time(text, self.timezone())
        return selection.narrowed(**changes)


def known_zone(name: str) -> ZoneInfo | None:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def _builds(ask: Questions, name: str, value: str) -> list[tuple[str, str]]:
    """As in a report, the version 5.3 takes in 5.3.1."""
    versions = ask.sizes(Selection(), Attribute(name)) if name == "version" else {}
    builds = {version for version in versions if value in (version, release_of(version))}
    return [(name, each) for each in sorted(builds or {value})]


def _pair(parameter: str, text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (name and sign):
        raise ReviewPulseError(f"{parameter} must be KEY=VALUE, such as region=CA")
    return name, value
