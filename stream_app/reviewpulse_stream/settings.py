"""Every setting, and the three places that they come from."""

import difflib
import os
import re
import socket
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

import reviewpulse
from reviewpulse.effort import DEFAULT_EFFORT, Effort
from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.options import InputOptions
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION

PREFIX = "REVIEWPULSE_"
CONFIG_VARIABLE = PREFIX + "CONFIG"

# Kubernetes sets such variables in every pod when a Service's name starts with reviewpulse.
_SERVICE_LINK = re.compile(r"[^=]*(_SERVICE_(HOST|PORT)|_PORT_\d+_|_PORT=(tcp|udp)://)")

TopicName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
Language = Literal["en", "zh"]


class Secret:
    """A value that stays out of logs and tracebacks."""

    def __init__(self, value: str) -> None:
        self._value = value

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "<hidden>"


class Receiver(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """An entry of `notify`: an Apprise URL, and what is sent to it."""

    url: Secret
    name: Annotated[str, Meta(pattern=r"^[\w .-]{1,40}$")] | None = None
    """For logs and metrics."""
    severity: Literal["warning", "critical"] = "warning"
    """The least that it is sent."""
    categories: tuple[str, ...] = ()
    language: Language | None = None
    per_hour: Annotated[int, Meta(ge=1, le=3600)] = 30
    digest: bool = False


class Settings(InputOptions, kw_only=True):
    """All the settings of a worker or a command. docs/settings.md describes each one."""

    model: Path | None = None
    taxonomy: Path | None = None
    effort: Effort = DEFAULT_EFFORT
    store: str | None = None
    window_minutes: Annotated[int, Meta(ge=1, le=366 * 24 * 60)] = 60
    retention_days: Annotated[int, Meta(ge=1, le=36_500)] = 90
    history_days: Annotated[int, Meta(ge=1, le=36_500)] = 730
    false_alerts_per_million: Annotated[float, Meta(ge=1e-6, le=1000)] = FALSE_ALERTS_PER_MILLION
    watch_products: Annotated[tuple[str, ...], Meta(max_length=100)] = ()

    broker: str | None = None
    pipeline: TopicName = "reviews"
    input_topic: TopicName | None = None
    partitions: Annotated[int, Meta(ge=1, le=1024)] = 4
    replication: Annotated[int, Meta(ge=1, le=32)] | None = None

    tls: bool = False
    tls_ca_file: Path | None = None
    tls_cert_file: Path | None = None
    tls_key_file: Path | None = None
    tls_key_password: Secret | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: Secret | None = None
    sasl_token_file: Path | None = None
    sasl_token_url: Annotated[str, Meta(pattern=r"^https?://[^@]+$")] | None = None
    sasl_token_scope: str | None = None
    sasl_aws_region: Annotated[str, Meta(pattern=r"^[a-z0-9-]+$")] | None = None
    sasl_extensions: tuple[Annotated[str, Meta(pattern=r"^[A-Za-z]+=")], ...] = ()

    schema_registry_url: Secret | None = None
    """Its URL may hold a password."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 6066
    page_token: Secret | None = None
    state_dir: Path | None = None

    notify: Annotated[tuple[Receiver, ...], Meta(max_length=100)] = ()
    notify_language: Language = "en"
    page_url: Annotated[str, Meta(pattern=r"^https?://[^\s?#@()<>]+$")] | None = None

    def page(self) -> str | None:
        """Where people find the page: `page_url`, or else the worker's own address."""
        host = socket.gethostname() if self.host in ("", "0.0.0.0", "::") else self.host
        host = f"[{host}]" if ":" in host else host
        return self.page_url or (f"http://{host}:{self.port}" if self.port else None)

    def load_analyzer(self) -> "reviewpulse.Analyzer":
        return reviewpulse.Analyzer.load(self.model, self.taxonomy, self.effort)


def load_settings(config_file: Path | None = None, **options: object) -> Settings:
    """Options that are not None, then REVIEWPULSE_* variables, then the TOML file."""
    values: dict[str, object] = {}
    if path := config_file or os.environ.get(CONFIG_VARIABLE):
        for key, value in _read_toml(Path(path)).items():
            values[key] = parse_setting(key, value, f"{path}: {key}")
    for name, value in os.environ.items():
        is_ours = name.startswith(PREFIX) and name != CONFIG_VARIABLE
        if is_ours and not _SERVICE_LINK.match(f"{name}={value}"):
            key = name.removeprefix(PREFIX).lower()
            values[key] = parse_setting(key, value, name)
    for key, value in options.items():
        if value is not None:
            values[key] = parse_setting(key, value, key)
    return Settings(**values)  # type: ignore[arg-type]


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ReviewPulseError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise ReviewPulseError(f"{path} is not valid TOML: {error}") from None


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}


def parse_setting(key: str, value: object, source: str) -> Any:
    if key not in _TYPES:
        close = difflib.get_close_matches(key, _TYPES, n=1)
        hint = f"; did you mean {close[0]}?" if close else ""
        raise ReviewPulseError(f"{source} is not a setting{hint}")
    if key in ("watch_products", "attribute_fields", "sasl_extensions") and isinstance(value, str):
        value = [name.strip() for name in value.split(",") if name.strip()]
    elif key == "watch_products" and isinstance(value, list):
        value = [str(name) if isinstance(name, int) else name for name in value]
    try:
        value = _receivers(value) if key == "notify" else value
        return msgspec.convert(value, _TYPES[key], strict=False, dec_hook=_wrap)
    except msgspec.MsgspecError as error:
        raise ReviewPulseError(f"{source}: {error}") from None


def _receivers(value: object) -> object:
    """A variable holds URLs, or the list in JSON. An entry may be a bare URL."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = msgspec.json.decode(value)
    elif isinstance(value, str):
        # A URL may itself hold commas and spaces.
        value = re.split(r"[\s,]+(?=\w+://)", value.strip()) if value.strip() else []
    entries = value if isinstance(value, list | tuple) else [value]
    return [{"url": entry} if isinstance(entry, str) else entry for entry in entries]


def _wrap(kind: type, value: object) -> object:
    if not isinstance(value, str | Path):
        raise TypeError(f"Expected `str`, got `{type(value).__name__}`")
    return Path(value).expanduser() if kind is Path else Secret(str(value))
