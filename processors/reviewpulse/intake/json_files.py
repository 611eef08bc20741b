"""JSON Lines, and JSON arrays read one item at a time."""

import re
from collections.abc import Iterator

from reviewpulse.intake.decoder import parse_json
from reviewpulse.intake.errors import BadRecord, oversized
from reviewpulse.intake.source import Entry, TextSource

# A string cannot hold a line break, so one left open spoils only its own line.
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.?)*+"?|[\[\]{},]')
_CHUNK = 1 << 16
_SKIPPABLE = 16
"""An item of up to this many times the size limit is passed over. A larger one ends the file."""


def json_lines(source: TextSource) -> Iterator[Entry]:
    for number, line in source.lines():
        if not line.isspace():
            yield str(number), _parse(source, line)


def json_items(source: TextSource) -> Iterator[Entry]:
    """The items of an array, or indented objects one after another, placed as line:column."""
    line, column = 1, 1
    for text, is_item in _split(source):
        if is_item:
            yield f"{line}:{column}", _parse(source, text)
        breaks = text.count("\n")
        line += breaks
        column = len(text) - text.rfind("\n") if breaks else column + len(text)


def _parse(source: TextSource, text: str) -> object:
    try:
        return parse_json(source.check(text))
    except BadRecord as error:
        return error


def _split(source: TextSource) -> Iterator[tuple[str, bool]]:
    """Cut the whole text into items and what lies between them.

    Only brackets are matched here, so an item with a mistake inside it is refused alone.
    """
    buffer, start, scanned, depth, in_array, ended = "", 0, 0, 0, False, False
    while not ended:
        if len(buffer) - start > _SKIPPABLE * source.limit:
            message = f"{oversized(source.limit)}; the rest of the file was not read"
            raise BadRecord("oversized", message)
        more = source.read(max(_CHUNK, len(buffer) - start))
        buffer, scanned, start, ended = buffer[start:] + more, scanned - start, 0, not more
        for token in _TOKEN.finditer(buffer, scanned):
            if token.end() == len(buffer) and not ended:
                break  # It may go on in the next chunk.
            mark, scanned = buffer[token.start()], token.end()
            if mark == '"':
                continue
            if depth or mark == "{" or (mark == "[" and in_array):
                depth += (mark in "[{") - (mark in "]}")
                if not depth:
                    yield from _item(buffer[start:scanned])
                    start = scanned
            elif mark != "}":
                yield from _item(buffer[start : token.start()])
                yield mark, False
                start, in_array = scanned, in_array if mark == "," else mark == "["
    yield from _item(buffer[start:])
    if in_array and not depth:
        raise BadRecord("malformed_json", "the array is never closed; the file may be cut short")


def _item(text: str) -> Iterator[tuple[str, bool]]:
    item = text.lstrip()
    yield text[: len(text) - len(item)], False
    if item:
        yield item, True
