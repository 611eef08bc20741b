"""One record in, one review out."""

import codecs
import logging
from collections.abc import Callable
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from reviewpulse.intake import values
from reviewpulse.intake.envelopes import ChangedRow, Row, parse_json, parse_key, payload_of, row_of
from reviewpulse.intake.errors import BadRecord, bad_encoding, oversized
from reviewpulse.intake.fields import ATTRIBUTE, Columns, FieldFinder, usual_rank
from reviewpulse.intake.options import InputOptions
from reviewpulse.intake.times import TimeReader
from reviewpulse.records.review import Review, Span

_NORMALIZED = b'{"schema":1,"normalized":true,'
_MAX_PLANS = 256
_MAX_PLANNED_KEY_LENGTH = 10_000
_SELDOM_REPEATED = ("text", "id", "timestamp", "updated_at", "mentions")
_UNAVAILABLE = "__debezium_unavailable_value"

_Reader = Callable[[Any], Any]

log = logging.getLogger(__name__)
_decode_review = msgspec.json.Decoder(Review).decode


class Plan(NamedTuple):
    """How to read every row that has the same keys."""

    columns: Columns
    fields: list[tuple[str, _Reader, _Reader]]
    """Each field's name, how to take it from the row, and how to read it."""
    attributes: list[tuple[str, _Reader, _Reader]]
    appended: tuple[str, ...]
    """The keys whose words are read after the text."""


def encode_review(review: Review) -> bytes:
    """A record that every decoder reads back, whatever its field mapping and encoding."""
    return _NORMALIZED + msgspec.json.encode(review)[1:]


def is_normalized(value: bytes) -> bool:
    """Whether `encode_review` wrote it, so that no field mapping or encoding applies."""
    return value.startswith(_NORMALIZED)


class ReviewDecoder:
    """Reads Kafka records, each by itself. Raises `BadRecord` for one that cannot be a review."""

    appended_fields: tuple[str, ...] = ("title", "follow_up_text")
    """A record gives one review, so a follow-up in it can only be read with the text."""

    def __init__(self, options: InputOptions) -> None:
        self.options = options
        self.fields = FieldFinder(options)
        self.times = TimeReader(options)
        self._encoding = options.encoding or "utf-8"
        self._utf8 = codecs.lookup(self._encoding).name in ("utf-8", "utf-8-sig")
        self._paths = sorted(self.fields.paths())
        self._plans: dict[tuple[str, ...], Plan] = {}
        self._unconfirmed = {field: path for field, path in self.fields.chosen.items() if path}
        self._readers: dict[str, _Reader] = {
            "text": values.read_text,
            "id": values.read_name,
            "product_id": values.read_product,
            "product_name": values.read_label,
            "timestamp": self.times.read,
            "rating": values.read_rating,
            "category": values.read_name,
            "updated_at": self.times.read,
            "follow_up": values.read_flag,
            "deleted": values.read_flag,
            "sentiment": values.read_sentiment,
            "mentions": values.read_mentions,
            "danger": values.read_danger,
        }

    def decode(self, value: bytes | None, key: bytes | None = None) -> Review:
        """Read a Kafka record. A null value withdraws the review that its key names."""
        if value is None:
            return Review(text="", id=self._id_in(key), deleted=True)
        if len(value) > self.options.max_record_bytes:
            raise oversized(self.options.max_record_bytes)
        if is_normalized(value):
            try:
                return _decode_review(value)
            except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
                raise BadRecord("malformed_json", f"malformed JSON: {error}") from None
        return self.from_record(self.parse(value), key)

    def parse(self, value: bytes) -> object:
        """The record that these bytes hold. Another wire format overrides this."""
        if value.startswith(b"\0") and self._utf8:
            raise BadRecord("malformed_json", "not JSON; if it is Avro, set schema_registry_url")
        return parse_json(self._text_of(value))

    def row_of(self, record: object) -> Row:
        return row_of(record, self._paths)

    def from_record(self, record: object, key: bytes | None = None) -> Review:
        """Read an object that is already parsed."""
        return self.from_row(row_of(record, self._paths), key)

    def from_row(self, row: Row, key: bytes | None = None) -> Review:
        plan = self._plans.get(tuple(row)) or self.plan(row)
        if type(row) is ChangedRow and row.deleted:
            return self._deletion(row, plan, key)
        found: dict[str, Any] = {}
        for field, take, read in plan.fields:
            try:
                found[field] = read(take(row))
            except BadRecord as error:
                raise BadRecord(error.cause, f"{field}: {error.message}") from None
        if found.get("deleted"):
            found.setdefault("text", "")
            found["id"] = found.get("id") or self._id_in(key)
            return Review(**found)
        if plan.appended:
            _append(found, row, plan.appended)
        if "text" not in found:
            found["text"] = self._absent_text(row, found)
        if type(row) is ChangedRow:
            if found["text"] == _UNAVAILABLE:
                raise BadRecord("missing_text", "Debezium left it out; set REPLICA IDENTITY FULL")
            if key and "id" not in found and "id" not in self.fields.chosen:
                found["id"] = self._id_in(key)
        if plan.attributes:
            found["attributes"] = {
                name: value for name, take, read in plan.attributes if (value := read(take(row)))
            }
        if self._unconfirmed:
            self._warn_of_absent_fields(plan.columns)
        return Review(**found)

    def plan(self, row: Row) -> Plan:
        keys = tuple(row)
        if plan := self._plans.get(keys):
            return plan
        columns = self._columns(keys)
        text, *more = columns.get("text") or [None]
        single = columns | {"text": (text,)} if text else columns
        plan = Plan(
            columns,
            [self._step(field, single[field]) for field in self._readers if field in single],
            [self._step(field, single[field]) for field in single if field.startswith(ATTRIBUTE)],
            (*filter(None, more), *(k for f in self.appended_fields for k in columns.get(f, ()))),
        )
        if len(self._plans) >= _MAX_PLANS:
            self._plans.clear()
        if sum(map(len, keys)) <= _MAX_PLANNED_KEY_LENGTH:
            self._plans[keys] = plan
        return plan

    def _columns(self, keys: tuple[str, ...]) -> Columns:
        return self.fields.find(keys)

    def _absent_text(self, row: Row, found: dict[str, Any]) -> str:
        raise self.fields.missing_text(row)

    def _is_guess(self, field: str, key: str) -> bool:
        """Whether only a loose name speaks for a key, so that its value refuses no record."""
        return field not in (*self.fields.chosen, "text") and usual_rank(field, key) is None

    def _step(self, field: str, keys: tuple[str, ...]) -> tuple[str, _Reader, _Reader]:
        read = self._readers.get(field, values.read_label)
        if field == ATTRIBUTE + "region" and field not in self.fields.chosen:
            read = values.read_region
        if len(keys) > 1:
            read = _joining(field, read)
        elif field not in _SELDOM_REPEATED:
            read = _remembering(read)
        if field in self._readers and self._is_guess(field, keys[0]):
            read = _forgiving(read)
        return field.removeprefix(ATTRIBUTE), itemgetter(*keys), read

    def _warn_of_absent_fields(self, columns: Columns) -> None:
        """Once, since a mistyped path looks just like a field that a record leaves out."""
        for field, path in self._unconfirmed.items():
            if field not in columns:
                log.warning("%s_field is %r, which the first record does not have", field, path)
        self._unconfirmed = {}

    def _deletion(self, row: Row, plan: Plan, key: bytes | None) -> Review:
        """The old row may have blanks for all but its key, so little of it is read."""
        steps = {field: (take, _forgiving(read)) for field, take, read in plan.fields}

        def value(field: str) -> Any:
            return steps[field][1](steps[field][0](row)) if field in steps else None

        follow_up = bool(value("follow_up"))
        return Review(
            text="",
            id=value("id") or self._id_in(key),
            deleted=True,
            follow_up=follow_up,
            timestamp=value("timestamp") if follow_up else None,
        )

    def _id_in(self, key: bytes | None) -> str:
        """The id in a message's key: text, or an object with the row's primary key."""
        parsed: object = None
        if key and key.startswith(b"\0") and self._utf8:
            parsed = self._binary_key(key)
        elif key:
            parsed = parse_key(self._text_of(key))
        if isinstance(parsed := payload_of(parsed), dict):
            row = self.row_of(parsed)
            named = self.fields.find(tuple(row)).get("id")
            keys = named or ([] if "id" in self.fields.chosen else list(row))
            parsed = _joining("id", values.read_name)([row[name] for name in keys])
        name = values.read_name(parsed)
        if name is None or not name.isprintable():
            raise BadRecord("missing_id", "a deletion needs the review's id, as text")
        return name

    def _binary_key(self, key: bytes) -> object:
        """Another wire format overrides this."""
        return None

    def _text_of(self, data: bytes) -> str:
        try:
            return data.decode(self._encoding).removeprefix("\ufeff")
        except UnicodeError:
            raise bad_encoding(self._encoding) from None


def _append(found: dict[str, Any], row: Row, keys: tuple[str, ...]) -> None:
    """Put further words after the text, so that spans into the text itself do not move."""
    text = found.get("text", "")
    spans: dict[str, Span] = {}
    for key in keys:
        more = values.spell(row[key]) if isinstance(row[key], str | bytes) else ""
        # Shops make a missing title from the start of the text.
        if not values.is_filler(more) and not text.startswith(more.strip().rstrip(".… ")):
            text = f"{text}\n{more}" if text else more
            spans[key] = len(text) - len(more), len(text)
    if spans:
        found["text"], found["appended"] = values.read_text(text), spans


def _joining(field: str, read: _Reader) -> _Reader:
    """Reads one field from several values: a date and a clock, or the parts of an id."""

    def read_time(parts: tuple[Any, ...]) -> Any:
        day, *rest = ("" if values.is_null(part) else str(part).strip() for part in parts)
        return read(day and " ".join([day.removesuffix(" 00:00:00"), *rest]))

    def read_id(parts: tuple[Any, ...]) -> Any:
        names = [values.read_name(part) for part in parts]
        # Without its last part, an id would be that of many reviews.
        if not names or names[-1] is None:
            return None
        return read(
            ":".join(
                (name or "").replace(":", "\\:") if names[1:] else name or "" for name in names
            )
        )

    def read_label(parts: tuple[Any, ...]) -> Any:
        return read(" / ".join(filter(None, map(values.read_label, parts))))

    if field in ("timestamp", "updated_at"):
        return read_time
    return read_id if field in ("id", "product_id") else read_label


@cache
def _remembering(read: _Reader) -> _Reader:
    """Products, ratings and attributes repeat, so each is read only once."""
    known = lru_cache(8192)(read)

    def read_or_recall(value: Any) -> Any:
        is_small = len(value) < 200 if type(value) is str else type(value) is int
        return known(value) if is_small else read(value)

    return read_or_recall


def _forgiving(read: _Reader) -> _Reader:
    def read_or_skip(value: object) -> Any:
        try:
            return read(value)
        except BadRecord:
            return None

    return read_or_skip
