"""A text file as numbered lines, with bounded memory whatever it holds."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from reviewpulse.intake.errors import bad_encoding, oversized
from reviewpulse.intake.options import InputOptions

Entry = tuple[str, object]
"""A record's position in its file, and the record, parsed, or a `BadRecord`."""

BUFFER_BYTES = 1 << 20
"""The encoding is told from this much of a file."""

_ENCODINGS = ["utf_16", "utf_32", "gb18030", "cp1252"]
_HEAD_BYTES = 1 << 17
_BROKEN = re.compile("[\0\udc80-\udcff]")


class TextSource:
    """Bytes that do not decode are carried along, so that they cost only their own record."""

    def __init__(self, stream: io.BufferedReader, options: InputOptions) -> None:
        self.limit = options.max_record_bytes
        start = stream.peek(BUFFER_BYTES)
        self.encoding = options.encoding or _encoding_of(start)
        self._text = io.TextIOWrapper(stream, self.encoding, errors="surrogateescape", newline="")
        head = codecs.getincrementaldecoder(self.encoding)("surrogateescape").decode(
            start[:_HEAD_BYTES]
        )
        self.head = head.removeprefix("\ufeff")
        """The start of the file, for telling its kind."""
        self.read = self._text.read
        self.read(len(head) - len(self.head))
        self._refuse_other_encoding()

    def lines(self, limit: int) -> Iterator[tuple[int, str]]:
        """Lines with their endings. One past the limit is cut, and `check` then refuses it."""
        lines = iter(partial(self._text.readline, limit + 1), "")
        for number, line in enumerate(lines, 1):
            if len(line) <= limit:
                # Files joined end to end have a byte order mark at each seam.
                yield number, line.removeprefix("\ufeff")
                continue
            rest = line
            while not rest.endswith(("\n", "\r")):
                rest = next(lines, "\n")
            yield number, line

    def check(self, record: str, limit: int | None = None) -> str:
        try:
            size = len(record.encode())
        except UnicodeError:
            raise bad_encoding(self.encoding) from None
        if size > (limit or self.limit):
            raise oversized(self.limit)
        return record

    def _refuse_other_encoding(self) -> None:
        # A few short GBK lines are valid UTF-8 by chance, and would be scored as nonsense.
        lines = self.head.splitlines()
        broken = [n for n, line in enumerate(lines, 1) if _BROKEN.search(line)]
        sound = sum(1 for line in lines if not line.isascii() and not _BROKEN.search(line))
        if len(broken) > max(sound, 1):
            raise bad_encoding(self.encoding).at(str(broken[0]))


def _encoding_of(start: bytes) -> str:
    # Whole lines, so that no character is cut in half, not even in UTF-16.
    end = start.rfind(b"\n") if len(start) >= _HEAD_BYTES else 0
    lines = start[:end] + b"\n" * (end % 2) if end > 0 else start
    with suppress(UnicodeError):  # Much UTF-8 is valid GB18030 too, and must not be guessed at.
        lines.decode()
        return "utf-8"
    from charset_normalizer import from_bytes

    best = from_bytes(lines, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    return best.encoding.replace("_", "-") if best else "utf-8"
