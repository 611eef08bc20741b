"""A text file as numbered lines, with bounded memory whatever it holds."""

import io
import re
from collections.abc import Iterator
from typing import IO

from reviewpulse.intake.errors import BadRecord, bad_encoding, oversized
from reviewpulse.intake.options import InputOptions

Entry = tuple[str, object]
"""A record's position in its file, and the record, parsed, or a `BadRecord`."""

_HEAD_LENGTH = 1 << 16
_BROKEN = re.compile("[\0\udc80-\udcff]")


class TextSource:
    """Bytes that do not decode are carried along, so that they cost only their own record."""

    def __init__(self, stream: IO[bytes], options: InputOptions) -> None:
        self.limit = options.max_record_bytes
        self._encoding = options.encoding
        self._text = io.TextIOWrapper(stream, self._encoding, errors="surrogateescape", newline="")
        self.head = self._text.read(_HEAD_LENGTH).removeprefix("\ufeff")
        """The start of the file, for telling its kind."""
        self._unread = io.StringIO(self.head + self._text.readline(self.limit + 1), newline="")
        self._refuse_other_encoding()

    def read(self, length: int) -> str:
        return self._unread.read(length) or self._text.read(length)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Lines with their endings. One past the limit is cut, and `check` then refuses it."""
        number = 0
        while line := self._readline():
            number += 1
            if len(line) > self.limit:
                rest = line
                while rest and not rest.endswith(("\n", "\r")):
                    rest = self._readline()
            # Files joined end to end have a byte order mark at each seam.
            yield number, line.removeprefix("\ufeff") if len(line) <= self.limit else line

    def check(self, record: str) -> str:
        try:
            size = len(record.encode())
        except UnicodeError:
            raise bad_encoding(self._encoding) from None
        if size > self.limit:
            raise oversized(self.limit)
        return record

    def _readline(self) -> str:
        return self._unread.readline() or self._text.readline(self.limit + 1)

    def _refuse_other_encoding(self) -> None:
        # A few short GBK lines are valid UTF-8 by chance, and would be scored as nonsense.
        lines = self.head.splitlines()
        broken = [n for n, line in enumerate(lines, 1) if _BROKEN.search(line)]
        sound = sum(1 for line in lines if not line.isascii() and not _BROKEN.search(line))
        if len(broken) > max(sound, 1):
            raise bad_encoding(self._encoding).at(str(broken[0]))


def plain_lines(source: TextSource) -> Iterator[Entry]:
    """One review a line."""
    for number, line in source.lines():
        if line.strip():
            try:
                yield str(number), source.check(line).rstrip("\r\n")
            except BadRecord as error:
                yield str(number), error
