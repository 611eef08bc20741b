"""Turns a field's value, however it was typed, into the type that a review holds.

A value that decides a count is refused if unclear. A training label is left out, since the
review counts the same without it, and a stream may use the name for something else.
"""

import math
import re
from datetime import date, time, timedelta
from decimal import Decimal
from uuid import UUID

import msgspec

from reviewpulse.intake.errors import BadRecord, excerpt
from reviewpulse.privacy import mask
from reviewpulse.records.review import (
    MAX_ATTRIBUTE_LENGTH,
    MAX_NAME_LENGTH,
    MAX_TEXT_LENGTH,
    DangerLabel,
    LabelledMention,
    Polarity,
)

_NULLS = {"", "-", "--", "null", "NULL", "None", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "\\N"}
_NULLS |= {"#NAME?", "#VALUE!", "#REF!", "#ERROR!"}  # Excel takes an id such as -xY3 for a formula.
_EXPONENT = re.compile(r"(\d)(?:[.,](\d+))?[Ee]\+(\d{1,3})")
_FORMATTED = re.compile(r"""(?:'|=")?(\d+|\d{1,3}(?:[,\u00a0\u202f]\d{3})+)(?:\.00?|")?""")
"""A whole number as pandas or a spreadsheet dresses it: 5501.0, 5,501 or ="5501"."""
_RATING = re.compile(
    r"(?:[^\W\d][^\d,，.。]{0,15})?(\d+(?:[.,]\d+)?(?:e\+00?)?) ?"
    r"(?:分|(?:颗?星|stars?\b|/ ?\d|(?:out )?of \d).*)?",
    re.DOTALL,
)
"""A number, perhaps after a label and before its unit: `Overall5`, `4.0 out of 5 stars`."""
_RATING_CLASS = re.compile(r".{0,40}(?:star|str)_?([1-5][05]?)(?: .*)?")
"""The style of the stars, as scrapers of Dianping and Douban save it: `sml-str45`."""
_RATING_WORDS = {
    word: stars
    for words in ("one two three four five", "一星 二星 三星 四星 五星", "很差 较差 还行 推荐 力荐")
    for stars, word in enumerate(words.split(), 1)
}
_FILLER = re.compile(
    r"(?:one|two|three|four|five) stars?|no (?:positive|negative|title)|暂?无(?:追评)?|[\W\d]*"
    r"|true|false|是|否",
    re.IGNORECASE,
)
_PLAIN_CODE = re.compile(r"[\w.\-()]+", re.ASCII)
"""A version or a seller's id, whose digits are no phone number."""
_NUMBERS = (int, float, Decimal)
_YES = {"true", "1", "1.0", "yes", "y", "t", "是"}
_NO = {"false", "0", "0.0", "no", "n", "f", "否"} | {null.lower() for null in _NULLS}
_POLARITY_NAMES: dict[Polarity, str] = {
    "positive": "positive pos 正面 正向 积极 好评",
    "neutral": "neutral neu 中性 中立 中评",
    "negative": "negative neg 负面 负向 消极 差评",
}
_POLARITIES = {name: label for label, names in _POLARITY_NAMES.items() for name in names.split()}
_DANGER_NAMES: dict[DangerLabel, str] = {
    "harm": "harm 伤害",
    "hazard": "hazard 隐患",
    "ailment": "ailment 不适",
    "yes": "yes true 1 1.0 是",
    "none": "none no false 0 0.0 否 无",
}
_DANGERS = {name: label for label, names in _DANGER_NAMES.items() for name in names.split()}


def is_null(value: object) -> bool:
    if isinstance(value, str):
        return value.strip() in _NULLS
    return value is None or value != value or value == []  # NaN differs from itself.


def is_filler(text: str) -> bool:
    """Whether a shop wrote it, in place of a title or a follow-up: "Five Stars"."""
    return text.strip() in _NULLS or bool(_FILLER.fullmatch(text.strip()))


def read_text(value: object) -> str:
    text = value if type(value) is str else spell(value)
    if len(text) > MAX_TEXT_LENGTH:
        raise BadRecord(
            "oversized", f"the text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}"
        )
    return text


def read_name(value: object) -> str | None:
    """An id or a category."""
    name = value.strip() if type(value) is str else spell(value)
    if len(name) > MAX_NAME_LENGTH:
        raise BadRecord("bad_field", f"longer than {MAX_NAME_LENGTH} characters")
    if name[:1].isalpha() or (name.isascii() and name.isalnum()):
        return None if name in _NULLS else name
    if found := _EXPONENT.fullmatch(name):
        digits = found[1] + (found[2] or "")
        if len(digits) != int(found[3]) + 1:
            # Different ids would become one, and replace each other.
            raise BadRecord("bad_field", f"{excerpt(name)} lost its last digits; export it as text")
        return digits
    if found := _FORMATTED.fullmatch(name):
        return "".join(str(int(digit)) for digit in found[1] if digit.isdecimal())
    return None if name in _NULLS else name


def read_product(value: object) -> str | None:
    """A product's id. Where its name serves as one, a long name is cut."""
    is_name = isinstance(value, str) and " " in value
    return read_name(str(value)[:MAX_NAME_LENGTH] if is_name else value)


def read_label(value: object) -> str | None:
    """A product's name or an attribute. The review counts without it, so none is refused."""
    if isinstance(value, dict | list):
        return None
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    label = " ".join(text[: 4 * MAX_ATTRIBUTE_LENGTH].split())
    if not _PLAIN_CODE.fullmatch(label):
        label = mask(label)
    return None if label in _NULLS else label[:MAX_ATTRIBUTE_LENGTH]


def read_region(value: object) -> str | None:
    """A `location` may be a customer's street address, which has a number in it."""
    label = read_label(value)
    is_address = label and not _PLAIN_CODE.fullmatch(label) and any(map(str.isdecimal, label))
    return None if is_address else label


def read_flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in _YES and word not in _NO:
        raise BadRecord("bad_field", f"{excerpt(value)} is neither true nor false")
    return word in _YES


def read_rating(value: object) -> float | None:
    if isinstance(value, str):
        text = value.strip().lower()
        if found := _RATING_CLASS.fullmatch(text):
            value = int(found[1].ljust(2, "0")) / 10
        elif found := _RATING.fullmatch(text):
            value = float(found[1].replace(",", "."))
        else:
            value = _RATING_WORDS.get(text) or text.count("★") or text.count("⭐") or None
    if isinstance(value, bool) or not isinstance(value, _NUMBERS):
        return None
    return float(value) if 0 <= value <= 100 else None


def read_sentiment(value: object) -> Polarity | None:
    return _POLARITIES.get(value.strip().lower()) if isinstance(value, str) else None


def read_danger(value: object) -> DangerLabel | None:
    is_plain = isinstance(value, str | int | float)
    return _DANGERS.get(str(value).strip().lower()) if is_plain else None


def read_mentions(value: object) -> list[LabelledMention] | None:
    try:
        if isinstance(value, str):  # A table's cell.
            return msgspec.json.decode(value, type=list[LabelledMention])
        return msgspec.convert(value, list[LabelledMention])
    except (msgspec.MsgspecError, RecursionError):
        return None


def spell(value: object) -> str:
    """A single value as text."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):  # Parquet and Avro may hold text so.
        return value.decode(errors="replace")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        # From 1e15 on, a spreadsheet has already dropped digits.
        return f"{value:.15g}"
    if isinstance(value, int | Decimal | UUID | date | time | timedelta) and not isinstance(
        value, bool
    ):
        return str(value)
    raise BadRecord(
        "bad_field",
        f"expected text or a number, not {excerpt(value)}; a *_field setting can name a path",
    )
