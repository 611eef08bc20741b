"""Turns a field's value, however it was typed, into the type that a review holds.

A value that decides a count is refused if unclear. A training label is left out, since the
review counts the same without it, and a stream may use the name for something else.
"""

import math
import re
from decimal import Decimal
from uuid import UUID

import msgspec

from reviewpulse.intake.errors import BadRecord, excerpt
from reviewpulse.records.review import (
    MAX_ATTRIBUTE_LENGTH,
    MAX_TEXT_LENGTH,
    LabelledMention,
    Polarity,
)

MAX_NAME_LENGTH = 256

_NULLS = {"", "null", "NULL", "None", "NaN", "nan", "N/A", "#N/A", "\\N"}
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+\d+")
_RATING = re.compile(r"(?:star)?(\d+(?:[.,]\d+)?) ?(?:颗?星|分|stars?|/ ?5|out of 5.*)?")
_YES = {"true", "1", "1.0", "yes", "y", "t", "是"}
_NO = {"false", "0", "0.0", "no", "n", "f", "否"} | {null.lower() for null in _NULLS}
_POLARITY_NAMES: dict[Polarity, str] = {
    "positive": "positive pos 正面 正向 积极 好评",
    "neutral": "neutral neu 中性 中立 中评",
    "negative": "negative neg 负面 负向 消极 差评",
}
_POLARITIES = {name: label for label, names in _POLARITY_NAMES.items() for name in names.split()}


def read_text(value: object) -> str:
    text = value if type(value) is str else _spell(value)
    if len(text) > MAX_TEXT_LENGTH:
        raise BadRecord(
            "oversized", f"the text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}"
        )
    return text


def read_name(value: object) -> str | None:
    """An id or a category."""
    name = value.strip() if type(value) is str else _spell(value)
    if len(name) > MAX_NAME_LENGTH:
        raise BadRecord("bad_field", f"longer than {MAX_NAME_LENGTH} characters")
    if "+" in name and _ROUNDED.fullmatch(name):
        # Different ids would become one, and replace each other.
        raise BadRecord("bad_field", f"{excerpt(name)} lost its last digits; export it as text")
    return None if name in _NULLS else name


def read_label(value: object) -> str | None:
    """A product's name or an attribute. The review counts without it, so none is refused."""
    if isinstance(value, dict | list):
        return None
    label = " ".join(str(value).split())[:MAX_ATTRIBUTE_LENGTH]
    return None if label in _NULLS else label


def read_flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in _YES and word not in _NO:
        raise BadRecord("bad_field", f"{excerpt(value)} is neither true nor false")
    return word in _YES


def read_rating(value: object) -> float | None:
    if isinstance(value, str):
        found = _RATING.fullmatch(value.strip().lower())
        value = float(found[1].replace(",", ".")) if found else value.count("★") or None
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return None
    return float(value) if 0 <= value <= 100 else None


def read_sentiment(value: object) -> Polarity | None:
    return _POLARITIES.get(value.strip().lower()) if isinstance(value, str) else None


def read_mentions(value: object) -> list[LabelledMention] | None:
    try:
        if isinstance(value, str):  # A table's cell.
            return msgspec.json.decode(value, type=list[LabelledMention])
        return msgspec.convert(value, list[LabelledMention])
    except (msgspec.MsgspecError, RecursionError):
        return None


def _spell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        # From 1e15 on, a spreadsheet has already dropped digits.
        return f"{value:.15g}"
    if isinstance(value, int | Decimal | UUID) and not isinstance(value, bool):
        return str(value)
    raise BadRecord(
        "bad_field",
        f"expected text or a number, not {excerpt(value)}; a *_field setting can name a path",
    )
