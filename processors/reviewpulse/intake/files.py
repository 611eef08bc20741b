"""Reviews from files of any supported kind, one at a time."""

import filecmp
import gzip
import io
import logging
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice, tee
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar
from zipfile import BadZipFile

from msgspec.structs import replace

from reviewpulse.intake.envelopes import Row
from reviewpulse.intake.errors import BadRecord, bad_encoding
from reviewpulse.intake.fields import FieldFinder
from reviewpulse.intake.headers import find_delimiter, regularity
from reviewpulse.intake.identity import Identities
from reviewpulse.intake.json_files import json_items, json_lines
from reviewpulse.intake.options import InputOptions
from reviewpulse.intake.rows import RowDecoder
from reviewpulse.intake.source import BUFFER_BYTES, Entry, TextSource
from reviewpulse.intake.tables import SEAM, csv_records, parquet_records, workbook_sheets
from reviewpulse.intake.text_files import text_records
from reviewpulse.records.review import Review

STDIN = Path("-")
SAMPLE_ROWS = 1_000
"""Columns are chosen by this many rows, or fewer if they are very long."""

_SAMPLE_CHARACTERS = 1 << 20
_AHEAD = 64
_MAX_CATEGORIES = 100_000
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_ITEMS = re.compile(r'\s*(\[\s*[{"\]]|\{[ \t]*[\r\n]+\s*")')
_JSON_LINE = re.compile(r"""^[ \t]*((\w+\()?\{\s*"|\{'\w+':|"\{\\")""", re.MULTILINE)
_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGED = (EOFError, zlib.error, BadZipFile, ValueError)

Item = TypeVar("Item")
Placed = tuple[str, object, Review | BadRecord]
"""A record's position, its row, and the review or the reason that it is none."""

log = logging.getLogger(__name__)


class _Contents(NamedTuple):
    """An open file: the records of each sheet, or of the whole."""

    parts: list[Iterator[Entry]]
    is_table: bool = True
    encoding: str = "utf-8"
    bytes_read: Callable[[], float] | None = None


class _Spellings(dict[str, str]):
    """Gives a name as it was first spelled, so that Kitchen and kitchen are one category."""

    def __missing__(self, name: str) -> str:
        if len(self) >= _MAX_CATEGORIES:
            return name
        self[name] = self.setdefault(name.casefold(), name)
        return self[name]


class ReviewReader:
    """Reads the files of one run, and keeps their ids and categories consistent.

    A review without an id is named by its position, such as `shop.csv:12`, or with `lasting_ids`
    by its contents. Without `need_times`, a time that is unclear is left out and refuses nothing.
    """

    def __init__(
        self, options: InputOptions, *, lasting_ids: bool = False, need_times: bool = True
    ) -> None:
        self.decoder = RowDecoder(options)
        """The decoder of the file or sheet that is being read."""
        self.bytes_read: Callable[[], float] | None = None
        """How far into that file it is, if it can tell."""
        self._options, self._need_times = options, need_times
        self._ids = Identities(lasting_ids)
        self._categories = _Spellings()
        self._by_size: dict[int, list[Path]] = {}
        self._said = ""

    def reviews(self, path: Path) -> Iterator[Review | BadRecord]:
        """Every record of a file in order, as a review or as the reason that it is not one."""
        name = _name(path)
        for place, _, review in self.placed(path):
            if isinstance(review, BadRecord):
                yield review.at(f"{name}, line {place}" if place else name)
            else:
                yield review

    def placed(self, path: Path) -> Iterator[Placed]:
        """The same with each record's position and row. A fault of the whole file comes last."""
        try:
            with ExitStack() as stack:
                contents = _open(path, self._options, stack)
                self.bytes_read = contents.bytes_read
                for number in range(len(contents.parts)):
                    yield from self._part(path, contents, number)
        except BadRecord as error:
            yield error.place, None, error
        except UnicodeError:
            yield "", None, bad_encoding(self._options.encoding or "utf-8")
        except OSError as error:
            yield "", None, BadRecord("bad_file", f"cannot be read: {error.strerror or error}")
        except _DAMAGED as error:
            yield "", None, BadRecord("bad_file", f"damaged or cut short: {error}")

    def _part(self, path: Path, contents: _Contents, number: int) -> Iterator[Placed]:
        self.decoder = decoder = RowDecoder(self._options, need_times=self._need_times)
        is_pipe = path == STDIN or not path.is_file()
        head, rest = _sample(_read_ahead(_rows(contents.parts[number], decoder)))

        def all_rows() -> Iterator[Row]:
            nonlocal rest
            with ExitStack() as stack, suppress(BadRecord, OSError, *_DAMAGED):
                if is_pipe:
                    rest, ahead = tee(rest)
                    yield from _only_rows(chain(head, ahead))
                else:
                    again = _open(path, self._options, stack).parts[number]
                    yield from _only_rows(_rows(again, decoder))

        if sample := list(_only_rows(head)):
            decoder.learn(sample, all_rows)
            decoder.check_settings(contents.is_table)
            self._say(path, decoder.summary(), contents.encoding)
        # Two files with the same few undated lines may well be two days' reviews.
        may_be_copy = not is_pipe and "timestamp" in decoder.columns
        name = _name(self._original(path) if may_be_copy else path)
        self._ids.start(name, decoder, contents.is_table, is_pipe)
        for place, row, review in _read_ahead(_decoded(chain(head, rest), decoder)):
            if row is SEAM:
                self._ids.restart()
            elif type(review) is not Review:
                yield place, row, review
            else:
                yield place, row, (review := self._complete(review, row, place))
                if decoder.has_follow_ups:
                    yield from _follow_up(place, row, review, decoder)

    def _complete(self, review: Review, row: Row, place: str) -> Review:
        if (name := self._ids.of(review, row, place)) != review.id:
            review = replace(review, id=name)
        if (category := review.category) and (first := self._categories[category]) != category:
            review = replace(review, category=first)
        return review

    def _original(self, path: Path) -> Path:
        """The first file of this run with the same contents, so that a copy counts once."""
        earlier = self._by_size.setdefault(path.stat().st_size, [])
        original = next((one for one in earlier if filecmp.cmp(one, path, shallow=False)), path)
        if original is path:
            earlier.append(path)
        return original

    def _say(self, path: Path, columns: str, encoding: str) -> None:
        """Once for a run of files that are laid out alike."""
        recognised = not self._options.encoding and encoding != "utf-8"
        line = ", ".join(filter(None, (columns, f"encoding={encoding}" * recognised)))
        if line and line != self._said:
            log.warning("%s is read with %s", _name(path), line)
        self._said = line


def read_reviews(
    path: Path, options: InputOptions, *, lasting_ids: bool = False
) -> Iterator[Review | BadRecord]:
    """The reviews of a single file. See `ReviewReader`."""
    return ReviewReader(options, lasting_ids=lasting_ids).reviews(path)


def _name(path: Path) -> str:
    return "stdin" if path == STDIN else str(path).encode(errors="replace").decode()


def _rows(entries: Iterator[Entry], decoder: RowDecoder) -> Iterator[tuple[str, Any]]:
    for place, record in entries:
        if record is not SEAM and not isinstance(record, BadRecord):
            try:
                record = decoder.row_of(record)
            except BadRecord as error:
                record = error
        yield place, record


def _decoded(
    rows: Iterable[tuple[str, Any]], decoder: RowDecoder
) -> Iterator[tuple[str, Any, Any]]:
    for place, row in rows:
        try:
            yield place, row, decoder.from_row(row) if isinstance(row, dict) else row
        except BadRecord as error:
            yield place, row, error


def _follow_up(place: str, row: Row, review: Review, decoder: RowDecoder) -> list[Placed]:
    try:
        return [(place, row, found)] if (found := decoder.follow_up(row, review)) else []
    except BadRecord as error:
        return [(place, row, error)]


def _read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items. Python runs a step faster for many in a row than in turn with others."""
    batch: list[Item] = []
    while True:
        try:
            batch.extend(islice(items, _AHEAD))
        finally:
            yield from batch  # They come before a fault of the file.
        if len(batch) < _AHEAD:
            return
        batch.clear()


def _only_rows(entries: Iterable[tuple[str, Any]]) -> Iterator[Row]:
    return (row for _, row in entries if isinstance(row, dict))


def _sample(
    rows: Iterator[tuple[str, Any]],
) -> tuple[list[tuple[str, Any]], Iterator[tuple[str, Any]]]:
    """The first rows and the rest. A fault among the first waits for its turn."""
    head, size = [], 0
    try:
        for place, row in rows:
            head.append((place, row))
            if isinstance(row, dict):
                size += sum(len(value) for value in row.values() if isinstance(value, str))
            if len(head) >= SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
                break
    except (BadRecord, OSError, *_DAMAGED) as error:
        return head, _failing(error)
    return head, rows


def _failing(error: Exception) -> Iterator[Any]:
    yield from ()
    raise error


def _open(path: Path, options: InputOptions, stack: ExitStack) -> _Contents:
    # Opening the descriptor anew leaves standard input open when the reader is dropped.
    file = sys.stdin.fileno() if path == STDIN else path
    raw: IO[bytes] = stack.enter_context(open(file, "rb", closefd=path != STDIN))  # noqa: SIM115
    stream = stored = _buffered(raw)
    if stream.peek().startswith(b"\x1f\x8b"):
        raw = stream = _buffered(gzip.GzipFile(fileobj=stream))
    fields = FieldFinder(options)
    magic = stream.peek()[:4]
    if magic in (_PARQUET, _ZIP, _OLD_EXCEL):
        if raw is stream or not raw.seekable():
            raw = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, raw)
        parts = [parquet_records(raw)] if magic == _PARQUET else workbook_sheets(raw, fields)
        return _Contents(parts)
    source = TextSource(stream, options)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    records, is_table = _text_records(source, suffix, fields)

    def bytes_read() -> float:
        # What has been unpacked runs ahead of what has been read.
        return stored.tell() * (1 if stream is stored else stream.tell() / (stream.raw.tell() or 1))

    return _Contents([records], is_table, source.encoding, bytes_read)


def _text_records(
    source: TextSource, suffix: str, fields: FieldFinder
) -> tuple[Iterator[Entry], bool]:
    """The records, and whether they are the rows of a table."""
    if suffix in (".csv", ".tsv"):
        return csv_records(source, fields), True
    text_path = fields.chosen.get("text", "").partition("+")[0] or None
    if _JSON_ITEMS.match(source.head):
        return json_items(source, text_path), False
    top = source.head.lstrip().splitlines()[:20]
    if suffix in _JSON_SUFFIXES or _JSON_LINE.search("\n".join(top[:3])):
        return json_lines(source, text_path), False
    if find_delimiter(top[:1], fields)[1] or (len(top) > 1 and regularity(top, "\t")[0] == 1):
        return csv_records(source, fields), True
    return text_records(source, fields, text_path), False


class _Filled(io.RawIOBase):
    """Fills each read, as a pipe does not, so that `peek` sees enough of it."""

    def __init__(self, read_into: Callable[[Any], int]) -> None:
        self._read_into, self._position = read_into, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._position += (count := self._read_into(buffer))
        return count

    def tell(self) -> int:
        return self._position


def _buffered(stream: Any) -> io.BufferedReader:
    return io.BufferedReader(_Filled(stream.readinto), BUFFER_BYTES)
