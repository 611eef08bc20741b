"""Input in the Schema Registry's wire format: a zero byte, a schema id, then Avro."""

import base64
import io
from http.client import HTTPException
from typing import TYPE_CHECKING, Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen

import msgspec

from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.options import InputOptions

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings

_FRAME_LENGTH = 5
_TIMEOUT_SECONDS = 5
_SCHEMA_NOT_FOUND = b"40403"


class RegistryUnavailable(ReviewPulseError):
    """The Schema Registry did not answer, or refused the request.

    The record may be sound, so it is tried again and never dead-lettered.
    """


class _Reference(msgspec.Struct):
    subject: str
    version: int


class _Registered(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str = "AVRO"
    references: list[_Reference] = []


def decoder_for(settings: "Settings") -> ReviewDecoder:
    url = settings.schema_registry_url
    return AvroDecoder(settings, url.reveal()) if url else ReviewDecoder(settings)


class Registry:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ReviewPulseError("schema_registry_url must start with http:// or https://")
        # Messages show this address, so it holds no password.
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
        login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        self._login = base64.b64encode(login.encode()).decode() if parts.username else None

    def fetch(self, path: str) -> _Registered:
        request = Request(self.address + path)
        if self._login:
            request.add_unredirected_header("Authorization", f"Basic {self._login}")
        try:
            with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return msgspec.json.decode(response.read(), type=_Registered)
        except (OSError, HTTPException, msgspec.MsgspecError) as error:
            # Any other 404 means a wrong address, which is no fault of the record.
            if isinstance(error, HTTPError) and _SCHEMA_NOT_FOUND in error.read(1_000):
                raise BadRecord("malformed_avro", f"the Schema Registry has no {path}") from None
            reason = getattr(error, "reason", error)
            raise RegistryUnavailable(
                f"the Schema Registry at {self.address} gave no schema: {reason}"
            ) from None


class AvroDecoder(ReviewDecoder):
    """Reads framed records through the registry, and plain JSON beside them."""

    def __init__(self, options: InputOptions, registry_url: str) -> None:
        try:
            import fastavro
        except ImportError:
            raise ReviewPulseError(
                'schema_registry_url needs the avro extra: pip install ".[avro]" in a clone'
            ) from None
        super().__init__(options)
        self._fastavro = fastavro
        self._registry = Registry(registry_url)
        self._schemas: dict[int, Any] = {}
        """By id: a parsed schema, None for framed JSON, or the reason that it cannot be used."""

    def parse(self, value: bytes) -> object:
        if not _is_framed(value):
            return super().parse(value)
        schema_id = int.from_bytes(value[1:_FRAME_LENGTH])
        if schema_id not in self._schemas:
            self._schemas[schema_id] = self._load(self._registry.fetch(f"/schemas/ids/{schema_id}"))
        schema = self._schemas[schema_id]
        if schema is None:
            return super().parse(value[_FRAME_LENGTH:])
        if isinstance(schema, BadRecord):
            raise BadRecord(schema.cause, f"schema {schema_id}: {schema.message}")
        body = io.BytesIO(value[_FRAME_LENGTH:])
        try:
            record = self._fastavro.schemaless_reader(body, schema, None)
        except (EOFError, ValueError, LookupError, ArithmeticError, RecursionError):
            raise BadRecord("malformed_avro", f"does not fit Avro schema {schema_id}") from None
        if body.read(1):
            raise BadRecord("malformed_avro", f"is longer than Avro schema {schema_id} allows")
        return record

    def _binary_key(self, key: bytes) -> object:
        return self.parse(key) if _is_framed(key) else None

    def _load(self, registered: _Registered) -> Any:
        if registered.schema_type == "JSON":
            return None
        if registered.schema_type != "AVRO":
            return BadRecord("malformed_avro", f"{registered.schema_type} is not supported")
        try:
            return self._parse_schema(registered, {}, set())
        except (self._fastavro.schema.SchemaParseException, ValueError) as error:
            return BadRecord("malformed_avro", f"not a valid Avro schema: {error}")

    def _parse_schema(self, registered: _Registered, named: dict[str, Any], seen: set[str]) -> Any:
        for reference in registered.references:
            path = f"/subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
            if path not in seen:
                seen.add(path)
                self._parse_schema(self._registry.fetch(path), named, seen)
        return self._fastavro.parse_schema(msgspec.json.decode(registered.schema), named)


def _is_framed(data: bytes) -> bool:
    return data.startswith(b"\0") and len(data) >= _FRAME_LENGTH
