"""Puts stars over what the rules find in a plain spelling of the text."""

import html
import re
import unicodedata
from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick, Implementation

from reviewpulse.privacy import numbers, people
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review

_DROPPED = "\0"
_ESCAPE = re.compile(
    r"\\{1,4}(?:u(?P<code>[0-9A-Fa-f]{4})|(?P<space>[nrt])|(?=[/\"]))|%40"
    r"|&(?:amp;)?(?P<entity>[A-Za-z]{2,8}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
    r"|</?(?i:br|p|b|i|span) ?/?>"
)
_TRADITIONAL = dict(
    zip(
        "電話號碼單訂編護貨聯繫係區縣樓棟鎮郵書紅寶發戶",
        "电话号码单订编护货联系系区县楼栋镇邮书红宝发户",
        strict=True,
    )
)
_ODD_CODES = (
    *range(0x9),
    *range(0x200B, 0x2010),
    *range(0xFF20, 0xFF3B),
    *range(0xFF41, 0xFF5B),
    *range(0x2460, 0x24EB),
    *(0xA0, 0xAD, 0x2060, 0x20E3, 0xFE6B, 0xFEFF),
)
_DISGUISES = (
    "\\",
    "&nbsp",
    "&commat",
    "%40",
    "&#820",
    *(f"&#{c}" for c in "1245679x"),
    *_TRADITIONAL,
    *map(chr, _ODD_CODES),
)
"""Escapes, invisible marks and look-alikes, any of which may hide a sign."""
_find_signs = AhoCorasick(
    sorted({*_DISGUISES, *people.SIGNS}), implementation=Implementation.DFA, store_patterns=True
).find_matches_as_strings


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


# İ is the one letter that is longer in lower case.
_PLAIN = _Plain({ord(old): new for old, new in (_TRADITIONAL | {"İ": "I"}).items()})


def mask(text: str) -> str:
    """Star out phone, order and identity numbers, e-mail addresses, handles, names and addresses.

    The length is kept, so spans into `text` still fit. With nothing to hide, `text` itself
    comes back.

    >>> mask("客服138 1234 5678态度太差")
    '客服*************态度太差'
    """
    # These two tests are all that most reviews cost.
    if not numbers.may_have(text) and not _signs(text):
        return text
    spelled = _ESCAPE.sub(_unescape, text).translate(_PLAIN)
    plain = spelled.replace(_DROPPED, "")
    spans = [*people.find(plain, _signs(plain)), *numbers.find(plain)]
    if not spans:
        return text
    spans += list(people.find_near(plain, spans))
    places = [at for at, character in enumerate(spelled + " ") if character != _DROPPED]
    characters = list(text)
    for start, end in spans:
        characters[places[start] : places[end]] = "*" * (places[end] - places[start])
    return "".join(characters)


def mask_results(reviews: Iterable[Review], results: Iterable[Result]) -> dict[int, str]:
    """Mask the words that results copy from their reviews, as the whole text would have them.

    Returns the masked text of each review that has something to hide, by its index.
    """
    changed = {}
    for index, (review, result) in enumerate(zip(reviews, results, strict=True)):
        if (masked := mask(review.text)) is review.text:
            continue
        changed[index] = masked
        for mention in result.mentions:
            for field in ("aspect", "opinion"):
                start, end = getattr(mention, f"{field}_span") or (0, 0)
                if masked[start:end] != review.text[start:end]:
                    setattr(mention, field, masked[start:end])
    return changed


def _signs(text: str) -> list[str]:
    try:
        return _find_signs(text.lower(), overlapping=True)
    except UnicodeError:  # Half an emoji.
        return _signs(text.encode(errors="replace").decode())


def _unescape(found: re.Match[str]) -> str:
    """What an escape of JSON or HTML stands for, padded so that no offset moves."""
    if found["code"]:
        meaning = chr(int(found["code"], 16))
    elif found["entity"]:
        meaning = html.unescape(f"&{found['entity']};")
    else:
        meaning = "@" if found[0] == "%40" else "\n" if found["space"] or "<" in found[0] else ""
    return meaning.ljust(len(found[0]), _DROPPED)
