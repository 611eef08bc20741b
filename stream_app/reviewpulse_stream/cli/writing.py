"""Where a command's output goes."""

import gzip
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG
from typing import IO, cast

from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.files import STDIN

TABLES = (".csv", ".xlsx", ".parquet")


def file_kind(output: Path | None) -> str:
    """The ending of the name, before any .gz."""
    return Path(output.name.lower().removesuffix(".gz")).suffix if output else ""


def to_terminal(output: Path | None) -> bool:
    return output is None and sys.stdout.isatty()


@contextmanager
def open_output(output: Path | None, inputs: Sequence[Path]) -> Iterator[IO[bytes]]:
    """Standard output or a file. An existing file is replaced only by a run that finishes."""
    if output is None or output == STDIN:
        _refuse_input(os.fstat(sys.stdout.fileno()), inputs)
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif output.is_symlink() or (output.exists() and not output.is_file()):
        # A link, a pipe or a device has to stay what it is.
        if output.exists():
            _refuse_input(output.stat(), inputs)
        with output.open("wb") as stream:
            yield stream
    else:
        with exit_on_sigterm(), _replacing(output, inputs) as stream:
            yield stream


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """By default SIGTERM ends the process at once, and would leave temporary files behind."""
    handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def _replacing(output: Path, inputs: Sequence[Path]) -> Iterator[IO[bytes]]:
    if not output.parent.is_dir():
        raise ReviewPulseError(f"{output.parent}: no such folder")
    mode = None
    if output.exists():
        _refuse_input(output.stat(), inputs)
        mode = output.stat().st_mode
    partial = output.with_name(f".{output.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            if mode is not None:
                partial.chmod(mode)
            if output.suffix == ".gz":
                with gzip.open(stream, "wb", compresslevel=3) as packed:
                    yield cast(IO[bytes], packed)
            else:
                yield stream
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


def _refuse_input(target: os.stat_result, inputs: Sequence[Path]) -> None:
    for path in inputs:
        source = os.fstat(sys.stdin.fileno()) if path == STDIN else path.stat()
        if S_ISREG(target.st_mode) and os.path.samestat(source, target):
            raise ReviewPulseError(f"the output is also the input {path}; choose another file")
