"""Finds a table's delimiter and its header, if it has one."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from reviewpulse.intake.contents import Column, Kind, kind_of, word_count
from reviewpulse.intake.fields import FieldFinder
from reviewpulse.intake.names import UNKNOWN, concepts
from reviewpulse.intake.values import is_null

HEADER_ROWS = 30
"""The header is looked for in this many rows, since titles and notes may come first."""

_DELIMITERS = ",;\t|"
_VALUES: tuple[Kind, ...] = ("number", "date", "clock", "link", "flag")
_TOTAL = re.compile(
    r"(?:(?:grand |sub)?totals?|sum|average|合计|总计|小计|平均)[:：]?", re.IGNORECASE
)
_UNIT = re.compile(r"-+|[(\[（].{1,12}[)\]）]")
_REMARK = re.compile(rf"\s*(?:{_TOTAL.pattern}|{_UNIT.pattern})?\s*", re.IGNORECASE)
_LONGEST_LINE = 20_000


def names_of(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells]


def width_of(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that holds something."""
    width = len(cells)
    while width and (cells[width - 1] is None or not str(cells[width - 1]).strip()):
        width -= 1
    return width


def is_remark(cells: Sequence[Any]) -> bool:
    """Whether a row only gives the units of the columns, or their totals."""
    if not _REMARK.fullmatch(str(cells[0] or "")):
        return False
    filled = [name for name in names_of(cells) if name]
    if _TOTAL.fullmatch(filled[0]):
        return all(kind_of(name) == "number" for name in filled[1:])
    return all(map(_UNIT.fullmatch, filled))


def fit(names: Sequence[str], fields: FieldFinder) -> int:
    """How many fields a row names. None count unless the text is one, or if it holds values."""
    short = [name for name in names if 0 < len(name) <= 200]
    columns = fields.find(short)
    if "text" not in columns:
        return 0
    holds_values = any(kind_of(name) in _VALUES and name.lower() != "no" for name in short)
    return 0 if holds_values and len(columns) < 3 else len(columns)


def find_delimiter(lines: Sequence[str], fields: FieldFinder) -> tuple[str, str]:
    """The delimiter, and the line that names the text column, if one does."""
    lines = [line[:_LONGEST_LINE] for line in lines]
    fits = {
        (delimiter, line): (
            fit([cell.strip('" ') for cell in line.split(delimiter)], fields),
            line.count(delimiter),
        )
        for line in lines[:HEADER_ROWS]
        for delimiter in _DELIMITERS
        if delimiter in line or delimiter == ","
    }
    if fits and fits[best := max(fits, key=fits.__getitem__)][0]:
        return best
    return max(_DELIMITERS, key=lambda delimiter: regularity(lines, delimiter)), ""


def regularity(lines: Sequence[str], delimiter: str) -> tuple[float, int]:
    """The share of rows that have the commonest number of cells, if that is over one, and it."""
    widths = Counter[int]()
    with suppress(csv.Error):
        widths.update(map(len, csv.reader(lines, delimiter=delimiter)))
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    return (round(count / widths.total(), 1), width) if width > 1 else (0, 1)


def find_header(rows: Sequence[Sequence[Any]], fields: FieldFinder) -> tuple[int, list[str] | None]:
    """Where the table starts among its first rows, and its header. None if it has none."""
    names = [names_of(cells) for cells in rows]
    widths = Counter(width_of(cells) for cells in rows if cells)
    # Titles and notes above the table are narrower than its rows.
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    start = next((at for at, row in enumerate(names) if sum(map(bool, row)) > usual / 2), 0)
    fits = [fit(row, fields) for row in names]
    best = max(range(len(rows)), key=lambda at: (fits[at], width_of(rows[at])))
    if fits[best] > 1 or (fits[best] and (best <= start or usual == 1)):
        return best, names[best]
    if _differs_from_rest(rows[start], rows[start + 1 :]):
        return start, names[start]
    return (0 if usual == 1 else start), None


def _differs_from_rest(first: Sequence[Any], rest: Sequence[Sequence[Any]]) -> bool:
    """Whether a row of unknown names is a header: it has words where the rest have values."""
    names = [name for name in names_of(first) if name]
    if names == [str(number) for number in range(len(names))] and len(names) > 1:  # pandas.
        return True
    if any(kind_of(name) in _VALUES for name in names):
        return False
    for place, cell in enumerate(first):
        below = Column([row[place] for row in rest if place < len(row)])
        if not is_null(cell) and str(cell).strip() in below.texts and len(first) > 1:
            return False
        if not is_null(cell) and below.share(*_VALUES) > 0.8:
            return True
    known = any(concepts(name) and UNKNOWN not in concepts(name) for name in names)
    spelled = any(name.isidentifier() and "_" in name for name in names)
    return known or spelled or (len(names) > 1 and all(word_count(name) <= 2 for name in names))
