import subprocess
import uuid

import pytest

from tests.integration.broker import DEPLOY, Broker
from tests.integration.s3 import s3_server
from tests.integration.workers import Pipeline
from tests.programs import give_up


@pytest.fixture(scope="session")
def kafka_installed():
    command = [DEPLOY / "tool", "kafka.tools.StorageTool", "random-uuid"]
    fetch = subprocess.run(command, capture_output=True, text=True)
    if fetch.returncode:
        give_up(fetch.stderr.strip()[-1000:])


@pytest.fixture(scope="session")
def kafka(kafka_installed, tmp_path_factory):
    """One broker for the whole run. Tests keep apart by using their own `pipeline`."""
    settings = (
        "auto.create.topics.enable=false",
        "log.cleaner.backoff.ms=300",
        "log.retention.check.interval.ms=1000",
        "log.initial.task.delay.ms=0",
        "log.segment.delete.delay.ms=0",
        "group.min.session.timeout.ms=1000",
    )
    with Broker(tmp_path_factory.mktemp("kafka"), *settings) as broker:
        yield broker


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as url:
        yield url


@pytest.fixture
def pipeline():
    """A name for the `pipeline` setting: the input topic, and the start of the other topics."""
    return f"reviews-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def stream(kafka, pipeline, tmp_path):
    """Starts workers on that pipeline, sends to it and reads from it."""
    with Pipeline(kafka, pipeline, tmp_path) as under_test:
        yield under_test
