"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")
_SECONDS_BETWEEN_LINES = 60


def say(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def steps(items: Sequence[Item], description: str) -> Iterator[Item]:
    """A bar on a terminal, and a line now and then in a log."""
    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(items, description, console=console, transient=True)
        return
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            say(f"{description}: {done / len(items):.0%}")
            last_line = time.monotonic()
        yield item
