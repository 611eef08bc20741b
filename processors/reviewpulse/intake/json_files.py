"""JSON Lines, and JSON arrays read one item at a time."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress

from reviewpulse.intake.envelopes import parse_json
from reviewpulse.intake.errors import BadRecord, oversized
from reviewpulse.intake.nesting import inner_reviews
from reviewpulse.intake.source import Entry, TextSource

# A string cannot hold a line break, so one left open spoils only its own line.
_STRING = r'"(?:[^"\\\n]++|\\.?)*+'
_TOKEN = re.compile(rf'\{{(?:[^"\[\]{{}}]++|{_STRING}")*+\}}|{_STRING}"?|[\[\]{{}},]')
"""An object with none inside it, a string, or a single mark."""
_CALLBACK = re.compile(r"\s*[\w$.]+\((\{.*\})\);?\s*", re.DOTALL)
"""JSONP, as the shops' own pages fetch their reviews."""
_CHUNK = 1 << 16
_WRAPPER = 128
"""An object that holds many reviews may be this many times the size limit of one."""


def json_lines(source: TextSource, text_path: str | None) -> Iterator[Entry]:
    for number, line in source.lines(_WRAPPER * source.limit):
        if not line.isspace():
            yield from _records(source, line, str(number), text_path)


def json_items(source: TextSource, text_path: str | None) -> Iterator[Entry]:
    """The items of an array, or indented objects one after another, placed as line:column."""
    line, column = 1, 1
    for before, item in _split(source):
        line, column = _moved(line, column, before)
        if item:
            yield from _records(source, item, f"{line}:{column}", text_path)
            line, column = _moved(line, column, item)


def _moved(line: int, column: int, text: str) -> tuple[int, int]:
    if "\n" not in text:
        return line, column + len(text)
    return line + text.count("\n"), len(text) - text.rfind("\n")


def _records(source: TextSource, text: str, place: str, text_path: str | None) -> list[Entry]:
    try:
        source.check(text, _WRAPPER * source.limit)
        try:
            record = parse_json(text)
        except BadRecord:
            if (record := _parse_loosely(text, source.limit)) is None:
                raise
        if (inner := inner_reviews(record, text_path)) is not None:
            return [(f"{place}:{path}", review) for path, review in inner]
        if 4 * len(text) > source.limit:
            source.check(text)
        return [(place, {text_path or "text": record} if isinstance(record, str) else record)]
    except BadRecord as error:
        return [(place, error)]


def _parse_loosely(text: str, limit: int) -> object:
    """JSONP, or a dict as Python prints it. None if it is neither."""
    if found := _CALLBACK.fullmatch(text):
        return parse_json(found[1])
    if "{'" in text and len(text) <= limit:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return parse_json(json.dumps(ast.literal_eval(text.strip())))
    return None


def _split(source: TextSource) -> Iterator[tuple[str, str]]:
    """Cut the whole text into pairs: what lies before an item, and the item, which may be empty.

    Only brackets are matched here, so an item with a mistake inside it is refused alone.
    """
    buffer, start, scanned, depth, in_array, ended = "", 0, 0, 0, False, False
    while not ended:
        if len(buffer) - start > _WRAPPER * source.limit:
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
                depth += (mark in "[{") - (buffer[scanned - 1] in "]}")
                if not depth:
                    yield _item(buffer[start:scanned])
                    start = scanned
            elif mark != "}":
                if start < token.start():
                    yield _item(buffer[start : token.start()])
                yield mark, ""
                start, in_array = scanned, in_array if mark == "," else mark == "["
    yield _item(buffer[start:])
    if in_array and not depth:
        raise BadRecord("malformed_json", "the array is never closed; the file may be cut short")


def _item(text: str) -> tuple[str, str]:
    item = text.lstrip()
    return text[: len(text) - len(item)], item
