"""Fold each character to one plain form, and say what kind it is."""

import unicodedata
from functools import cache

import numpy as np
import opencc

from reviewpulse.arrays import Bytes, Ints

# Plain integers, because numba reads them as constants. Kinds up to SYMBOL are content.
HAN, LATIN, DIGIT, FOREIGN, SYMBOL, MARK, PAUSE, STOP, SPACE, NEWLINE, DROPPED = range(1, 12)

_QUOTES = dict(zip("‘’`´“”", "''''\"\"", strict=True))
_SKIN_TONES = "🏻🏼🏽🏾🏿"

# Filled as characters turn up. Kind 0 means not seen yet.
_folded = np.zeros(0x110000, np.uint32)
_kinds = np.zeros(0x110000, np.uint8)


def fold(codes: Ints) -> tuple[Ints, Bytes]:
    """The folded code point and the kind of each code point."""
    kinds = _kinds[codes]
    if np.count_nonzero(kinds) < len(kinds):
        for code in set(codes[kinds == 0].tolist()):
            character = _fold(chr(code))
            _folded[code] = ord(character)
            _kinds[code] = _kind(character)
        kinds = _kinds[codes]
    return _folded[codes].astype(np.int64), kinds


@cache
def _to_simplified() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def _fold(character: str) -> str:
    plain = unicodedata.normalize("NFKC", _QUOTES.get(character, character)).lower()
    if len(plain) != 1:
        return character
    kind = _kind(plain)
    if kind == HAN:
        return str(_to_simplified().convert(plain))[0]
    if kind == LATIN:
        return unicodedata.normalize("NFD", plain)[0]
    return {SPACE: " ", NEWLINE: "\n"}.get(kind, plain)


def _kind(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "L":
        name = unicodedata.name(character, "")
        return HAN if name.startswith("CJK") else LATIN if name.startswith("LATIN") else FOREIGN
    if category[0] == "N":
        return DIGIT
    if character.isspace():
        return SPACE if category == "Zs" or character == "\t" else NEWLINE
    if category in ("Cc", "Cf", "Cs", "Mn", "Mc", "Me") or character in _SKIN_TONES:
        return DROPPED
    if character in "。.!?":
        return STOP
    if character in ",;…~":
        return PAUSE
    # Unassigned code points are mostly emoji that are newer than this Python.
    return SYMBOL if category in ("So", "Cn") else MARK
