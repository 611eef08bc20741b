"""Lets the analysis run ahead of a worker's background work.

Threads share the GIL, so the analysis takes over twice as long while another one computes.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_WAIT = 0.1
"""In seconds. With a backlog the analysis never rests, and the other work must still go on."""


class Priority:
    """One thread holds it, and the others wait for that between their steps."""

    def __init__(self) -> None:
        self._free = threading.Event()
        self._free.set()

    @contextmanager
    def held(self) -> Iterator[None]:
        self._free.clear()
        try:
            yield
        finally:
            self._free.set()

    def give_way(self) -> None:
        self._free.wait(_LONGEST_WAIT)
