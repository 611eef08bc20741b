"""Read back a corrected spreadsheet of mentions. See `sheet`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.errors import BadRecord, excerpt
from reviewpulse.intake.files import ReviewReader
from reviewpulse.intake.options import InputOptions
from reviewpulse.intake.values import read_danger, read_flag, read_sentiment
from reviewpulse.records.review import DangerLabel, LabelledMention, Polarity, Review, Span
from reviewpulse_train.data.complaints import NO_PROBLEM, IdFinder
from reviewpulse_train.data.matching import overlap

_NO_MENTION = ("none", "无")
_TICKS = ("x", "ok", "✓", "✔", "√")
_GRAVEST_FIRST: tuple[DangerLabel, ...] = ("harm", "hazard", "yes", "ailment", "none")
_SHOWN_FAULTS = 20


def is_corrections(path: Path, encoding: str | None) -> bool:
    # Looking into a pipe would use it up.
    if path.is_file():
        for _, record, _ in ReviewReader(InputOptions(encoding=encoding)).placed(path):
            if isinstance(record, dict):
                return {"aspect", "opinion", "polarity"} <= _cells(record).keys()
            if not isinstance(record, BadRecord):
                break
    return False


def read_corrections(
    path: Path, encoding: str | None, taxonomy: Taxonomy | None = None
) -> list[Review]:
    """The sentences that have a row marked as checked, each with the labels of all its rows.

    With a `taxonomy`, a group or a problem that it lacks is an error.
    """
    finder = IdFinder(taxonomy) if taxonomy else None
    rows: dict[str, list[_SheetRow]] = defaultdict(list)
    text = ""
    for place, record, review in ReviewReader(InputOptions(encoding=encoding)).placed(path):
        where = f"{path}, line {place}" if place else str(path)
        if isinstance(review, BadRecord):
            raise review.at(where)
        # An added row may leave the text to the row above.
        text = review.text.strip() or text
        rows[text].append(_SheetRow(where, _cells(record)))
    reviews, faults = [], []
    for text, own in rows.items():
        try:
            if any(row.is_checked() for row in own):
                mentions, danger = _mentions(text, own, finder), _danger(own)
                reviews.append(Review(text=text, id=own[0].place, mentions=mentions, danger=danger))
        except ReviewPulseError as fault:
            faults.append(str(fault))
    if faults:
        more = [f"and {len(faults) - _SHOWN_FAULTS:,} more"] * (len(faults) > _SHOWN_FAULTS)
        raise ReviewPulseError("\n".join(faults[:_SHOWN_FAULTS] + more))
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

    def polarity(self) -> Polarity | None:
        """None if the row is struck out or empty. A problem alone makes it a complaint."""
        written, problem = self.cells.get("polarity", ""), self.cells.get("problem")
        is_filled = any(map(self.cells.get, ("aspect", "opinion", "group", "problem")))
        if written.lower() in _NO_MENTION or not is_filled:
            return None
        if polarity := read_sentiment(written) if written or not problem else "negative":
            return polarity
        raise self.fault(
            f"the polarity is {excerpt(written)}; write positive, neutral, negative or none"
        )

    def ids(self, finder: IdFinder | None, polarity: Polarity) -> tuple[str | None, str | None]:
        """Its group and its problem. Where they disagree, the one that the person changed wins."""
        group, problem, found = (self.cells.get(name) for name in ("group", "problem", "found"))
        if polarity != "negative":
            problem = None
        elif found and not problem:
            problem = NO_PROBLEM
        if finder:
            group = group and self._id("group", group, finder.group, finder.taxonomy.groups)
            problems = finder.taxonomy.problems
            problem = problem and self._id("problem", problem, finder.problem, problems)
            if group and problem == found and found in problems and problems[found].group != group:
                problem = None
        return group or None, problem or None

    def _id(
        self, column: str, label: str, find: Callable[[str], str | None], known: Iterable[str]
    ) -> str:
        if found := find(label):
            return found
        close = [f"write {name}, or " for name in get_close_matches(label, list(known), 1)]
        raise self.fault(
            f"there is no {column} {excerpt(label)}; {''.join(close)}add it to a taxonomy file "
            "and give that as --taxonomy"
        )

    def danger(self) -> DangerLabel:
        if label := read_danger(written := self.cells["danger"] or "none"):
            return label
        raise self.fault(f"the danger is {excerpt(written)}; write harm, hazard, ailment or none")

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


def _mentions(text: str, rows: list[_SheetRow], finder: IdFinder | None) -> list[LabelledMention]:
    mentions: list[LabelledMention] = []
    for row in rows:
        if not (polarity := row.polarity()):
            continue
        group, problem = row.ids(finder, polarity)
        # Of words that occur twice, the closest pair that no row above has taken.
        pairs = sorted(product(row.spans("aspect", text), row.spans("opinion", text)), key=_gap)
        taken = {(mention.aspect_span, mention.opinion_span) for mention in mentions}
        aspect, opinion = next((pair for pair in pairs if pair not in taken), pairs[0])
        mentions.append(
            LabelledMention(
                aspect_span=aspect,
                opinion_span=opinion,
                polarity=polarity,
                group=group,
                problem=problem,
            )
        )
    return list(dict.fromkeys(mentions))


def _danger(rows: list[_SheetRow]) -> DangerLabel | None:
    """The gravest in any row. A sheet without the column says nothing of dangers."""
    labels = {row.danger() for row in rows if "danger" in row.cells}
    return next((label for label in _GRAVEST_FIRST if label in labels), None)


def _gap(pair: tuple[Span | None, Span | None]) -> float:
    """An opinion more often follows its aspect, so that order wins a tie."""
    aspect, opinion = pair
    if not (aspect and opinion):
        return 0
    return abs(overlap(aspect, opinion)) + (opinion[0] < aspect[0]) * 1.5


def _cells(record: Any) -> dict[str, str]:
    named = {str(name).strip().lower(): value for name, value in record.items()}
    return {name: str("" if value is None else value).strip() for name, value in named.items()}
