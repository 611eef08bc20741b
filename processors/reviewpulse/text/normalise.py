"""Normalise a batch of texts, keeping each character's place in the original."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reviewpulse.arrays import Bytes, Ints, bounds_of, span_rows
from reviewpulse.jit import kernel
from reviewpulse.records.review import Span
from reviewpulse.text.characters import DROPPED, fold
from reviewpulse.text.lexicon import code_points

_TAG = (
    r"</?(?i:(?P<block>br|p|div|li|ul|ol|h[1-6]|tr|td|table|blockquote)"
    r"|a|b|i|u|s|em|strong|span|font|img|small|big|sub|sup|mark|del|input|video)"
    r"(?: [a-z-]{1,20}=[^<>\n]{0,400})? ?/?>"
    r"|\[/?(?:b|i|u|h[1-3]|url|color|size|quote|spoiler|strike|list)(?:=[^\[\]\n]{1,400})?\]"
)
_TAGS = re.compile(_TAG)
_MARKUP = re.compile(
    r"&(?:amp;)?(?P<entity>[A-Za-z]{2,8}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
    rf"|{_TAG}|\\(?P<escape>\\?n)"
)


@dataclass(frozen=True)
class Normalised:
    """Texts end to end, each followed by a newline."""

    text: str
    codes: Ints
    kinds: Bytes
    bounds: Ints
    """Text `i` and its newline are `text[bounds[i] : bounds[i + 1]]`."""
    origins: Ints
    """Each character's offset in its own original text. A span's end maps as its start does."""

    def spans(self) -> Ints:
        return span_rows(self.bounds[:-1], self.bounds[1:] - 1)

    def texts(self, spans: Ints | None = None) -> list[str]:
        """These stretches, or else each whole text."""
        starts, ends = (self.spans() if spans is None else spans).T.tolist()
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]


def normalise(texts: Sequence[str]) -> Normalised:
    """Lower case, simplified script and half-width forms, without markup or invisible marks."""
    joined = _MARKUP.sub(_unmark, "\n".join([*texts, ""]))
    bounds = bounds_of([len(text) + 1 for text in texts])
    codes, kinds, origins = _without_dropped(*fold(code_points(joined)), bounds)
    text = codes.astype(np.uint32).tobytes().decode("utf-32-le")
    return Normalised(text, codes, kinds, bounds, origins)


@kernel
def _without_dropped(codes: Ints, kinds: Bytes, bounds: Ints) -> tuple[Ints, Bytes, Ints]:
    """Closes the gaps in all three arrays, and gives each kept character's origin."""
    origins, count, start = np.empty(len(codes), np.int64), 0, 0
    for text in range(1, len(bounds)):
        for position in range(start, bounds[text]):
            codes[count], kinds[count] = codes[position], kinds[position]
            origins[count] = position - start
            count += kinds[position] != DROPPED
        start, bounds[text] = bounds[text], count
    return codes[:count], kinds[:count], origins[:count]


def has_markup(text: str) -> bool:
    """False only for a text that certainly has no HTML or BBCode tag."""
    return "<" in text or "[" in text


def without_markup(text: str, span: Span) -> Span:
    """The longest stretch of the span that holds no tag."""
    edges = [
        span[0],
        *(edge for tag in _TAGS.finditer(text, *span) for edge in tag.span()),
        span[1],
    ]
    return max(zip(edges[::2], edges[1::2], strict=True), key=lambda part: part[1] - part[0])


def _unmark(match: re.Match[str]) -> str:
    """What the markup stands for, padded with a dropped character so that no offset moves."""
    if match["entity"]:
        meaning = html.unescape(f"&{match['entity']};")
    else:
        meaning = "\n" if match["block"] or match["escape"] else ""
    return meaning.ljust(len(match[0]), "\0")
