"""Writes rows as CSV or xlsx, so that text stays text and no cell becomes a formula."""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Any

MAX_ROWS = 1_048_576
"""Excel's limit. A longer table goes on in another sheet."""
_FORMULA_STARTS = tuple("=+-@\t\r\n＝＋－＠")

Column = tuple[str, int, str]
"""A heading, a width in characters, and one of Excel's number formats or else ""."""


def write_csv(stream: IO[bytes], rows: Iterable[Sequence[object]], *, first: bool = True) -> None:
    """The first rows of a file get a byte-order mark, without which Excel misreads Chinese."""
    text = io.StringIO("\ufeff" * first)
    text.seek(0, io.SEEK_END)
    csv.writer(text).writerows([_csv_cell(value) for value in row] for row in rows)
    stream.write(text.getvalue().encode(errors="replace"))


def _csv_cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return value


@contextmanager
def open_workbook(stream: IO[bytes]) -> Iterator[Any]:
    """An XlsxWriter workbook. Each sheet's rows go to disk as they come, so write them in order."""
    from xlsxwriter import Workbook

    with tempfile.TemporaryDirectory(prefix="reviewpulse-") as folder:
        options = {
            "constant_memory": True,
            "tmpdir": folder,
            "remove_timezone": True,
            "default_date_format": "yyyy-mm-dd hh:mm",
            "nan_inf_to_errors": True,
            "use_zip64": True,
        }
        book = Workbook(stream, options)
        yield book
        book.close()


class Sheet:
    """A table in a workbook, with a frozen heading that filters."""

    def __init__(
        self, book: Any, name: str, columns: Sequence[Column], filters: bool = True
    ) -> None:
        self.name, self._book, self._columns, self._parts = name, book, columns, 0
        self._filters = filters
        self._wrapped = book.add_format({"text_wrap": True, "align": "left", "valign": "top"})
        self._bold = book.add_format({"bold": True, "bottom": 1})
        self._formats = [book.add_format({"num_format": f}) if f else None for *_, f in columns]
        self._start()

    def _start(self) -> None:
        self._parts += 1
        self.sheet = self._book.add_worksheet(self.name + f" {self._parts}" * (self._parts > 1))
        self.sheet.freeze_panes(1, 0)
        if self._filters:
            self.sheet.autofilter(0, 0, MAX_ROWS - 1, len(self._columns) - 1)
        for at, (heading, width, _) in enumerate(self._columns):
            self.sheet.set_column(at, at, width)
            self.sheet.write_string(0, at, heading, self._bold)
        self.row = 1
        """The next one, from 0."""

    def add(self, values: Sequence[object], wrap: bool = False) -> None:
        if self.row == MAX_ROWS:
            self._start()
        for at, value in enumerate(values):
            style = self._wrapped if wrap else self._formats[at]
            if isinstance(value, str):
                # XlsxWriter would copy a string of this shape into the file as markup.
                value += " " * (value.startswith("<r>") and value.endswith("</r>"))
                self.sheet.write_string(self.row, at, value[:32_767], style)
            elif value is not None:
                self.sheet.write(self.row, at, value, style)
        self.row += 1
