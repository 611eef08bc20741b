"""Sends the report on each week to the receivers that ask for it."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from reviewpulse.epoch import DAY, MINUTE, milliseconds, moment
from reviewpulse.state.base import State
from reviewpulse.state.keys import NotifyKeys
from reviewpulse.state.tables import Table
from reviewpulse_stream.notify.sender import Sender, in_background

if TYPE_CHECKING:
    from reviewpulse.reporting.records import Report

_HOUR_DUE = 9
_RETRY_PAUSE = 15 * MINUTE
_SENT_UNTIL = Table(NotifyKeys.DIGEST, int)
"""The end of the last week that was sent, by a receiver's key and a category."""


class Week(NamedTuple):
    """From one Monday's midnight to the next, in milliseconds."""

    since: int
    until: int


Reports = dict[str, "Report | None"]
"""By category, where "" stands for all. None if there are no reviews."""


def last_week(now: int, zone: ZoneInfo) -> Week:
    """The latest whose digest is due."""
    local = moment(now).astimezone(zone) - timedelta(hours=_HOUR_DUE)
    monday = local.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(local.weekday())
    return Week(milliseconds(monday - timedelta(7)), milliseconds(monday))


class Digests:
    """Builds a week's reports once, in the background, and sends them one at a time."""

    def __init__(
        self, senders: list[Sender], zone: ZoneInfo, build: Callable[[Week, set[str]], Reports]
    ) -> None:
        self._zone, self._build = zone, build
        self._wanted = {
            sender.key + category.encode(): (sender, category)
            for sender in senders
            if sender.channel.receiver.digest
            for category in sender.channel.receiver.categories or [""]
        }
        self._building: tuple[tuple[Week, int], Future[Reports]] | None = None
        """With its week, and the day on which it began."""
        self._sending: tuple[bytes, Week, Future[None]] | None = None
        self._sent: dict[bytes, int] = {}
        """Like the state, but a failed transaction does not undo it."""
        self._retry_at: dict[bytes, int] = {}

    def step(self, state: State, now: int) -> None:
        self._collect(now)
        week, unsent = last_week(now, self._zone), []
        for key in self._wanted:
            stored = _SENT_UNTIL.get(state, key)
            until = max(stored or week.until, self._sent.get(key, 0))
            if until != stored:
                _SENT_UNTIL.set(state, key, until)
            if until < week.until:
                unsent.append(key)
        # The reports hold quotes, so none is kept beyond its day.
        if self._building and (not unsent or self._building[0] != (week, now // DAY)):
            self._building = None
        if not (due := [key for key in unsent if now >= self._retry_at.get(key, 0)]):
            return
        if self._building is None:
            categories = {category for _, category in self._wanted.values()}
            self._building = (
                (week, now // DAY),
                in_background(lambda: self._build(week, categories)),
            )
        elif (reports := self._building[1]).done() and self._sending is None:
            sender, category = self._wanted[due[0]]
            first_day = moment(week.since).astimezone(self._zone).date()

            def send() -> None:
                report = reports.result()[category]
                sender.channel.send(sender.channel.composer.digest(first_day, category, report))

            self._sending = due[0], week, in_background(send)

    def _collect(self, now: int) -> None:
        if self._sending is None or not self._sending[2].done():
            return
        (key, week, answer), self._sending = self._sending, None
        sender, _ = self._wanted[key]
        if sender.count_attempt(answer):
            self._sent[key] = week.until
        else:
            self._retry_at[key] = now + _RETRY_PAUSE
            if self._building and self._building[1].done() and self._building[1].exception():
                self._building = None
