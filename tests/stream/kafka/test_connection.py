import socket
import subprocess
import sys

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
    ],
)
def test_bad_connection_settings(options, message):
    with pytest.raises(ReviewPulseError, match=message):
        client_options(load_settings(**options))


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
