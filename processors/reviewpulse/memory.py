"""Keeps glibc from holding on to freed memory. With another C library this does nothing."""

import ctypes
import sys

_M_ARENA_MAX = -8


def return_free_memory() -> None:
    """glibc would keep what loading a bundle leaves, and other threads could not use it."""
    _call("malloc_trim", 0)


def share_one_heap() -> None:
    """Each new thread would get a heap of its own, and keep there the most that it ever needed."""
    _call("mallopt", _M_ARENA_MAX, 1)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
