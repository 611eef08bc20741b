"""Messages and progress on standard error, which leave standard output to the results."""

import logging
import os
import re
import sys
import time
from collections import Counter
from typing import Self

from reviewpulse_stream.outlook import about

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CLEAR_LINE = "\r\x1b[K"


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour or reorder a terminal. The length is kept."""
    return _CONTROLS.sub(" ", text)


def say(message: str) -> None:
    """One line on standard error, in place of any progress line."""
    clear = _CLEAR_LINE if sys.stderr.isatty() else ""
    print(clear + printable(message), file=sys.stderr, flush=True)


def _columns() -> int:
    return os.get_terminal_size(sys.stderr.fileno()).columns or 200


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common(20))


def quiet_libraries() -> None:
    """These log ten lines a second while a broker is away. Our own messages say what matters."""
    for name in ("aiokafka", "faust", "mode"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


class NoticeHandler(logging.Handler):
    """Shows log records as notes on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        say(f"note: {record.getMessage()}")


class Progress:
    """A running count: redrawn on a terminal, and a line now and then in a log.

    Quick work shows nothing.
    """

    def __init__(self, unit: str, total: int | None = None, *, shown: bool = True) -> None:
        self.done = 0
        self._unit = unit
        self._total = total
        self._live = sys.stderr.isatty()
        self._interval = (0.25 if self._live else 10.0) if shown else float("inf")
        self._started = self._drawn = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live and self._drawn > self._started:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def advance(self, count: int = 1, expected: float = 0, gain: float | None = None) -> None:
        """`expected` estimates the total, and `gain` how many times as fast `fast` would be."""
        self.done += count
        now = time.monotonic()
        if now - self._drawn < self._interval:
            return
        self._drawn = now
        total = f" of {self._total:,}" if self._total else ""
        rate = self.done / (now - self._started)
        line = f"{self.done:,}{total} {self._unit}, {rate:,.{0 if rate >= 10 else 1}f} a second"
        if expected > self.done > 0:
            left = (expected - self.done) / rate
            line += f", {about(left)} left"
            line += f" ({about(left / gain)} with --effort fast)" if gain else ""
        elif gain:
            line += f" (about {rate * gain:,.0f} with --effort fast)"
        if self._live:
            # A line that wraps could not be cleared.
            print(_CLEAR_LINE + line[: _columns() - 1], end="", file=sys.stderr, flush=True)
        else:
            say(line)
