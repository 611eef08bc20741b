import socket
import ssl
import subprocess
import sys
from contextlib import suppress

import pytest

from reviewpulse import ReviewPulseError
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.settings import load_settings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no broker is set"),
        ({"broker": "localhost"}, "HOST:PORT"),
        ({"broker": "kafka://localhost:9092"}, "HOST:PORT"),
        ({"broker": "a:1", "sasl_username": "me"}, "must be set together"),
        ({"broker": "a:1", "tls_ca_file": "missing.pem"}, "tls_ca_file cannot be used"),
        ({"broker": "a:1", "sasl_mechanism": "OAUTHBEARER"}, "needs one of sasl_token_file"),
        ({"broker": "a:1", "sasl_token_url": "http://127.0.0.1"}, "needs sasl_username"),
    ],
)
def test_bad_connection_settings(options, message):
    with pytest.raises(ReviewPulseError, match=message):
        client_options(load_settings(**options))


def test_a_plain_authority_is_trusted_and_names_are_still_checked(tmp_path):
    """It has no key usage, which Python 3.13 and later demand by default."""
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2"
    for options in (
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=broker -keyout broker.key -out broker.pem -CA ca.pem -CAkey ca.key "
        "-addext subjectAltName=DNS:broker -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(
            f"{request} {options}".split(), cwd=tmp_path, check=True, capture_output=True
        )
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(tmp_path / "broker.pem", tmp_path / "broker.key")

    def strict(create=ssl.create_default_context, **options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def shake_hands(client, name):
        there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
        ends = (
            client.wrap_bio(back, there, server_hostname=name),
            server.wrap_bio(there, back, True),
        )
        for end in ends * 2:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
        return ends[0].getpeercert()

    with pytest.raises(ssl.SSLCertVerificationError, match="key usage"):
        shake_hands(strict(cafile=tmp_path / "ca.pem"), "broker")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ssl, "create_default_context", strict)
        options = client_options(load_settings(broker="a:1", tls_ca_file=tmp_path / "ca.pem"))
    assert shake_hands(options["ssl_context"], "broker")
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        shake_hands(options["ssl_context"], "another")


WITHOUT_FCNTL = """
import importlib, pkgutil, sys
sys.modules["fcntl"] = None
import reviewpulse_stream
for module in pkgutil.walk_packages(reviewpulse_stream.__path__, "reviewpulse_stream."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


def test_no_module_needs_fcntl_to_be_imported():
    subprocess.run([sys.executable, "-c", WITHOUT_FCNTL], check=True)


def test_an_unreachable_broker_is_one_line(tmp_path):
    # Bound, so that nothing else can be there, and not listening.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        broker = f"127.0.0.1:{closed.getsockname()[1]}"
        options = ["--broker", broker, "--port", "0", "--state-dir", tmp_path]
        command = [sys.executable, "-m", "reviewpulse_stream", "run", *options]
        worker = subprocess.run(command, capture_output=True, text=True)
    assert worker.returncode == 1
    (line,) = worker.stderr.splitlines()
    assert line.startswith(f"error: cannot reach Kafka at {broker}: the connection was refused")
