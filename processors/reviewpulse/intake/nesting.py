"""Finds the reviews inside a larger JSON object, such as a saved page of a shop's API."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from reviewpulse.intake.envelopes import follow, row_of
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.names import SURE, UNKNOWN, concepts, name_score

_Found = tuple[str, object]
"""The path to a review, and the review."""

_DEPTH = 6
_EXAMINED = 20
_OF_THE_ANSWER = ("code", "key", "version")
"""These describe an API's answer, and no product."""


def inner_reviews(record: object, text_path: str | None) -> list[_Found] | None:
    """The reviews in a record's lists. None if the record is itself a review, or holds none.

    Each gets the values around its list under `product`, since those describe what is reviewed.
    """
    if not isinstance(record, dict) or isinstance(record.get(text_path or "text"), str):
        return None
    if not {list, dict} & set(map(type, record.values())):
        return None
    if text_path and isinstance(follow(record, text_path), str):
        return None
    if rows := _transposed(record):
        return rows
    search = _Search(text_path)
    if _is_table(record):
        found = list(search.among(record, "", {}, False, _DEPTH))
    else:
        found = list(search.within(record, "", {}, _DEPTH))
    return found if search.met_a_list else None


class _Search:
    """One walk through a record."""

    def __init__(self, text_path: str | None) -> None:
        self._text_path = text_path
        self.met_a_list = False

    def within(
        self, node: dict[str, Any], path: str, around: dict[str, Any], depth: int
    ) -> Iterator[_Found]:
        is_review, may_be_review = self._has_text(node, vaguely=False), self._has_text(node)
        about = {
            key: value
            for key, value in node.items()
            if not isinstance(value, list | dict) or concepts(key) - {UNKNOWN} == {"product"}
        }
        around = around | {key: about[key] for key in about if key not in _OF_THE_ANSWER}
        for key, value in node.items():
            is_named = concepts(key) - {UNKNOWN, "person", "product"} == {"review"}
            # A review's own lists hold its replies and pictures. An answer has its `data`.
            if not depth or (is_review and not (is_named and "review" in key.lower())):
                continue
            if may_be_review and not is_named and concepts(key):
                continue
            if isinstance(value, dict) and not _is_table(value):
                yield from self.within(value, f"{path}{key}.", around, depth - 1)
            elif isinstance(value, list | dict):
                items = dict(enumerate(value)) if isinstance(value, list) else value
                # Lists may be filed under their products' ids.
                owner = around | {"id": key} if any(map(str.isdecimal, key)) else around
                yield from self.among(items, f"{path}{key}.", owner, is_named, depth)

    def among(
        self, items: dict[Any, Any], path: str, around: dict[str, Any], is_named: bool, depth: int
    ) -> Iterator[_Found]:
        first = [item for item, _ in zip(items.values(), range(_EXAMINED), strict=False)]
        objects = [item for item in first if isinstance(item, dict)]
        has_text = any(map(self._has_text, objects))
        if has_text or (is_named and (not first or isinstance(first[0], str))):
            self.met_a_list = True
            for place, item in items.items():
                review = item if isinstance(item, dict) else {"text": item}
                yield f"{path}{place}", {"product": around, **review} if around else review
        elif objects:
            for place, item in items.items():
                if isinstance(item, dict):
                    yield from self.within(item, f"{path}{place}.", around, depth - 1)

    def _has_text(self, node: dict[str, Any], vaguely: bool = True) -> bool:
        if self._text_path:
            return isinstance(follow(node, self._text_path), str)
        try:
            row = row_of({k: v for k, v in node.items() if not _is_table(v)})
        except BadRecord:
            return False
        # Beside a rating, a vaguer name will do. Alone, `message` is the status of an answer.
        least = 2 if vaguely and any(name_score("rating", key) for key in row) else SURE - 1
        texts = (key for key, value in row.items() if isinstance(value, str))
        return any((name_score("text", key) or 0) >= least for key in texts)


def _is_table(node: object) -> bool:
    """Whether an object stands for a list, with a number for each item."""
    items = node.items() if isinstance(node, dict) else ()
    return bool(items) and all(key.isdecimal() and type(item) is dict for key, item in items)


def _transposed(record: dict[str, Any]) -> list[_Found]:
    """The rows of a table that was written column by column, or apart from its header."""
    names, rows = record.get("columns"), record.get("data")
    if type(names) is list is type(rows) and set(map(type, rows)) == {list}:
        return [
            (str(n), dict(zip(map(str, names), row, strict=False))) for n, row in enumerate(rows)
        ]
    if len(record) > 1 and set(map(type, record.values())) == {list}:
        if not any(name_score("text", key) for key in record):
            return []
        record = {name: dict(zip(map(str, count()), record[name], strict=False)) for name in record}
    columns = list(record.values())
    if not all(type(column) is dict and column.keys() == columns[0].keys() for column in columns):
        return []
    if not all(row.isdecimal() and type(cell) is not dict for row, cell in columns[0].items()):
        return []
    return [(row, {name: record[name][row] for name in record}) for row in columns[0]]
