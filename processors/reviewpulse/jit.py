"""The one way that functions are compiled with numba."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from reviewpulse.arrays import Ints

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)

log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. The GIL is released, so heartbeats go on."""
    compiled: Any = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    try:
        compiled._cache = _KernelCache(function)  # What `cache=True` does with numba's own class.
    except RuntimeError:  # None of numba's cache folders can be written.
        _warn_of_no_cache()
    return cast(Function, compiled)


class _KernelCache(FunctionCache):
    """numba's cache, which also notices edits to the modules that a kernel's module imports.

    numba compiles a kernel's helpers and constants into it, but checks only the kernel's own file.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        file = Path(function.__code__.co_filename)
        self._sources = _digest_with_imports(file, file.parents[function.__module__.count(".")])

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        key = super()._index_key(sig, codegen)  # type: ignore[no-untyped-call]
        return *key, self._sources


@cache
def _digest_with_imports(file: Path, root: Path) -> str:
    """Of a module, and of all that it imports from under `root`, directly or not."""
    found, waiting = {file}, [file]
    while waiting:
        new = _imported_by(waiting.pop(), root) - found
        found |= new
        waiting += new
    return hashlib.sha256("".join(map(_source, sorted(found))).encode()).hexdigest()


@cache
def _imported_by(file: Path, root: Path) -> set[Path]:
    modules = set()
    for module, names in _IMPORT.findall(_source(file)):
        if module.partition(".")[0] == file.relative_to(root).parts[0]:
            # In `from package import name`, the name may be a module too.
            modules |= {module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))}
    files = (root / f"{module.replace('.', '/')}.py" for module in modules)
    return {each for each in files if each.is_file()}


@cache
def _source(file: Path) -> str:
    return file.read_text("utf-8")


@cache
def _warn_of_no_cache() -> None:
    log.warning(
        "No cache folder can be written, so every start compiles the engine again; "
        "set NUMBA_CACHE_DIR to a writable folder"
    )


@kernel
def count_below(ordered: Ints, value: int) -> int:
    """How many of the sorted numbers are less than `value`. It is compiled once for all kernels."""
    return int(np.searchsorted(ordered, value))
