"""Gives freed memory back to the system."""

import ctypes
import sys


def return_free_memory() -> None:
    """glibc would keep what loading a bundle leaves, and other threads could not use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
