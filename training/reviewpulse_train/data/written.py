"""Read the model-labelled reviews in `written/`.

A line is the review's sentiment (+, - or 0), a tab, and its text. `[aspect|1]` is an aspect and
`{opinion|1-}` is a negative opinion about it. An opinion without a digit has an implied aspect.
"""

import re
import zlib
from pathlib import Path

from msgspec.structs import replace

from reviewpulse.records.review import LabelledMention, Polarity, Review, Span

_MARK = re.compile(r"\[([^|\]]+)\|(\d+)\]|\{([^|}]+)\|(\d*)([-+0])\}")
_POLARITIES: dict[str, Polarity] = {"+": "positive", "-": "negative", "0": "neutral"}


def read_written(language: str, split: str) -> list[Review]:
    """One line in ten is `dev`, by its hash. The rest are `train`."""
    lines = (Path(__file__).parent / "written" / f"{language}.txt").read_text("utf-8").splitlines()
    return [parse_line(line) for line in lines if is_dev(line) == (split == "dev")]


def is_dev(text: str) -> bool:
    return zlib.crc32(text.encode()) % 10 == 0


def parse_line(line: str) -> Review:
    label, marked = line.split("\t")
    return replace(parse_marked(marked), sentiment=_POLARITIES[label])


def parse_marked(marked: str) -> Review:
    aspects: dict[str, list[Span | None]] = {"": [None]}
    opinions: list[tuple[Span, str, Polarity]] = []
    text, position = "", 0
    for mark in _MARK.finditer(marked):
        text += marked[position : mark.start()]
        words, position = mark[1] or mark[3], mark.end()
        span = (len(text), len(text) + len(words))
        text += words
        if mark[1]:
            aspects.setdefault(mark[2], []).append(span)
        else:
            opinions.append((span, mark[4], _POLARITIES[mark[5]]))
    mentions = [
        LabelledMention(aspect_span=aspect, opinion_span=span, polarity=polarity)
        for span, link, polarity in opinions
        for aspect in aspects[link]
    ]
    return Review(text=text + marked[position:], mentions=mentions)
