"""Finds a record that kills the whole process, as by exhausting its memory.

A note on disk names the records in analysis, so a restarted worker knows what it died of.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from aiokafka import ConsumerRecord

_DEATHS_ALONE = 2
"""One may be chance, such as an operator's `kill -9`."""
_REMEMBERED = 100
_LINE = 64


class CrashLog:
    """Remembers the batches that were in analysis when the process died.

    Its file has lines of one length, each with a partition, and a first and last offset.
    """

    def __init__(self, path: Path) -> None:
        lines = path.read_bytes().split(b"\n") if path.exists() else []
        numbers = [[int(word) for word in line.split() if word.isdigit()] for line in lines]
        self._fatal = [tuple(line) for line in numbers if len(line) == 3][-_REMEMBERED:]
        self._file = path.open("wb", buffering=0)
        self._file.write(b"".join(_line(b"%d %d %d" % batch) for batch in self._fatal))

    def batches(self, records: list[ConsumerRecord]) -> Iterator[list[ConsumerRecord]]:
        """The records in order, with each one of a fatal batch alone."""
        partition, first, last = _extent(records)
        near = [(a, b) for at, a, b in self._fatal if at == partition and a <= last and first <= b]
        if not near:
            yield records
            return
        for suspect, run in groupby(records, lambda r: any(a <= r.offset <= b for a, b in near)):
            alike = list(run)
            yield from ([record] for record in alike) if suspect else [alike]

    def is_fatal(self, batch: list[ConsumerRecord]) -> bool:
        return len(batch) == 1 and self._fatal.count(_extent(batch)) >= _DEATHS_ALONE

    @contextmanager
    def watching(self, batch: list[ConsumerRecord]) -> Iterator[None]:
        self._note(b"%d %d %d" % _extent(batch))
        try:
            yield
        finally:
            self._note(b"")

    def _note(self, text: bytes) -> None:
        self._file.seek(len(self._fatal) * _LINE)
        self._file.write(_line(text))


def _extent(records: list[ConsumerRecord]) -> tuple[int, int, int]:
    return records[0].partition, records[0].offset, records[-1].offset


def _line(text: bytes) -> bytes:
    return text.ljust(_LINE - 1) + b"\n"
