"""CSV, TSV, workbooks and Parquet: gives each row as a record, by the names of its columns."""

import csv
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any
from zipfile import ZipFile, is_zipfile

from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.fields import USUAL_NAMES, FieldFinder
from reviewpulse.intake.headers import (
    HEADER_ROWS,
    find_delimiter,
    find_header,
    fit,
    is_remark,
    width_of,
)
from reviewpulse.intake.source import Entry, TextSource

MAX_ROW_LINES = 2_000
MAX_WORKBOOK_BYTES = 2 << 30

SEAM = object()
"""Stands for the header where it comes again, as in files that were joined end to end."""

_Row = tuple[str, Sequence[Any] | BadRecord]


def csv_records(source: TextSource, fields: FieldFinder) -> Iterator[Entry]:
    lines = [line for line in source.head.splitlines() if line.strip()][:200]
    delimiter, header = find_delimiter(lines, fields)
    rows = _csv_rows(source, delimiter, padded=f"{delimiter} " in header)
    return _HeadedRows(rows, fields, delimiter).records()


def workbook_sheets(stream: IO[bytes], fields: FieldFinder) -> list[Iterator[Entry]]:
    """The sheets that name a text column. Failing those, the widest and any like it."""
    from python_calamine import CalamineError, CalamineWorkbook

    if is_zipfile(stream):
        parts = ZipFile(stream).infolist()
        if not any(part.filename.startswith(("xl/", "mimetype")) for part in parts):
            raise BadRecord("bad_file", "a zip archive, and no workbook; unpack it first")
        if sum(part.file_size for part in parts) > MAX_WORKBOOK_BYTES:
            raise BadRecord("oversized", "the workbook unpacks to more than 2 GiB; save it as CSV")
    stream.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(stream)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except CalamineError as error:
        raise BadRecord("bad_file", f"a damaged or encrypted workbook: {error}") from None
    tables = [_HeadedRows(_sheet_rows(sheet, named=len(sheets) > 1), fields) for sheet in sheets]
    widest = max((table.header for table in tables), key=len, default=[])
    named = [table for table in tables if fit(table.header, fields)]
    return [table.records() for table in named or (t for t in tables if t.header == widest)]


def parquet_records(stream: IO[bytes]) -> Iterator[Entry]:
    import pyarrow.parquet

    batches = pyarrow.parquet.ParquetFile(stream).iter_batches(1_000, use_threads=False)
    rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
    return ((str(number), row) for number, row in enumerate(rows, 1))


def _sheet_rows(sheet: Any, named: bool) -> Iterator[_Row]:
    margin = [""] * (sheet.start or (0, 0))[1]
    for number, row in enumerate(sheet.iter_rows(), 1):
        # A sheet has only floats. From 2**53 on, they have lost digits.
        cells = margin + [
            int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**53 else cell
            for cell in row
        ]
        yield f"{sheet.name}!{number}" if named else str(number), cells


def _csv_rows(source: TextSource, delimiter: str, padded: bool) -> Iterator[_Row]:
    """A row with a stray quote is refused alone: the lines that it swallowed are read again."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * source.limit))
    fresh = source.lines(source.limit)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        size = 0
        while line := (again.popleft() if again else next(fresh, None)):
            size = len(line[1]) + (size if taken else 0)
            taken.append(line)
            if size > source.limit or len(taken) > MAX_ROW_LINES:
                raise csv.Error
            yield line[1]

    def start() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=padded)

    reader, tabs = start(), 0
    while True:
        taken.clear()
        row: list[str] | BadRecord
        try:
            row = next(reader)
            if delimiter == "\t" and len(taken) == 1:
                tabs = max(tabs, len(row) - 1)
            # Two quotes that belong to two reviews, with whole rows from one to the other.
            elif tabs and all(line.count("\t") == tabs for _, line in taken):
                raise csv.Error
        except StopIteration:
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = start()
            if delimiter == "\t":  # Most TSV writers do not quote.
                row = taken[0][1].rstrip("\r\n").split("\t")
            else:
                row = BadRecord("bad_row", 'a quote is not closed; write " inside a cell as ""')
        try:
            source.check(taken[0][1] if len(taken) == 1 else "".join(line for _, line in taken))
        except BadRecord as error:
            row = error
        yield str(taken[0][0]), row


class _HeadedRows:
    """Rows of cells under a header. A column that has no name goes by its number, from 1."""

    def __init__(self, rows: Iterator[_Row], fields: FieldFinder, delimiter: str = "") -> None:
        rows = (row for row in rows if isinstance(row[1], BadRecord) or width_of(row[1]))
        top = list(islice(rows, HEADER_ROWS))
        cells = [[] if isinstance(row, BadRecord) else row for _, row in top]
        start, names = find_header(cells, fields) if any(cells) else (0, None)
        self._fields, self._delimiter = fields, delimiter
        self._seam = cells[start] if names else None
        self._is_bare = bool(names) and start == len(top) - 1
        self._place = top[start][0] if top else ""
        self._rows = chain(top[start + 1 :] if names else top, rows)
        names = names or [""] * _usual_width(cells)
        numbered = fields.paths()
        self.header = [
            str(number)
            if not name or (str(number) in numbered and str(number) not in names)
            else name
            for number, name in enumerate(names, 1)
        ]

    def records(self) -> Iterator[Entry]:
        header, delimiter = self.header, self._delimiter
        for field, (key, *_) in self._fields.find(header).items():
            if field in USUAL_NAMES and header.count(key) > 1:
                message = f"two columns are named {key!r}; choose by number: --field {field}=N"
                raise BadRecord("bad_file", message, self._place)
        if self._is_bare and not fit(header, self._fields):
            raise self._fields.missing_text(header).at(self._place)
        for place, cells in self._rows:
            if isinstance(cells, BadRecord):
                yield place, cells
            elif cells == self._seam:
                yield place, SEAM
            elif len(header) > 1 and is_remark(cells):
                continue
            elif len(cells) <= len(header) or width_of(cells) <= len(header):
                yield place, dict(zip(header, cells, strict=False))
            elif len(header) == 1:  # Nothing to delimit, so the commas are the review's own.
                yield place, {header[0]: delimiter.join(cells)}
            else:
                message = (
                    f"more cells than the {len(header)} columns; quote text with a {delimiter!r}"
                )
                yield place, BadRecord("bad_row", message)


def _usual_width(rows: list[Sequence[Any]]) -> int:
    """The columns of a table without a header. Lines that disagree are one review each."""
    widths = Counter(map(len, filter(None, rows)))
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    return width if count > 0.7 * widths.total() else 1
