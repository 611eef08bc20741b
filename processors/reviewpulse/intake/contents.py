"""What a column's values say that it holds."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, time
from decimal import Decimal
from functools import cached_property
from statistics import fmean
from typing import Literal

from reviewpulse.intake.times import is_clock, is_date
from reviewpulse.intake.values import is_null, spell

Kind = Literal["number", "flag", "date", "clock", "link", "code", "option", "list", "words"]

_EXAMINED = 60
"""So many of a column's values, evenly spread, are enough to tell their kind."""
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:[Ee][-+]?\d+)?%?")
_LINK = re.compile(r"(?:https?:)?//\S+|\S+@\S+\.\w+")
_CODE = re.compile(r"(?=[^\d]*\d)[\w\-.:=/+|#]+", re.ASCII)
_LIST = re.compile(r"""\[\s*(?:[{'"].*)?\]|\{\s*(?:['"].*)?\}""", re.DOTALL)
_OPTION = re.compile(
    r"(?:[^\W\d][\w ]{0,14}[:：][^:：,，。!！]{1,40}){1,4}"
    r"|(?:\w{0,3}色|black|white|red|blue|green|gr[ae]y|pink|silver|gold)(?:\s*[/,;，；+].{1,30})?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\d\u3400-\u9fff]+")
_COLOUR = re.compile(
    r"[色黑白红蓝绿灰粉紫]|\b(?:black|white|red|blue|green|gr[ae]y|pink) ", re.IGNORECASE
)
_STARRED = re.compile(r"\s*\d(?:[.,]\d)? (?:out of 5 stars|颗星，最多 5 颗星)\s*\S")
_SENTENCE_WORDS = 6
_LONG_RUN = 200


def kind_of(value: object) -> Kind:
    """The kind of one value. An option is a choice such as `颜色:白色` or `Black / XL`."""
    if isinstance(value, bool):
        return "flag"
    if isinstance(value, int | float | Decimal):
        return "number"
    if isinstance(value, date | time):
        return "clock" if isinstance(value, time) else "date"
    if isinstance(value, list | dict):
        return "list"
    text = spell(value).strip()[:400]
    if text.lower() in ("true", "false", "yes", "no", "y", "n", "是", "否"):
        return "flag"
    if is_clock(text):
        return "clock"
    if is_date(text):
        return "date"
    patterns: dict[Kind, re.Pattern[str]] = {
        "number": _NUMBER,
        "link": _LINK,
        "code": _CODE,
        "list": _LIST,
        "option": _OPTION,
    }
    return next((kind for kind, pattern in patterns.items() if pattern.fullmatch(text)), "words")


def word_count(text: str) -> int:
    """Two Chinese characters count as a word."""
    return len(_WORD.findall(text[:400]))


class Column:
    """One column of the first rows of a file."""

    def __init__(self, cells: Sequence[object]) -> None:
        self.cells = cells
        self.values = [cell for cell in cells if not is_null(cell)]
        self.examined = self.values[:: len(self.values) // _EXAMINED + 1]

    @cached_property
    def texts(self) -> list[str]:
        """Each row's cell as text."""
        return ["" if is_null(cell) else str(cell).strip() for cell in self.cells]

    @cached_property
    def _kinds(self) -> Counter[Kind]:
        return Counter(map(kind_of, self.examined))

    def share(self, *kinds: Kind) -> float:
        """The share of the values that are of these kinds."""
        return sum(self._kinds[kind] for kind in kinds) / max(len(self.examined), 1)

    def _mostly(self, test: Callable[[str], object]) -> bool:
        return sum(bool(test(str(value))) for value in self.examined) > len(self.examined) / 2

    @property
    def names_colours(self) -> bool:
        return self._mostly(_COLOUR.search)

    @cached_property
    def is_starred(self) -> bool:
        """Whether it has a rating and then a title, which are one element on Amazon's pages."""
        return self._mostly(_STARRED.match)

    @cached_property
    def variety(self) -> float:
        """Distinct values for each value: 1 if none repeats."""
        return len(set(self.texts) - {""}) / max(len(self.values), 1)

    @cached_property
    def words(self) -> float:
        """The mean number of words in a value, times how seldom values repeat."""
        if not self.values:
            return 0
        length = fmean(word_count(str(value)) for value in self.examined)
        return length * self.variety * (self.share("words") + self.share("option") / 2)

    @property
    def prose(self) -> float:
        """From 0 for numbers and labels to 1 for sentences that differ from row to row."""
        return min(1, self.words / _SENTENCE_WORDS)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it counts 1, 2, 3 or 0, 1, 2, give or take some that were left out."""
        numbers = [text.removesuffix(".0") for text in self.texts if text]
        if len(numbers) < 2 or not all(text.isdecimal() and len(text) < 10 for text in numbers):
            return False
        distinct = set(map(int, numbers))
        # The first rows of a long export, newest first, do not reach down to 1.
        first = min(distinct) if len(distinct) >= _LONG_RUN else 1
        return (
            min(distinct) <= first
            and len(distinct) > 1
            and max(distinct) - first < 2 * len(distinct)
        )
