"""Write the spreadsheet that a person corrects. `corrections` reads it back.

A row is one mention, given by its words, since nobody can type character offsets. All mentions of
a sentence go out together, because the models also learn from what is not marked.
"""

import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.records.result import OTHER, Result

_WIDTHS = {
    "text": 70,
    "aspect": 16,
    "opinion": 26,
    "polarity": 11,
    "group": 14,
    "problem": 22,
    "danger": 10,
    "checked": 10,
    "confidence": 12,
    "found": 22,
}
_CATALOGUE = {"problem": 26, "its group": 16, "English": 46, "Chinese": 26, "groups": 16}
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A cell that starts so becomes a formula once the sheet is saved as CSV and opened again.
_FORMULA_START = re.compile(r"^[\s=+\-@＝＋－＠'\"]+")


class Sentence(NamedTuple):
    """A sentence for the sheet, with what the models found in it."""

    text: str
    result: Result
    doubt: float


def inert(text: str) -> str:
    return _FORMULA_START.sub("", _UNPRINTABLE.sub(" ", text)).rstrip()


def write_sheet(sentences: list[Sentence], taxonomy: Taxonomy, file: IO[bytes]) -> None:
    """A second sheet lists the taxonomy's ids, and feeds the cells' drop-down lists."""
    from openpyxl import Workbook
    from openpyxl.styles import PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    book, shade = Workbook(), PatternFill("solid", fgColor="EEF2F7")
    sheet, catalogue = book.worksheets[0], book.create_sheet("catalogue")
    sheet.title, row = "mentions", 1
    _head(sheet, _WIDTHS)
    for number, sentence in enumerate(sentences):
        for values in _rows(sentence):
            row += 1
            for column, name in enumerate(_WIDTHS, 1):
                cell = _put(sheet, row, column, values.get(name))
                if number % 2:
                    cell.fill = shade

    _head(catalogue, _CATALOGUE)
    groups, problems = [*taxonomy.groups, OTHER], taxonomy.problems
    for place, (name, problem) in enumerate(problems.items(), 2):
        for column, value in enumerate([name, problem.group, problem.en, problem.zh], 1):
            _put(catalogue, place, column, inert(value))
    for place, name in enumerate(groups, 2):
        _put(catalogue, place, len(_CATALOGUE), name)
    for name, choices in {
        "polarity": '"positive,neutral,negative,none"',
        "group": f"catalogue!$E$2:$E${len(groups) + 1}",
        "problem": f"catalogue!$A$2:$A${len(problems) + 2}",
        "danger": '"harm,hazard,ailment,none"',
        "checked": '"yes,no"',
    }.items():
        letter = sheet.cell(1, list(_WIDTHS).index(name) + 1).coordinate[0]
        rule = DataValidation(type="list", formula1=choices, allow_blank=True)
        rule.add(f"{letter}2:{letter}{2 * row}")
        sheet.add_data_validation(rule)
    book.save(file)


def _rows(sentence: Sentence) -> Iterator[dict[str, str | float | None]]:
    """A sentence without a mention has one row too. Its danger stands in its first."""
    text, result, _ = sentence
    rows: list[dict[str, str | float | None]] = [
        {
            "aspect": mention.aspect_span and inert(text[slice(*mention.aspect_span)]),
            "opinion": inert(text[slice(*mention.opinion_span)]),
            "polarity": mention.polarity,
            "group": mention.group,
            "problem": mention.problem,
            "confidence": mention.confidence,
            "found": mention.problem,
        }
        for mention in result.mentions
    ] or [{}]
    rows[0]["danger"] = result.danger.severity if result.danger else None
    return (row | {"text": text} for row in rows)


def _head(sheet: Any, widths: dict[str, int]) -> None:
    from openpyxl.styles import Font

    sheet.append(list(widths))
    sheet.freeze_panes = "A2"
    for cell, width in zip(sheet[1], widths.values(), strict=True):
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.coordinate[0]].width = width


def _put(sheet: Any, row: int, column: int, value: str | float | None) -> Any:
    from openpyxl.styles import Alignment

    cell = sheet.cell(row, column, value)
    cell.alignment = Alignment(wrap_text=True, vertical="top")
    if not isinstance(value, float):
        cell.data_type, cell.number_format = "s", "@"
    return cell
