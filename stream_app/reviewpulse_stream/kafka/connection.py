"""How every Kafka client here connects, and what the user is told when it cannot."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.aiokafka_fix import mend_aiokafka
from reviewpulse_stream.settings import Settings

ClientOptions = dict[str, Any]
"""Keyword arguments that aiokafka's producer, consumer and admin client all take."""

Client = TypeVar("Client", AIOKafkaConsumer, AIOKafkaProducer)

REQUEST_SECONDS = 15

DENIED = (
    GroupAuthorizationFailedError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)
"""Errors that only more rights can mend, so they are never retried."""

_stopping: set[asyncio.Task[None]] = set()

mend_aiokafka()


class Unreachable(ReviewPulseError):
    """No broker could be reached or logged in to."""


def client_options(settings: Settings) -> ClientOptions:
    if not settings.broker:
        raise ReviewPulseError("no broker is set; give --broker HOST:PORT")
    servers = [server.strip() for server in settings.broker.split(",")]
    for server in servers:
        host, _, port = server.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
            raise ReviewPulseError("broker must be HOST:PORT, or several with commas between")
    options: ClientOptions = {
        "bootstrap_servers": servers,
        "client_id": "reviewpulse",
        "request_timeout_ms": REQUEST_SECONDS * 1000,
    }
    # A certificate that is set but unused would send the reviews and the password in the clear.
    tls = settings.tls or settings.tls_ca_file or settings.tls_cert_file or settings.sasl_aws_region
    if tls:
        options |= {"security_protocol": "SSL", "ssl_context": _tls_context(settings)}
    if login := _login(settings):
        options |= login | {"security_protocol": "SASL_SSL" if tls else "SASL_PLAINTEXT"}
    return options


def _login(settings: Settings) -> ClientOptions:
    has_token = settings.sasl_token_file or settings.sasl_token_url or settings.sasl_aws_region
    if has_token or settings.sasl_mechanism == "OAUTHBEARER":
        from reviewpulse_stream.kafka.tokens import token_source

        return {
            "sasl_mechanism": "OAUTHBEARER",
            "sasl_oauth_token_provider": token_source(settings),
        }
    if not (settings.sasl_username or settings.sasl_password):
        return {}
    if not (settings.sasl_username and settings.sasl_password):
        raise ReviewPulseError("sasl_username and sasl_password must be set together")
    return {
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password.reveal(),
    }


def _tls_context(settings: Settings) -> ssl.SSLContext:
    setting = "tls_ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
        if settings.tls_ca_file:
            # From Python 3.13, this flag refuses an authority made by a plain `openssl req -x509`.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.tls_cert_file:
            setting = "tls_cert_file, tls_key_file or tls_key_password"
            # Without a password, OpenSSL would wait for one at the terminal.
            password = settings.tls_key_password.reveal() if settings.tls_key_password else ""
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, password)
    except OSError as error:
        raise ReviewPulseError(f"{setting} cannot be used: {error.strerror}") from None
    return context


@asynccontextmanager
async def closing(client: Client) -> AsyncIterator[Client]:
    """Stops the client on exit. While a broker is down that never ends, so it goes on unwatched."""
    try:
        yield client
    finally:
        stop = asyncio.create_task(client.stop())
        _stopping.add(stop)
        stop.add_done_callback(_stopped)
        await asyncio.wait([stop], timeout=0.5)


def _stopped(stop: asyncio.Task[None]) -> None:
    _stopping.discard(stop)
    if not stop.cancelled():
        stop.exception()  # It only repeats the failure that ended the client.


@asynccontextmanager
async def connect(options: ClientOptions) -> AsyncIterator[AIOKafkaAdminClient]:
    """An admin client, or a one-line error that says why the broker cannot be reached."""
    await _probe(options)
    admin = AIOKafkaAdminClient(**options)
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()


async def _probe(options: ClientOptions) -> None:
    """aiokafka's clients only say that they failed. A bare connection says why."""
    rest = dict(options)
    servers = rest.pop("bootstrap_servers")
    for host, port, _ in collect_hosts(servers):
        try:
            connection = await create_conn(host, port, **rest)
        except (KafkaError, OSError) as error:
            cause = _explain(error)
        else:
            await connection.close()
            return
    raise Unreachable(f"cannot reach Kafka at {','.join(servers)}: {cause}")


def _explain(error: BaseException) -> str:
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused; check that a broker is running there"
    if isinstance(error, asyncio.TimeoutError):
        return f"no answer in {REQUEST_SECONDS} s"
    text = " ".join(str(error).split()) or type(error).__name__
    return f"{text}; check the address, and the tls and sasl settings"
