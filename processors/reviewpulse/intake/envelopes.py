"""Takes a record out of what Debezium, Kafka Connect and other tools wrap it in."""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from reviewpulse.intake.errors import BadRecord, excerpt

MAX_DEPTH = 64

Row = dict[str, Any]
"""A record with no object inside it. Nested keys are joined with dots: `review.body`."""

_ABSENT: Any = object()
_FLAT_DEPTH = 5
_MARKS = frozenset(("payload", "op", "__op", "database"))
"""An envelope has one of these keys."""
_HALF_EMOJI = re.compile("[\ud800-\udfff]")
_STRUCT = re.compile(r"Struct\{(.*)\}")
_decode_json = msgspec.json.Decoder().decode


def parse_json(text: str) -> object:
    """Also reads what Python and JavaScript write beyond the standard: NaN, and half an emoji."""
    try:
        try:
            record = _decode_json(text)
        except msgspec.MsgspecError:
            standard = json.dumps(json.loads(text, strict=False), ensure_ascii=False)
            record = json.loads(_HALF_EMOJI.sub("\ufffd", standard))
    except ValueError as error:
        reason = (
            f"{error.msg} at character {error.pos + 1}"
            if isinstance(error, json.JSONDecodeError)
            else error
        )
        raise BadRecord("malformed_json", f"malformed JSON: {reason}") from None
    except RecursionError:
        raise _too_deep() from None
    if text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(record)
    if isinstance(record, str) and record.startswith('{"'):  # It was encoded twice.
        return parse_json(record)
    return record


def _check_depth(record: object) -> None:
    level: list[Any] = [record]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    if any(isinstance(node, dict | list) for node in level):
        raise _too_deep()


def _too_deep() -> BadRecord:
    return BadRecord("too_deep", f"the record is nested more than {MAX_DEPTH} levels deep")


class ChangedRow(dict[str, Any]):
    """A row from a database's log of changes. The message's key is the row's primary key."""

    deleted = False


def row_of(record: object, paths: Iterable[str] = ()) -> Row:
    """The record as one flat row, with whatever these dotted paths lead to as further keys."""
    if not isinstance(record, dict):
        raise BadRecord(
            "not_an_object", f'expected an object like {{"text": "…"}}, not {excerpt(record)}'
        )
    row = record if _MARKS.isdisjoint(record) else _unwrap(record)
    if dict in map(type, row.values()):
        nested, row = row, type(row)()
        _flatten(nested, "", row, _FLAT_DEPTH)
        if isinstance(row, ChangedRow) and isinstance(nested, ChangedRow):
            row.deleted = nested.deleted
    for path in paths:
        if path not in row and (type(row) is ChangedRow or "." in path):
            inner = path.removeprefix("payload.").removeprefix("after.")
            for value in (follow(record, path), follow(row, inner)):
                if value is not _ABSENT:
                    row[path] = value
                    break
    return row


def follow(value: Any, path: str) -> Any:
    """Walk down objects and lists, whose keys may hold dots themselves."""
    steps = path.split(".")
    while steps:
        if isinstance(value, list) and steps[0].isdecimal() and int(steps[0]) < len(value):
            value = value[int(steps.pop(0))]
            continue
        sizes = range(1, len(steps) + 1) if isinstance(value, dict) else ()
        if not (size := next((n for n in sizes if ".".join(steps[:n]) in value), 0)):
            return _ABSENT
        value, steps = value[".".join(steps[:size])], steps[size:]
    return _bare(value)


def parse_key(text: str) -> object:
    """A message's key as Kafka Connect's converters write it, or else the text itself."""
    text = text.strip()
    if found := _STRUCT.fullmatch(text):
        return dict(part.partition("=")[::2] for part in found[1].split(","))
    try:
        return parse_json(text) if text.startswith(('{"', "{ ", '"')) else text
    except BadRecord:
        return text


def payload_of(record: object) -> object:
    """What Kafka Connect wrapped together with its schema."""
    if isinstance(record, dict) and "payload" in record and record.keys() <= {"schema", "payload"}:
        record = record["payload"]
        return parse_key(record) if isinstance(record, str) else record
    return record


def _unwrap(outer: Row) -> Row:
    record = payload_of(outer)
    if not isinstance(record, dict):
        record = {"op": "d", "before": {}} if record is None else {"text": record}
    if "op" in record and ("after" in record or "before" in record):  # Debezium.
        deleted = record["op"] == "d"
        row = record.get("before") or {} if deleted else record.get("after")
    elif "__op" in record:  # Debezium, with its envelope already taken off.
        row, deleted = record, record["__op"] == "d"
    elif record.keys() >= {"database", "table", "type", "data"}:  # Maxwell and Canal.
        row, deleted = record["data"], str(record["type"]).lower() == "delete"
        row = row[0] if isinstance(row, list) and len(row) == 1 else row
    else:
        return record
    row = parse_json(row) if isinstance(row, str) else row  # From MongoDB.
    if not isinstance(row, dict):
        raise BadRecord("not_an_object", "the change event does not hold exactly one row")
    change = ChangedRow(row)
    change.deleted = deleted
    return change


def _flatten(record: Row, start: str, row: Row, depth: int) -> None:
    for key, value in record.items():
        if isinstance(value := _bare(value), dict) and depth:
            _flatten(value, f"{start}{key}.", row, depth - 1)
        else:
            row[f"{start}{key}"] = value


def _bare(value: Any) -> Any:
    """Without MongoDB's marks of type: {"$oid": "66aa…"}."""
    while isinstance(value, dict) and len(value) == 1 and str(next(iter(value))).startswith("$"):
        (value,) = value.values()
    return value
