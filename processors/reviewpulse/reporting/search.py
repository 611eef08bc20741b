"""Finds words in reviews, whatever their case, width, accents or script."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from reviewpulse.arrays import Ints
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import Span
from reviewpulse.text.normalise import Normalised, normalise

MAX_SEARCH_LENGTH = 200
_LATIN_END = 0x1F00
_GROUP = 128


@cache
def _unaccented() -> Ints:
    """For each code point below the end of the Latin blocks, its letter without accents."""
    bases = [unicodedata.normalize("NFD", chr(code))[0] for code in range(_LATIN_END)]
    return np.array([ord(base) if base.isascii() else code for code, base in enumerate(bases)])


def folded(texts: Sequence[str]) -> Normalised:
    source = normalise(texts)
    accented = np.flatnonzero((source.codes > 0x7F) & (source.codes < _LATIN_END))
    if not len(accented):
        return source
    codes, origins = source.codes.copy(), source.origins
    codes[accented] = _unaccented()[codes[accented]]
    kept = np.flatnonzero((codes < 0x300) | (codes > 0x36F))  # Accents that stand apart.
    text = codes[kept].astype(np.uint32).tobytes().decode("utf-32-le")
    bounds = np.searchsorted(kept, source.bounds)
    return replace(source, text=text, bounds=bounds, origins=origins[kept])


def folded_texts(texts: Sequence[str]) -> list[str]:
    """In groups that fit the processor's cache, and of which most have no accent."""
    groups = (texts[start : start + _GROUP] for start in range(0, len(texts), _GROUP))
    return [text for group in groups for text in folded(group).texts()]


def terms(search: str) -> list[tuple[str, str]]:
    """Each word or "quoted phrase" of a search, folded, and a pattern that matches it whole."""
    if len(search) > MAX_SEARCH_LENGTH:
        raise ReviewPulseError(f"a search has at most {MAX_SEARCH_LENGTH} characters")
    found = re.findall(r'"([^"]+)"|(\S+)', folded([search]).texts()[0])
    plain = [phrase or word for phrase, word in found]
    return [(term, _edge(term[0]) + _escaped(term) + _edge(term[-1])) for term in plain]


def highlights(text: str, search: str) -> list[Span]:
    """Where the words of a search stand in a text."""
    source = folded([text])
    spans = {
        (int(source.origins[found.start()]), int(source.origins[found.end() - 1]) + 1)
        for _, pattern in terms(search)
        for found in re.finditer(pattern, source.text, re.ASCII)
    }
    return sorted(spans)


def _edge(character: str) -> str:
    return r"\b" if character.isascii() and character.isalnum() else ""


def _escaped(term: str) -> str:
    """In a form that Python's and DuckDB's regular expressions both read."""
    return "".join(f"\\x{ord(c):02x}" if c.isascii() and not c.isalnum() else c for c in term)
