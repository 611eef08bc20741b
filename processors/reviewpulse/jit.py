"""The one way that functions are compiled with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. The GIL is released, so heartbeats go on."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
    return cast(Function, compile_(function))
