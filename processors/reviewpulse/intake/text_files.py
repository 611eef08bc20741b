"""Plain text: one review a line, or a block of `name: value` lines for each."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.fields import FieldFinder
from reviewpulse.intake.source import Entry, TextSource

_NAMED = re.compile(r"\s*([^\W\d][\w/ .]{0,39}?) ?[:：](?!//)\s?(.*)", re.DOTALL)
_RULE = re.compile(r"\s*[-=*_]{3,}\s*")


def text_records(source: TextSource, fields: FieldFinder, text_path: str | None) -> Iterator[Entry]:
    lines = (
        (number, line.rstrip("\r\n"))
        for number, line in source.lines(source.limit)
        if not line.isspace()
    )
    names = _block_names(source.head, fields)
    for number, group in _blocks(lines, names, source.limit) if names else lines:
        try:
            text = source.check(group)
            yield str(number), _fields_of(text, names) if names else {text_path or "text": text}
        except BadRecord as error:
            yield str(number), error


def _block_names(head: str, fields: FieldFinder) -> set[str]:
    """The names that start lines, if many lines have one and they are those of a review."""
    lines = [line for line in head.splitlines() if line.strip()]
    counts = Counter(found[1] for line in lines if (found := _NAMED.match(line)))
    columns = fields.find(list(counts))
    if "text" not in columns:
        return set()
    # A review may itself hold such lines, as in 外观：很好, but these come less regularly.
    names = {name for name, count in counts.items() if count > 0.8 * counts[columns["text"][0]]}
    is_regular = len(columns) > 1 and sum(counts[name] for name in names) > len(lines) / 4
    return names.union(*columns.values()) if is_regular else set()


def _blocks(
    lines: Iterable[tuple[int, str]], names: set[str], limit: int
) -> Iterator[tuple[int, str]]:
    """A block ends where one of its names comes again."""
    start, block, seen = 0, "", set[str]()
    for number, line in lines:
        if (found := _NAMED.match(line)) and found[1] in names:
            if found[1] in seen:
                yield start, block
                block, seen = "", set()
            start = start if seen else number
            seen.add(found[1])
        if seen and len(block) <= limit and not _RULE.fullmatch(line):
            block += f"\n{line}" if block else line
    yield start, block


def _fields_of(block: str, names: set[str]) -> dict[str, str]:
    record: dict[str, str] = {}
    for line in block.split("\n"):
        if (found := _NAMED.match(line)) and found[1] in names:
            name, record[found[1]] = found.groups()
        else:
            record[name] += f"\n{line}"
    return record
