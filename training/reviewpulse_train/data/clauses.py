"""Texts whose clauses are labelled for the reader, and the model-written ones in `written/`.

A line of `written/clauses-LANGUAGE.txt` is a text in which `{words|labels}` marks a clause.
`starter/labels/GUIDE.txt` explains the labels.
"""

import re
from pathlib import Path
from typing import NamedTuple

from reviewpulse.records.review import Span
from reviewpulse_train.data.written import is_dev

_MARK = re.compile(r"\{([^{}|]+)\|([^{}|]+)\}")


class LabelledText(NamedTuple):
    """A text with all of its labels. A clause without one states nothing."""

    language: str
    text: str
    labels: list[tuple[Span, str]]
    """Each is a problem, `GROUP-`, `GROUP+` or `!SEVERITY.KIND`, for the clause at that span."""


def read_written_clauses(language: str, split: str) -> list[LabelledText]:
    path = Path(__file__).with_name("written") / f"clauses-{language}.txt"
    lines = path.read_text("utf-8").splitlines()
    return [parse_clauses(language, line) for line in lines if is_dev(line) == (split == "dev")]


def parse_clauses(language: str, line: str) -> LabelledText:
    text, labels, position = "", [], 0
    for mark in _MARK.finditer(line):
        text += line[position : mark.start()]
        labels += [((len(text), len(text) + len(mark[1])), label) for label in mark[2].split()]
        text, position = text + mark[1], mark.end()
    return LabelledText(language, text + line[position:], labels)
