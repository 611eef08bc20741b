"""Compiled kernels and their cache, on a small package in a process of its own."""

import os
import subprocess
import sys

import pytest

KERNEL = "from reviewpulse.jit import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
PROGRAM = "from shop.outer import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "sizes.py").write_text("SIZE = 1\n")
    (folder / "inner.py").write_text(KERNEL.format("from shop import sizes", "inner", "sizes.SIZE"))
    (folder / "outer.py").write_text(
        KERNEL.format("from shop.inner import inner", "outer", "inner()")
    )
    return folder


def run(package, **variables):
    """The kernel's value, whether it came from the cache, and standard error."""
    variables = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", PROGRAM]
    done = subprocess.run(
        command, cwd=package.parent, env=variables, capture_output=True, text=True
    )
    return *done.stdout.split(), done.stderr


def test_an_edit_two_files_away_takes_effect_and_any_other_keeps_the_cache(package):
    assert run(package) == ("1", "0", "")
    (package / "unrelated.py").write_text("SIZE = 3\n")
    assert run(package) == ("1", "1", "")
    (package / "sizes.py").write_text("SIZE = 2\n")
    assert run(package) == ("2", "0", "")


def test_kernels_run_with_no_writable_cache_folder(package):
    # Files in the folders' places, since permissions would not stop root.
    (blocked := package / "__pycache__").touch()
    value, _, errors = run(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert value == "1"
    assert errors.count("\n") == 1 and "NUMBA_CACHE_DIR" in errors
