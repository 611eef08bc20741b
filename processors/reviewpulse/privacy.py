"""Hides the personal details that buyers write into reviews."""

import re

_EMAIL_LOCAL = r"[A-Za-z0-9Ａ-Ｚａ-ｚ０-９._%+\-．]"
_EMAIL_LABEL = r"[A-Za-z0-9Ａ-Ｚａ-ｚ０-９\-]++"
_LABELS = r"单号|單號|订单|訂單|编号|編號|护照|護照|微信|电话|電話|qq|order|tracking|passport"
_YEAR = r"(?:19|20)\d\d"
_DAY = r"[0-3]?\d"
_SEPARATOR = r"[ \u3000\-－–.()（）]{1,2}"

# Each pattern starts only at the head of a run and never backtracks, so the time is linear.
_EMAIL = re.compile(
    rf"(?<!{_EMAIL_LOCAL}){_EMAIL_LOCAL}++[@＠]{_EMAIL_LABEL}(?:[.．]{_EMAIL_LABEL})++"
)
_LABELLED = re.compile(
    rf"(?<![a-z])((?:{_LABELS})(?:[ :：#.号號码碼是为為]|number|no\b|id\b|is\b){{0,8}}+)"
    r"([a-z\d][a-z\d_\-]{4,63}+)",
    re.IGNORECASE,
)
_CODE = re.compile(r"(?<![A-Za-z\d])[A-Za-z\d]{12,}+")
_NUMBER = re.compile(
    rf"(?P<date>(?:{_YEAR}[-./]{_DAY}[-./]{_DAY}|{_DAY}[-./]{_DAY}[-./]{_YEAR})(?!\d))"
    rf"|[+＋]?[(（]?\d++(?:{_SEPARATOR}\d{{2,}}+)*+(?:[Xx](?![A-Za-z\d]))?"
)
_DIGITS = re.compile(r"\d+")
_FIVE_DIGITS = re.compile(rf"\d(?:(?:{_SEPARATOR}|[a-z_\-]*+)\d){{4}}", re.IGNORECASE)
"""In one number or code. Nothing with fewer is masked, and that is most reviews."""

_PRIVATE_RUN = 7
"""Digits in a row: a local phone number has this many, a price or a capacity fewer."""
_PRIVATE_GROUPS = 9
"""Digits in groups: a range such as 1000-2000 has fewer."""


def mask(text: str) -> str:
    """Star out phone numbers, e-mail addresses and identity or order numbers.

    The length is kept, so spans into `text` still fit.
    """
    if "@" in text or "＠" in text:
        text = _EMAIL.sub(lambda found: _stars(found[0]), text)
    if not _FIVE_DIGITS.search(text):
        return text
    text = _CODE.sub(lambda found: _mask_code(found[0], _PRIVATE_GROUPS), text)
    text = _NUMBER.sub(_mask_number, text)
    return _LABELLED.sub(lambda found: found[1] + _mask_code(found[2], 5), text)


def _mask_code(code: str, digits: int) -> str:
    return _stars(code) if sum(map(str.isdecimal, code)) >= digits else code


def _mask_number(found: re.Match[str]) -> str:
    runs = [len(run) for run in _DIGITS.findall(found[0])]
    private = max(runs) >= _PRIVATE_RUN or sum(runs) >= _PRIVATE_GROUPS
    return _stars(found[0]) if private and not found["date"] else found[0]


def _stars(text: str) -> str:
    return "*" * len(text)
