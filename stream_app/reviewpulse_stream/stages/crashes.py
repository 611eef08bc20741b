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

    def suspects(self, records: list[ConsumerRecord]) -> list[tuple[int, int]]:
        """The first and last offsets of the fatal batches that reach into these records."""
        partition, first, last = _extent(records)
        return [(a, b) for at, a, b in self._fatal if at == partition and a <= last and first <= b]

    def batches(self, records: list[ConsumerRecord]) -> Iterator[list[ConsumerRecord]]:
        """The records in order, with each one of a fatal batch alone."""
        if not (near := self.suspects(records)):
            yield records
            return
        for suspect, run in groupby(records, lambda r: any(a <= r.offset <= b for a, b in near)):
            alike = list(run)
            yield from ([record] for record in alike) if suspect else [alike]

    def is_fatal(self, batch: list[ConsumerRecord]) -> bool:
        return len(batch) == 1 and self._fatal.count(_extent(batch)) >= _DEATHS_ALONE

    @contextmanager
    def watching(self, *batches: list[ConsumerRecord]) -> Iterator[None]:
        """Each batch is of one partition."""
        # One offset more, so that a lone record beside other batches has not died alone.
        beside = len(batches) > 1
        notes = [b"%d %d %d" % (at, a, b + beside) for at, a, b in map(_extent, batches)]
        self._note(notes)
        try:
            yield
        finally:
            self._note([b""] * len(notes))

    def _note(self, lines: list[bytes]) -> None:
        self._file.seek(len(self._fatal) * _LINE)
        self._file.write(b"".join(map(_line, lines)))


def _extent(records: list[ConsumerRecord]) -> tuple[int, int, int]:
    return records[0].partition, records[0].offset, records[-1].offset


def _line(text: bytes) -> bytes:
    return text.ljust(_LINE - 1) + b"\n"
