"""Puts stars over what the rules find in a plain spelling of the text."""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence

from reviewpulse.privacy import numbers, people
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review

_DROPPED = "\0"
_ESCAPE = re.compile(
    r"\\{1,4}(?:u(?P<code>[0-9A-Fa-f]{4})|(?P<space>[nrt])|(?=[/\"]))|%40"
    r"|&(?:amp;)?(?P<entity>[A-Za-z]{2,8}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
    r"|</?(?i:br|p|b|i|span) ?/?>"
)
_DISGUISE = (
    "\0\u00ad\u200b-\u200f\u2060\u20e3\ufeff\uff20-\uff3a\uff41-\uff5a\ufe6b\U0001d400-\U0001d7ff"
)
"""Invisible marks and look-alikes, which would hide a cue from the quick test."""
_DIGIT = rf"[\d{numbers.NUMERALS}①-⑨⓪⁰¹²³⁴-⁹]"
_FIVE_DIGITS = rf"(?:[^\d\u4e00-\u9fff①-⑨⓪⁰¹²³⁴-⁹]{{0,12}}+{_DIGIT}){{4}}"
# Each starts with one class of characters, which `re` scans for without trying a match.
_MAYBE_NUMBER = re.compile(_DIGIT + _FIVE_DIGITS)
_MAYBE_CUE = re.compile(
    rf"[{_DISGUISE}{''.join({cue[0] for cue in people.CHINESE_SIGNS})}]"
    rf"(?:(?<=[{_DISGUISE}])|{'|'.join(f'(?<={c[0]}){c[1:]}' for c in people.CHINESE_SIGNS)})"
)
_LATIN_SIGNS = ("\\", "&#", "%40", "&commat", "\0", *people.LATIN_SIGNS)


class _Plain(dict[int, str]):
    """A table for `str.translate`: each character's plain form, which is one character too."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category, folded = unicodedata.category(character), unicodedata.normalize("NFKC", character)
        if character.isspace():
            folded = "\n" if character in "\n\r\u2028\u2029" else " "
        elif category in ("Cc", "Cf", "Mn", "Me"):
            folded = _DROPPED
        elif category == "Pd" or character == "−":
            folded = "-"
        self[code] = folded if len(folded) == 1 else character
        return self[code]


_PLAIN = _Plain(
    str.maketrans("電話號碼單訂編護貨聯繫係區縣樓棟鎮郵", "电话号码单订编护货联系系区县楼栋镇邮")
)  # type: ignore[arg-type]


def mask(text: str) -> str:
    """Star out phone, order and identity numbers, e-mail addresses, handles, names and addresses.

    The length is kept, so spans into `text` still fit.

    >>> mask("客服138 1234 5678态度太差")
    '客服*************态度太差'
    """
    # These two tests are all that most reviews cost.
    has_number, has_cue = bool(_MAYBE_NUMBER.search(text)), _may_have_cue(text)
    return _mask(text, has_cue) if has_number or has_cue else text


def mask_results(reviews: Iterable[Review], results: Iterable[Result]) -> None:
    """Mask the words that results copy from their reviews, as the whole text would have them."""
    for review, result in zip(reviews, results, strict=True):
        if not result.mentions or (masked := mask(review.text)) is review.text:
            continue
        for mention in result.mentions:
            for field in ("aspect", "opinion"):
                start, end = getattr(mention, f"{field}_span") or (0, 0)
                if masked[start:end] != review.text[start:end]:
                    setattr(mention, field, masked[start:end])


def _may_have_cue(text: str) -> bool:
    if not text.isascii() and _MAYBE_CUE.search(text):
        return True
    return any(map(text.lower().__contains__, _LATIN_SIGNS))


def _mask(text: str, with_cues: bool = True) -> str:
    plain = _ESCAPE.sub(_unescape, text).translate(_PLAIN)
    places: Sequence[int] = range(len(text) + 1)
    if _DROPPED in plain:
        places = [at for at, character in enumerate(plain + " ") if character != _DROPPED]
        plain = plain.replace(_DROPPED, "")
    spans = [*numbers.find(plain), *(people.find(plain) if with_cues else ())]
    if not spans:
        return text
    characters = list(text)
    for start, end in spans:
        characters[places[start] : places[end]] = "*" * (places[end] - places[start])
    return "".join(characters)


def _unescape(found: re.Match[str]) -> str:
    """What an escape of JSON or HTML stands for, padded so that no offset moves."""
    if found["code"]:
        meaning = chr(int(found["code"], 16))
    elif found["entity"]:
        meaning = html.unescape(f"&{found['entity']};")
    else:
        meaning = "@" if found[0] == "%40" else "\n" if found["space"] or "<" in found[0] else ""
    return meaning.ljust(len(found[0]), _DROPPED)
