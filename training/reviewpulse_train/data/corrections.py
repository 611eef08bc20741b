"""Read back a corrected spreadsheet of mentions. See `uncertain`."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.errors import BadRecord, excerpt
from reviewpulse.intake.files import ReviewReader
from reviewpulse.intake.options import InputOptions
from reviewpulse.intake.values import read_flag, read_sentiment
from reviewpulse.records.review import LabelledMention, Polarity, Review, Span
from reviewpulse_train.data.matching import overlap

_NO_MENTION = ("none", "无")
_TICKS = ("x", "ok", "✓", "✔", "√")


def is_corrections(path: Path, encoding: str | None) -> bool:
    # Looking into a pipe would use it up.
    if path.is_file():
        for _, record, _ in ReviewReader(InputOptions(encoding=encoding)).placed(path):
            if isinstance(record, dict):
                return {"aspect", "opinion", "polarity"} <= _cells(record).keys()
            if not isinstance(record, BadRecord):
                break
    return False


def read_corrections(path: Path, encoding: str | None) -> list[Review]:
    """The sentences that have a row marked as checked, each with the mentions of all its rows."""
    rows: dict[str, list[_SheetRow]] = defaultdict(list)
    text = ""
    for place, record, review in ReviewReader(InputOptions(encoding=encoding)).placed(path):
        where = f"{path}, line {place}" if place else str(path)
        if isinstance(review, BadRecord):
            raise review.at(where)
        # An added row may leave the text to the row above.
        text = review.text.strip() or text
        rows[text].append(_SheetRow(where, _cells(record)))
    reviews = [
        Review(text=text, id=its_rows[0].place, mentions=_mentions(text, its_rows))
        for text, its_rows in rows.items()
        if any(row.is_checked() for row in its_rows)
    ]
    if not reviews:
        raise ReviewPulseError(f"{path}: no row has yes in the column `checked`")
    return reviews


@dataclass(frozen=True)
class _SheetRow:
    """One row of a corrected spreadsheet, and where it stands in the file."""

    place: str
    cells: dict[str, str]

    def is_checked(self) -> bool:
        mark = self.cells.get("checked", "")
        try:
            return mark.lower() in _TICKS or read_flag(mark)
        except BadRecord:
            raise self.fault(f"checked is {excerpt(mark)}; write yes, or leave it empty") from None

    def spans(self, column: str, text: str) -> list[Span | None]:
        """Every place where the cell's words stand. Whole English words come before parts."""
        if not (words := self.cells.get(column)):
            return [None]
        pattern = r"\s+".join(map(re.escape, words.split()))
        for attempt in (f"(?<![a-z]){pattern}(?![a-z])", pattern):
            if found := [match.span() for match in re.finditer(attempt, text, re.IGNORECASE)]:
                return [*found]
        raise self.fault(f"the {column} {excerpt(words)} is not in the text; copy it from there")

    def fault(self, message: str) -> ReviewPulseError:
        return ReviewPulseError(f"{self.place}: {message}")


def _mentions(text: str, rows: list[_SheetRow]) -> list[LabelledMention]:
    mentions: dict[tuple[Span | None, Span | None], Polarity] = {}
    for row in rows:
        written = row.cells.get("polarity", "")
        has_words = row.cells.get("aspect") or row.cells.get("opinion")
        if written.lower() in _NO_MENTION or not has_words:
            continue
        if not (polarity := read_sentiment(written)):
            raise row.fault(
                f"the polarity is {excerpt(written)}; write positive, neutral, negative or none"
            )
        # Of words that occur twice, the closest pair that no row above has taken.
        pairs = sorted(product(row.spans("aspect", text), row.spans("opinion", text)), key=_gap)
        mentions[next((pair for pair in pairs if pair not in mentions), pairs[0])] = polarity
    return [
        LabelledMention(aspect_span=aspect, opinion_span=opinion, polarity=polarity)
        for (aspect, opinion), polarity in mentions.items()
    ]


def _gap(pair: tuple[Span | None, Span | None]) -> float:
    """An opinion more often follows its aspect, so that order wins a tie."""
    aspect, opinion = pair
    if not (aspect and opinion):
        return 0
    return abs(overlap(aspect, opinion)) + (opinion[0] < aspect[0]) * 1.5


def _cells(record: Any) -> dict[str, str]:
    named = {str(name).strip().lower(): value for name, value in record.items()}
    return {name: str("" if value is None else value).strip() for name, value in named.items()}
