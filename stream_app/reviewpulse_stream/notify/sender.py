"""Gets one receiver its alerts, within its rate limit and through its outages."""

import hashlib
import logging
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

import prometheus_client

from reviewpulse.epoch import MINUTE
from reviewpulse.records.alert import ALL_CATEGORIES, Alert
from reviewpulse.state.base import State
from reviewpulse_stream.notify.messages import Message
from reviewpulse_stream.notify.queue import RECEIVERS, AlertQueue, ReceiverState

if TYPE_CHECKING:
    from reviewpulse_stream.notify.channel import Channel

Value = TypeVar("Value")

THREAD_NAME = "reviewpulse-notify"
_FIRST_PAUSE, _LONGEST_PAUSE = 2_000, 2 * MINUTE
_LARGEST_BURST, _KEPT_FOR_CRITICAL = 10, 2
_REMEMBERED = 10_000
_DANGERS = ("harm", "hazard")

log = logging.getLogger(__name__)


def in_background(work: Callable[[], Value]) -> Future[Value]:
    """In a thread that does not keep a stopping worker waiting, as an executor's would."""
    future = Future[Value]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=THREAD_NAME, daemon=True).start()
    return future


def receiver_key(channel: "Channel", salt: str) -> bytes:
    """What the state knows a receiver by. The hash is slow, since a URL may hold a password."""
    receiver = channel.receiver
    identity = repr(
        (receiver.url.reveal(), receiver.severity, receiver.categories, receiver.language)
    )
    return hashlib.scrypt(identity.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=8)


def _rank(alert: Alert) -> tuple[bool, ...]:
    """Sorts the gravest first."""
    return alert.danger != "harm", alert.danger != "hazard", alert.severity != "critical"


class RateLimit:
    """Allows a burst and then a steady pace, so that no hour has more than `per_hour` messages."""

    def __init__(self, per_hour: int) -> None:
        self.burst = max(1, min(_LARGEST_BURST, per_hour // 3))
        self.rested_at = 0
        self._interval = -(-60 * MINUTE // (per_hour - self.burst + 1))

    def allowed(self, now: int) -> int:
        return self.burst + min(0, now - self.rested_at) // self._interval

    def spend(self, now: int) -> None:
        self.rested_at = max(now, self.rested_at) + self._interval


class Sender:
    """Chooses one receiver's next message, and sends it without waiting for the answer.

    It outlives a failed transaction, so that trouble in Kafka does not repeat its messages.
    """

    def __init__(self, channel: "Channel", salt: str, attempts: prometheus_client.Counter) -> None:
        self.key = receiver_key(channel, salt)
        self.channel, self._attempts = channel, attempts
        self._categories = {name.casefold() for name in channel.receiver.categories}
        self._limit = RateLimit(channel.receiver.per_hour)
        self._sending: tuple[Future[None], list[str]] | None = None
        self._delivered: dict[str, None] = {}
        self._retry_at = self._pause = 0
        self._failures = Counter[str]()
        """Each alert's failed attempts since the receiver last took a message."""
        self._failed_before: set[str] = set()
        for outcome in ("sent", "failed"):
            attempts.labels(channel.name, outcome)

    def wants(self, alert: Alert) -> bool:
        return self.channel.receiver.severity in ("warning", alert.severity) and (
            not self._categories
            or alert.category == ALL_CATEGORIES
            or alert.category.casefold() in self._categories
        )

    def step(self, state: State, queue: AlertQueue, now: int, may_send: bool) -> None:
        stored = RECEIVERS.get(state, self.key) or ReceiverState()
        self._limit.rested_at = max(self._limit.rested_at, stored.rested_at)
        self._collect(now)
        due = []
        for alert, fired in queue.due(self.key):
            if alert.id in self._delivered:
                queue.mark_told(self.key, alert.id)
            elif self.wants(alert):
                due.append((alert, fired))
        if due and may_send and self._sending is None and now >= self._retry_at:
            self._send_next([alert for alert, _ in due], now)
        since = min((fired for _, fired in due), default=0)
        present = ReceiverState(self.channel.name, self._limit.rested_at, len(due), since)
        if present != stored:
            RECEIVERS.set(state, self.key, present)

    def count_attempt(self, answer: Future[None]) -> bool:
        """Puts a finished attempt in the metrics and the log. True if it succeeded."""
        if error := answer.exception():
            log.warning("Cannot notify %s, and will try again: %s", self.channel.name, error)
        self._attempts.labels(self.channel.name, "failed" if error else "sent").inc()
        return error is None

    def _send_next(self, alerts: list[Alert], now: int) -> None:
        allowed = self._limit.allowed(now)
        if not any(alert.severity == "critical" for alert in alerts):
            allowed -= min(_KEPT_FOR_CRITICAL, self._limit.burst - 1)
        if allowed < 1:
            return
        # One that the service refuses for its content must not block the others.
        alerts.sort(key=lambda a: (self._failures[a.id], _rank(a)))
        if allowed > 1 or len(alerts) == 1:
            first = alerts[0]
            is_refused = first.id in self._failed_before and self._failures[first.id] > 0
            message, alerts = self.channel.composer.alert(first, quotes=not is_refused), [first]
        else:
            message, alerts = self._summary(alerts)
        sending = in_background(lambda: self.channel.send(message))
        self._sending = sending, [alert.id for alert in alerts]

    def _summary(self, alerts: list[Alert]) -> tuple[Message, list[Alert]]:
        """A danger is never only counted: one that has no room waits for the next message."""
        compose = self.channel.composer.summary
        alerts.sort(key=_rank)
        room = self.channel.room_for(compose(alerts))
        if room == 0 and alerts[0].danger in _DANGERS:
            return self.channel.composer.alert(alerts[0]), alerts[:1]
        alerts = alerts[:room] + [alert for alert in alerts[room:] if alert.danger not in _DANGERS]
        return compose(alerts), alerts

    def _collect(self, now: int) -> None:
        if self._sending is None or not self._sending[0].done():
            return
        (answer, ids), self._sending = self._sending, None
        if not self.count_attempt(answer):
            self._failures.update(ids)
            self._pause = min(max(_FIRST_PAUSE, 2 * self._pause), _LONGEST_PAUSE)
            self._retry_at = now + self._pause
            return
        self._limit.spend(now)
        self._pause = 0
        self._failed_before = (self._failed_before | set(self._failures)) - set(ids)
        self._failures.clear()
        self._delivered = dict.fromkeys([*list(self._delivered)[-_REMEMBERED:], *ids])
