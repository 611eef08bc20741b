"""Avro through a real registry, Apicurio, from Kafka to the counts."""

import shutil
import subprocess
from contextlib import suppress

import httpx2
import pytest

from tests.integration.broker import free_port, wait_for
from tests.programs import APICURIO, TOOLS, program
from tests.stream.command import run_command
from tests.stream.kafka.registry import framed, record

pytestmark = pytest.mark.kafka

ROW = record("Row", id="long", product_id="string", text="string")
CHANGE = record("Change", before=["null", ROW], after=["null", "Row"], op="string")
KEY = record("Key", id="long")


@pytest.fixture
def registry(kafka_installed, tmp_path):
    port, java = free_port(), shutil.which("java") or TOOLS / "java" / "bin" / "java"
    options = "-Xmx384m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dquarkus.http.host=127.0.0.1"
    command = [java, *options.split(), f"-Dquarkus.http.port={port}", "-jar", program(APICURIO)]
    with (tmp_path / "registry.log").open("w") as log:
        server = subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log)

    def answers():
        assert server.poll() is None, (tmp_path / "registry.log").read_text()[-3000:]
        with suppress(httpx2.TransportError):
            return client.get("/ccompat/v6/subjects").is_success

    try:
        with httpx2.Client(
            base_url=f"http://127.0.0.1:{port}/apis", timeout=60, trust_env=False
        ) as client:
            wait_for(answers, 300)
            yield client
    finally:
        server.kill()
        server.wait()


def test_ids_before_the_data_and_in_headers(stream, kafka, registry, capfd, monkeypatch):
    def register(name, schema):
        headers = {"X-Registry-ArtifactId": name, "X-Registry-ArtifactType": "AVRO"}
        path = "/registry/v2/groups/default/artifacts"
        return registry.post(path, json=schema, headers=headers).raise_for_status().json()

    def created(number):
        row = {"id": number, "product_id": "p", "text": "battery=-1"}
        return framed(value_ids["contentId"], CHANGE, {"before": None, "after": row, "op": "c"})

    def named(name, number, data):
        return {"value": data[5:], "headers": [(name, number.to_bytes(8))]}

    key_ids = register("key", KEY)
    register("same-content", KEY)  # From here on, the two kinds of id differ.
    value_ids = register("value", CHANGE)
    assert value_ids["globalId"] != value_ids["contentId"]
    key = framed(key_ids["contentId"], KEY, {"id": 1})
    kafka.create_topic(stream.name)
    kafka.produce(
        stream.name,
        [
            *(created(number) for number in (1, 2, 3)),
            named("apicurio.value.globalId", value_ids["globalId"], created(4)),
            named("apicurio.value.contentId", value_ids["contentId"], created(5)),
            named("apicurio.value.globalId", 99, created(6)),
            framed(99),
            {"key": key, "value": None},
        ],
    )
    url = str(registry.base_url.join("ccompat/v6"))
    worker = stream.start(partitions=1, schema_registry_url=url, id_field="after.id")
    assert stream.counts() == {("p", "battery"): (4, 0)}
    assert [dict(m.headers())["reviewpulse.cause"] for m in stream.read("dead")] == [
        b"malformed_avro"
    ] * 2
    worker.stop()

    # A replayed record keeps the header that it needs.
    monkeypatch.setenv("REVIEWPULSE_PIPELINE", stream.name)
    assert run_command(capfd, "dead-letters", "--replay", "--broker", kafka.address).status == 0
    assert dict(kafka.read(stream.name)[-2].headers())["apicurio.value.globalId"] == (99).to_bytes(
        8
    )
