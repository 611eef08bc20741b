"""Finds phone, order and identity numbers, and leaves prices, dates, sizes and models alone.

Every pattern starts at the head of a run or has a bounded length, so the time is linear.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from reviewpulse.records.review import Span

_NUMERALS = "零〇一二三四五六七八九幺壹贰叁肆伍陆柒捌玖"
_AS_DIGITS = str.maketrans(_NUMERALS, "001234567891123456789")
_SPELLED = re.compile(f"[{_NUMERALS}]{{3,}}")
_DIGIT = rf"[\d{_NUMERALS}⁰¹²³⁴-⁹]"
_FIVE_DIGITS = re.compile(rf"{_DIGIT}(?:(?:[\W_]{{0,4}}+|<br ?/?>|[A-Za-z_\-]++){_DIGIT}){{4,}}+")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_FLAGS = re.IGNORECASE | re.ASCII

_GAP = r"[ \n\-.()/_~,、一·•|*]{1,3}"
_END = r"(?!\d)"
_MOBILE = re.compile(
    rf"(?<!\d)(?:\(?\+?86\)?(?:{_GAP})?)?(?=1(?:{_GAP})?[3-9])(?:"
    rf"\d{{3}}(?:{_GAP})?\d{{4}}(?:{_GAP})?\d{{4}}|\d{{4}}{_GAP}(?:\d{{3}}{_GAP}\d{{4}}|\d{{7}})"
    rf"|(?:\d{_GAP}){{10}}\d){_END}"
)
"""A Chinese mobile number has a shape of its own, so it is known whatever parts its groups."""
_GROUPED = re.compile(
    rf"(?<![\d.])(?:\(?[2-9]\d\d{_GAP}\d{{3}}|\(?0\d{{2,3}}{_GAP}\d{{3,4}}){_GAP}\d{{4}}{_END}"
)
"""North American numbers and Chinese land lines."""
_DATE = r"(?:(?:19|20)\d\d[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./](?:19|20)\d\d)"
_NUMBER = re.compile(
    rf"(?P<date>{_DATE}{_END})"
    r"|\+?(?:\((?=\d{1,4}\)))?\d++"
    r"(?:(?:[ \n\-.()]{1,2}| - )(?!\d\d?:\d)\d{2,}+)*+(?:x(?![a-z\d]))?",
    _FLAGS,
)
_CODE = re.compile(r"(?<![a-z\d])[a-z\d]{12,}+", _FLAGS)
_LINK = r"(?:[ :#.\"'号码是为]|number|no\b|id\b|is\b|me\b|us\b|at\b|on\b){0,8}+"
_AFTER_PHONE_CUE = re.compile(
    r"(?:电话|手机号|手机:|座机|热线|联系(?:我|方式)?|致电|拨打|请打|号码"
    rf"|(?<![a-z])(?:tel|(?:tele)?phone|call|text|mobile|cell|fax|whatsapp|contact|reach)){_LINK}"
    rf"(\+?\(?\d{{1,11}}+(?:{_GAP}\d{{1,8}}+){{0,7}}+)",
    _FLAGS,
)
_AFTER_CODE_CUE = re.compile(
    rf"(?:单号|订单|编号|护照|身份证|账号|卡号|加q|(?<![a-z])(?:qq|order|tracking|passport|account)){_LINK}"
    r"([a-z\d][a-z\d_\-]{4,63}+)",
    _FLAGS,
)
_DIGITS = re.compile(r"\d+")
_COMPACT_DATE = re.compile(
    r"(?:(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d-?){1,2}"
    r"|(?:[0-3]?\d(?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[0-3]\d)20[0-3]\d"
)
_DECIMALS = re.compile(r"\d{1,6}(?:\.\d+|(?:\.\d\d?)?(?:[ \-()]+\d{1,6}\.\d\d?)+)")
_UNIT = re.compile(r" ?(?:[元块万克米%]|公里|像素|毫安|(?:mah|rmb|usd|km|mm|hz|rpm|dpi)\b)", _FLAGS)

_REACH = 70
"""How far a cue, or the letters of a code, can be from the digits."""
_PRIVATE_RUN = 7
"""Digits in a row: a local phone number has this many, a price or a capacity fewer."""
_PRIVATE_GROUPS = 9
"""Digits in groups: a range such as 1000-2000 has fewer."""


def may_have(text: str) -> bool:
    """Whether it has five digits in one number or code. Nothing with fewer is masked."""
    if text.isascii() and len(text.encode().translate(None, _NOT_DIGITS)) < 5:
        return False
    return bool(_FIVE_DIGITS.search(text))


def find(plain: str) -> Iterator[Span]:
    runs = [found.span() for found in _FIVE_DIGITS.finditer(plain)] if may_have(plain) else []
    if runs:
        # The rules are slow, so they read only the stretch that has such digits.
        offset = max(0, runs[0][0] - _REACH)
        for start, end in _find(plain[offset : runs[-1][1] + _REACH]):
            yield offset + start, offset + end


def _find(plain: str) -> Iterator[Span]:
    # A lone 一 is a word or a dash, unless it completes a mobile number.
    text = _SPELLED.sub(lambda found: found[0].translate(_AS_DIGITS), plain)
    for spelling in {text, plain.translate(_AS_DIGITS)}:
        yield from (found.span() for found in _MOBILE.finditer(spelling))
    for found in _GROUPED.finditer(text):
        if not _is_quantity(text, *found.span()):
            yield found.span()
    for found in _NUMBER.finditer(text):
        if not found["date"] and len(found[0]) >= _PRIVATE_RUN and _is_private(text, found):
            yield found.span()
    for found in _CODE.finditer(text):
        if _digits(found[0]) >= _PRIVATE_GROUPS and not found[0].isdecimal():
            yield found.span()
    for pattern, least in ((_AFTER_PHONE_CUE, _PRIVATE_RUN), (_AFTER_CODE_CUE, 5)):
        for found in pattern.finditer(text):
            is_date = re.match(_DATE + _END, found[1])
            if _digits(found[1]) >= least and not is_date and not _UNIT.match(text, found.end()):
                yield found.span(1)


def _is_private(text: str, found: re.Match[str]) -> bool:
    runs = _DIGITS.findall(found[0])
    digits, longest = "".join(runs), max(map(len, runs))
    if len(digits) < _PRIVATE_GROUPS:
        # Letters before a short number make it a model: KX1234567.
        before = text[found.start() - 1 : found.start()]
        if longest < _PRIVATE_RUN or (before.isascii() and before.isalpha()):
            return False
    is_laughter = len(set(digits)) <= 2 and len(runs) < 4  # 2333333, 6666666 and 1000000.
    if is_laughter or _COMPACT_DATE.fullmatch(found[0]):
        return False
    return not _is_quantity(text, *found.span())


def _is_quantity(text: str, start: int, end: int) -> bool:
    """Whether it is an amount, a range of prices, or a list of sizes or years."""
    number = text[start:end].lstrip("(")
    if text[start - 1 : start] in ("$", "¥", "£", "€") or _UNIT.match(text, end):
        return True
    if _DECIMALS.fullmatch(number):
        return True
    runs = _DIGITS.findall(number)
    if len(runs) < 2 or number[0] in "+0" or max(map(len, runs)) >= _PRIVATE_RUN:
        return False
    steps = [int(second) - int(first) for first, second in pairwise(runs)]
    return all(run.endswith("0") for run in runs) or all(0 < step <= 20 for step in steps)


def _digits(text: str) -> int:
    return sum(map(str.isdecimal, text))
