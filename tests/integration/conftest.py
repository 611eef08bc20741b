import os
import subprocess
import uuid

import pytest

from tests.integration.broker import DEPLOY, Broker


@pytest.fixture(scope="session")
def kafka_installed():
    command = [DEPLOY / "tool", "kafka.tools.StorageTool", "random-uuid"]
    fetch = subprocess.run(command, capture_output=True, text=True)
    if fetch.returncode:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(fetch.stderr.strip()[-1000:])


@pytest.fixture(scope="session")
def kafka(kafka_installed, tmp_path_factory):
    """One broker for the whole run. Tests keep apart by using their own `pipeline`."""
    with Broker(tmp_path_factory.mktemp("kafka"), "auto.create.topics.enable=false") as broker:
        yield broker


@pytest.fixture
def pipeline():
    """A name for the `pipeline` setting: the input topic, and the start of the other topics."""
    return f"reviews-{uuid.uuid4().hex[:8]}"
