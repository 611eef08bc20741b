"""One record in, one review out."""

import codecs
import logging
from collections.abc import Callable
from typing import Any

import msgspec

from reviewpulse.intake import values
from reviewpulse.intake.errors import BadRecord, bad_encoding, excerpt, oversized
from reviewpulse.intake.fields import ABSENT, FieldFinder, follow
from reviewpulse.intake.options import InputOptions
from reviewpulse.intake.times import TimeReader
from reviewpulse.records.review import Review

MAX_DEPTH = 64

_NORMALIZED = b'{"schema":1,"normalized":true,'
_MAX_PLANS = 256
_MAX_PLANNED_KEY_LENGTH = 10_000

_Plan = list[tuple[str, str, tuple[str, ...], Callable[[Any], Any]]]
"""For each field of a review: its name, the key, the steps below it, and how to read it."""

log = logging.getLogger(__name__)
_decode_json = msgspec.json.Decoder().decode
_decode_review = msgspec.json.Decoder(Review).decode


def encode_review(review: Review) -> bytes:
    """A record that every decoder reads back, whatever its field mapping and encoding."""
    return _NORMALIZED + msgspec.json.encode(review)[1:]


def is_normalized(value: bytes) -> bool:
    """Whether `encode_review` wrote it, so that no field mapping or encoding applies."""
    return value.startswith(_NORMALIZED)


class ReviewDecoder:
    """Every method raises `BadRecord` for a record that cannot be a review."""

    def __init__(self, options: InputOptions) -> None:
        self.options = options
        self.fields = FieldFinder(options)
        self._utf8 = codecs.lookup(options.encoding).name in ("utf-8", "utf-8-sig")
        self._plans: dict[tuple[str, ...], _Plan] = {}
        self._unconfirmed = {field: path for field, path in self.fields.chosen.items() if path}
        read_time = TimeReader(options).read
        self._readers: dict[str, Callable[[Any], Any]] = {
            "text": values.read_text,
            "id": values.read_name,
            "product_id": values.read_name,
            "product_name": values.read_label,
            "timestamp": read_time,
            "rating": values.read_rating,
            "category": values.read_name,
            "updated_at": read_time,
            "follow_up": values.read_flag,
            "deleted": values.read_flag,
            "sentiment": values.read_sentiment,
            "mentions": values.read_mentions,
        }

    def decode(self, value: bytes | None, key: bytes | None = None) -> Review:
        """Read a Kafka record. A null value withdraws the review that its key names."""
        if value is None:
            return Review(text="", id=self._deleted_id(key), deleted=True)
        if len(value) > self.options.max_record_bytes:
            raise oversized(self.options.max_record_bytes)
        if is_normalized(value):
            try:
                return _decode_review(value)
            except (msgspec.MsgspecError, UnicodeError) as error:
                raise BadRecord("malformed_json", f"malformed JSON: {error}") from None
        return self.from_record(self.parse(value), key)

    def parse(self, value: bytes) -> object:
        """The record that these bytes hold. Another wire format overrides this."""
        if value.startswith(b"\0") and self._utf8:
            raise BadRecord("malformed_json", "not JSON; if it is Avro, set schema_registry_url")
        try:
            return parse_json(value.decode(self.options.encoding).removeprefix("\ufeff"))
        except UnicodeError:
            raise bad_encoding(self.options.encoding) from None

    def from_record(self, record: object, key: bytes | None = None) -> Review:
        """Read an object that is already parsed, or a table's row by column name."""
        if not isinstance(record, dict):
            raise BadRecord(
                "not_an_object", f'expected an object like {{"text": "…"}}, not {excerpt(record)}'
            )
        keys = tuple(record)
        found: dict[str, Any] = {}
        for field, name, steps, read in self._plans.get(keys) or self._plan(keys):
            value = follow(record[name], steps) if steps else record[name]
            if value is ABSENT:
                continue
            try:
                found[field] = read(value)
            except BadRecord as error:
                raise BadRecord(error.cause, f"{field}: {error.message}") from None
        if found.get("deleted"):
            found.setdefault("text", "")
            found["id"] = found.get("id") or self._deleted_id(key)
        elif "text" not in found:
            raise self.fields.missing_text(keys)
        elif self._unconfirmed:
            self._warn_of_absent_fields(found)
        attributes = {
            field.partition(".")[2]: value
            for field in [field for field in found if "." in field]
            if (value := found.pop(field))
        }
        return Review(**found, attributes=attributes)

    def _warn_of_absent_fields(self, found: dict[str, Any]) -> None:
        """Once, since a mistyped path looks just like a field that a record leaves out."""
        for field, path in self._unconfirmed.items():
            if field not in found:
                log.warning("%s_field is %r, which the first record does not have", field, path)
        self._unconfirmed = {}

    def _plan(self, keys: tuple[str, ...]) -> _Plan:
        routes = self.fields.routes(keys)
        plan = [
            (field, *route, self._readers.get(field, values.read_label))
            for field, route in routes.items()
        ]
        if len(self._plans) >= _MAX_PLANS:
            self._plans.clear()
        if sum(map(len, keys)) <= _MAX_PLANNED_KEY_LENGTH:
            self._plans[keys] = plan
        return plan

    def _deleted_id(self, key: bytes | None) -> str:
        try:
            name = values.read_name(key.decode(self.options.encoding)) if key else None
        except UnicodeError:
            raise bad_encoding(self.options.encoding) from None
        if name is None or not name.isprintable():
            raise BadRecord("missing_id", "a deletion needs the review's id, as text")
        return name


def parse_json(text: str) -> object:
    try:
        record = _decode_json(text)
    except msgspec.MsgspecError as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        raise BadRecord("malformed_json", f"malformed JSON: {reason}") from None
    except RecursionError:
        raise _too_deep() from None
    if text.count("{") + text.count("[") > MAX_DEPTH:
        _check_depth(record)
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
