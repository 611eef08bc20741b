"""Input whose schema is in a Schema Registry. Its id comes before the Avro, or in a header."""

import io
import ssl
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

import msgspec

from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.options import InputOptions
from reviewpulse_stream.kafka.dead_letters import SCHEMA_HEADERS, schema_headers

if TYPE_CHECKING:
    from aiokafka import ConsumerRecord
    from confluent_kafka.schema_registry import Schema

    from reviewpulse_stream.settings import Settings

_FRAME_LENGTH = 5
_TIMEOUT_SECONDS = 5
_SCHEMA_NOT_FOUND = 40403
_FIRST_ALIAS = 1 << 31
"""A registry's own ids are below this."""


class RegistryUnavailable(ReviewPulseError):
    """The Schema Registry did not answer, or refused the request.

    The record may be sound, so it is tried again and never dead-lettered.
    """


def decoder_for(settings: "Settings") -> ReviewDecoder:
    url = settings.schema_registry_url
    return AvroDecoder(settings, url.reveal()) if url else ReviewDecoder(settings)


def key_and_value(
    decoder: ReviewDecoder, record: "ConsumerRecord"
) -> tuple[bytes | None, bytes | None]:
    """A record's key and value, as the decoder takes them."""
    parts = {"key": record.key, "value": record.value}
    if record.headers and isinstance(decoder, AvroDecoder):
        for name, stated in dict(schema_headers(record)).items():
            part, kind = SCHEMA_HEADERS[name]
            if (data := getattr(record, part)) is not None:
                parts[part] = decoder.prefix_for(kind, stated) + data
    return parts["key"], parts["value"]


class _Address(NamedTuple):
    """Where a registry is. Messages may show the URL, which holds no password."""

    url: str
    login: tuple[str, str] | None

    @classmethod
    def parse(cls, url: str) -> "_Address":
        # People paste passwords as they are, and a URL parser would end the host at a / in one.
        scheme, _, rest = url.partition("://")
        login, _, place = rest.rpartition("@")
        if scheme.lower() not in ("http", "https") or not place:
            raise ReviewPulseError("schema_registry_url must start with http:// or https://")
        user, _, password = login.partition(":")
        pair = (unquote(user), unquote(password)) if login else None
        return cls(f"{scheme.lower()}://{place}".rstrip("/"), pair)


class AvroDecoder(ReviewDecoder):
    """Reads framed records through the registry, and plain JSON beside them."""

    def __init__(self, options: InputOptions, registry_url: str) -> None:
        self._address, self._login = _Address.parse(registry_url)
        # The task retries the whole batch, so the client need not.
        client: dict[str, object] = {
            "url": self._address,
            "timeout": _TIMEOUT_SECONDS,
            "max.retries": 0,
        }
        if self._login:
            client["basic.auth.user.info"] = ":".join(self._login)
        # Left alone, the client would trust its own list of authorities, and not the system's.
        trusted = ssl.get_default_verify_paths()
        client["ssl.ca.location"] = trusted.cafile or trusted.capath
        try:
            import fastavro
            from confluent_kafka.schema_registry import SchemaRegistryClient

            self._registry = SchemaRegistryClient(client)
        except ImportError:
            raise ReviewPulseError(
                'schema_registry_url needs the avro extra: pip install ".[avro]" in a clone'
            ) from None
        super().__init__(options)
        self._fastavro = fastavro
        self._schemas: dict[int, Any] = {}
        """By id: a parsed schema, None for framed JSON, or the reason that it cannot be used."""
        self._prefixes: dict[tuple[str, bytes], bytes] = {}

    def prefix_for(self, kind: str, stated: bytes) -> bytes:
        """The prefix that stands for the schema that a header names."""
        if kind == "confluent" and len(stated) == _FRAME_LENGTH and _is_framed(stated):
            return stated
        if kind == "contentId" and int.from_bytes(stated) < _FIRST_ALIAS:
            return b"\0" + int.from_bytes(stated).to_bytes(4)
        if (kind, stated) not in self._prefixes:
            if kind == "globalId":
                schema = self._by_global_id(int.from_bytes(stated))
            elif kind == "confluent" and len(stated) == 17:
                guid = str(uuid.UUID(bytes=stated[1:]))
                with self._asking(f"schema {guid}"):
                    schema = self._registry.get_schema_by_guid(guid)
            else:
                raise BadRecord("malformed_avro", "its header holds no schema id")
            alias = _FIRST_ALIAS + len(self._prefixes)
            self._schemas[alias] = self._parsed(schema)
            self._prefixes[kind, stated] = b"\0" + alias.to_bytes(4)
        return self._prefixes[kind, stated]

    def parse(self, value: bytes) -> object:
        if not _is_framed(value):
            return super().parse(value)
        schema_id = int.from_bytes(value[1:_FRAME_LENGTH])
        if schema_id not in self._schemas:
            with self._asking(f"schema {schema_id}"):
                found = self._registry.get_schema(schema_id)
            self._schemas[schema_id] = self._parsed(found)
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

    def _by_global_id(self, number: int) -> "Schema":
        """Apicurio's own serializers write this id, which only its own interface knows."""
        import httpx2
        from confluent_kafka.schema_registry import Schema

        url = f"{self._address.partition('/apis/')[0]}/apis/registry/v2/ids/globalIds/{number}"
        with self._asking(f"schema {number}"):
            response = httpx2.get(
                f"{url}?dereference=true",
                auth=self._login,
                timeout=_TIMEOUT_SECONDS,
                verify=ssl.create_default_context(),
            )
            is_unknown = response.status_code == 404 and "NotFoundException" in response.text
            document = None if is_unknown else response.raise_for_status().json()
        if is_unknown:
            raise BadRecord("malformed_avro", f"the Schema Registry has no schema {number}")
        is_json = isinstance(document, dict) and document.get("type") == "object"
        return Schema(response.text, "JSON" if is_json else "AVRO")

    def _parsed(self, schema: "Schema") -> Any:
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
