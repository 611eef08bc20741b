"""Input in the Schema Registry's wire format: a zero byte, a schema id, then Avro."""

import io
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import msgspec

from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.options import InputOptions

if TYPE_CHECKING:
    from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

    from reviewpulse_stream.settings import Settings

_FRAME_LENGTH = 5
_TIMEOUT_SECONDS = 5
_SCHEMA_NOT_FOUND = 40403


class RegistryUnavailable(ReviewPulseError):
    """The Schema Registry did not answer, or refused the request.

    The record may be sound, so it is tried again and never dead-lettered.
    """


def decoder_for(settings: "Settings") -> ReviewDecoder:
    url = settings.schema_registry_url
    return AvroDecoder(settings, url.reveal()) if url else ReviewDecoder(settings)


def _registry_client(url: str) -> tuple["SchemaRegistryClient", str]:
    """The client, and the registry's address without its password, for messages."""
    from confluent_kafka.schema_registry import SchemaRegistryClient

    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ReviewPulseError("schema_registry_url must start with http:// or https://")
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
    # The task retries the whole batch, so the client need not.
    options: dict[str, object] = {"url": address, "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
    if parts.username:
        login = unquote(parts.username), unquote(parts.password or "")
        options["basic.auth.user.info"] = ":".join(login)
    # Left alone, the client would trust its own list of authorities, and not the system's.
    trusted = ssl.get_default_verify_paths()
    options["ssl.ca.location"] = trusted.cafile or trusted.capath
    return SchemaRegistryClient(options), address


class AvroDecoder(ReviewDecoder):
    """Reads framed records through the registry, and plain JSON beside them."""

    def __init__(self, options: InputOptions, registry_url: str) -> None:
        try:
            import fastavro

            self._registry, self._address = _registry_client(registry_url)
        except ImportError:
            raise ReviewPulseError(
                'schema_registry_url needs the avro extra: pip install ".[avro]" in a clone'
            ) from None
        super().__init__(options)
        self._fastavro = fastavro
        self._schemas: dict[int, Any] = {}
        """By id: a parsed schema, None for framed JSON, or the reason that it cannot be used."""

    def parse(self, value: bytes) -> object:
        if not _is_framed(value):
            return super().parse(value)
        schema_id = int.from_bytes(value[1:_FRAME_LENGTH])
        if schema_id not in self._schemas:
            self._schemas[schema_id] = self._load(schema_id)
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

    def _load(self, schema_id: int) -> Any:
        with self._asking(f"schema {schema_id}"):
            schema = self._registry.get_schema(schema_id)
        if schema.schema_type == "JSON":
            return None
        if schema.schema_type not in ("AVRO", None):
            return BadRecord("malformed_avro", f"{schema.schema_type} is not supported")
        try:
            return self._parse_schema(schema, {}, set())
        except (self._fastavro.schema.SchemaParseException, ValueError) as error:
            return BadRecord("malformed_avro", f"not a valid Avro schema: {error}")

    def _parse_schema(self, schema: "Schema", named: dict[str, Any], seen: set[str]) -> Any:
        for reference in schema.references or ():
            name = f"version {reference.version} of {reference.subject}"
            if name not in seen:
                seen.add(name)
                with self._asking(name):
                    found = self._registry.get_version(
                        reference.subject or "", reference.version or 0
                    )
                self._parse_schema(found.schema, named, seen)
        if schema.schema_str is None:
            raise RegistryUnavailable(f"{self._address} does not answer as a Schema Registry")
        return self._fastavro.parse_schema(msgspec.json.decode(schema.schema_str), named)

    @contextmanager
    def _asking(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The client passes on whatever its HTTP library raises.
            # Any other 404 means a wrong address, which is no fault of the record.
            if getattr(error, "error_code", None) == _SCHEMA_NOT_FOUND:
                raise BadRecord("malformed_avro", f"the Schema Registry has no {name}") from None
            raise RegistryUnavailable(
                f"the Schema Registry at {self._address} gave no schema: {str(error)[:200]}"
            ) from None


def _is_framed(data: bytes) -> bool:
    return data.startswith(b"\0") and len(data) >= _FRAME_LENGTH
