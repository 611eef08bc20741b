"""Other people's servers, on loopback."""

import json
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager

from tests.integration.broker import wait_for


def fetch(url, body=None, token=None, tls=None):
    """The status and the body, parsed if it is JSON. The status is 0 if nothing answers."""
    headers = {"Content-Type": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    direct = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    )
    try:
        response = direct.open(request, timeout=60)
    except urllib.error.HTTPError as refusal:
        response = refusal
    except OSError as error:
        return 0, str(error)
    with response:
        text = response.read().decode()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(text) if is_json else text


@contextmanager
def serving(command, log_file, is_up=lambda: True, env=None):
    """It gets no variable but those in `env`, so no proxy or cluster of the user's is found."""

    def started():
        assert process.poll() is None, log_file.read_text()[-3000:]
        return is_up()

    with log_file.open("a") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=env or {})
    try:
        wait_for(started, 300)
        yield process
    finally:
        process.kill()
        process.wait()
