"""Leave out what a shop added to a review's text: a seller's reply, or a second copy."""

import re

from reviewpulse.lang import RULES

_HEADING, _GREETING, _FOLLOW_UP = (
    "|".join(getattr(rules, part) for rules in RULES.values())
    for part in ("reply_heading", "reply_greeting", "follow_up_heading")
)
# Customers quote sellers too (客服回复：不能退), so a heading counts only where it opens a line,
# stands in brackets, or is followed by a greeting.
_ADDED = re.compile(
    rf"(?:(?:\n|<br ?/?>)\s*(?:{_HEADING})[^:：\n]{{0,24}}[:：\n]"
    rf"|[\[【(（](?:{_HEADING})[\]】)）]"
    rf"|(?:{_HEADING})\s?[:：]\s*(?:{_GREETING}))"
    rf".*?(?=(?:{_FOLLOW_UP})[:：\]】]|\Z)"
    r"|\(translated by google\)|\n\(original\)\n.*",
    re.IGNORECASE | re.DOTALL,
)
_SIGN = re.compile(r"回[复復覆应應]|解[释釋]|esponse|eply|ESPONSE|EPLY|Google\)")
"""A quick test that spares most reviews the slow one."""


def customer_words(text: str) -> str:
    """The text with those parts blanked by a character that `normalise` drops."""
    if not _SIGN.search(text):
        return text
    return _ADDED.sub(lambda match: "\n".ljust(len(match[0]), "\0"), text)
