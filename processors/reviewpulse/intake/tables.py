"""CSV, TSV and xlsx: finds the header, and gives each row as a record."""

import csv
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any
from zipfile import ZipFile

from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.fields import FieldFinder
from reviewpulse.intake.source import Entry, TextSource

HEADER_ROWS = 30
"""The header is looked for in this many rows, since titles and notes may come first."""
MAX_ROW_LINES = 2_000
MAX_WORKBOOK_BYTES = 2 << 30

_DELIMITERS = ",;\t|"

_Row = tuple[str, Sequence[Any] | BadRecord]


def find_header(lines: Sequence[str], fields: FieldFinder) -> tuple[str, str] | None:
    """The line and delimiter that make the best header. None if no line names a text column."""
    fits = {
        (line, delimiter): _fit([cell.strip('" ') for cell in line.split(delimiter)], fields)
        for line in lines
        for delimiter in _DELIMITERS
    }
    return max(fits, key=fits.__getitem__) if any(map(any, fits.values())) else None


def csv_records(source: TextSource, fields: FieldFinder) -> Iterator[Entry]:
    lines = [line for line in source.head.splitlines() if line.strip()][:HEADER_ROWS]
    header, delimiter = find_header(lines, fields) or ("", ",")
    rows = _csv_rows(source, delimiter, padded=f"{delimiter} " in header)
    return _records(rows, fields, delimiter)


def xlsx_records(stream: IO[bytes], fields: FieldFinder) -> Iterator[Entry]:
    """The rows of every sheet that has a text column."""
    from openpyxl import load_workbook

    if sum(part.file_size for part in ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
        raise BadRecord("oversized", "the workbook unpacks to more than 2 GiB; save it as CSV")
    with warnings.catch_warnings(action="ignore"):  # They are about styles.
        sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
    refusals = []
    for sheet in sheets:
        try:
            yield from _records(_sheet_rows(sheet, named=len(sheets) > 1), fields)
        except BadRecord as error:
            refusals.append(error)
    if len(refusals) == len(sheets):
        raise refusals[0]


def _sheet_rows(sheet: Any, named: bool) -> Iterator[_Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some exporters state a size of one cell.
    width = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [unescape(cell) if isinstance(cell, str) else cell for cell in row]
        # A sheet leaves out the empty cells at the end of a row.
        width = max(width, len(cells))
        cells += [None] * (width - len(cells))
        yield f"{sheet.title}!{number}" if named else str(number), cells


def _csv_rows(source: TextSource, delimiter: str, padded: bool) -> Iterator[_Row]:
    """A row with a stray quote is refused alone: the lines that it swallowed are read again."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * source.limit))
    fresh = source.lines()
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

    reader = start()
    while True:
        taken.clear()
        row: list[str] | BadRecord
        try:
            row = next(reader)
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
            source.check("".join(line for _, line in taken))
        except BadRecord as error:
            row = error
        yield str(taken[0][0]), row


def _records(rows: Iterator[_Row], fields: FieldFinder, delimiter: str = "") -> Iterator[Entry]:
    rows = (row for row in rows if isinstance(row[1], BadRecord) or _width(row[1]))
    top = list(islice(rows, HEADER_ROWS))
    if not top:
        return
    names = [[] if isinstance(cells, BadRecord) else _names(cells) for _, cells in top]
    at = max(range(len(top)), key=lambda index: _fit(names[index], fields))
    header = names[at]
    if _fit(header, fields) == (0, 0):
        place, cells = top[0]
        raise (cells if isinstance(cells, BadRecord) else fields.missing_text(header)).at(place)
    routes = fields.routes(header)
    for field, name in fields.chosen.items():
        if name and field not in routes:
            raise BadRecord("bad_file", f"{field}_field: no column is named {name!r}", top[at][0])
    for key, _ in routes.values():
        if header.count(key) > 1:
            raise BadRecord("bad_file", f"two columns are named {key!r}", top[at][0])

    for place, cells in chain(top[at + 1 :], rows):
        if isinstance(cells, BadRecord):
            yield place, cells
        elif cells == top[at][1]:  # Files joined end to end repeat the header.
            continue
        # A sheet's cells cannot shift, so those beside the table are only notes.
        elif len(cells) <= len(header) or not delimiter or _width(cells) <= len(header):
            yield place, dict(zip(header, cells, strict=False))
        elif len(header) == 1:  # Nothing to delimit, so the commas are the review's own.
            yield place, {header[0]: delimiter.join(cells)}
        else:
            message = f"more cells than the {len(header)} columns; quote text with a {delimiter!r}"
            yield place, BadRecord("bad_row", message)


def _names(cells: Iterable[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def _fit(names: Sequence[str], fields: FieldFinder) -> tuple[int, int]:
    """How well a row serves as the header: fields found, then columns."""
    routes = fields.routes(names)
    return (len(routes), _width(names)) if "text" in routes else (0, 0)


def _width(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that holds something."""
    width = len(cells)
    while width and (cells[width - 1] is None or not str(cells[width - 1]).strip()):
        width -= 1
    return width
