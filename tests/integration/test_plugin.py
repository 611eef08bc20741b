"""`install` in a user's own Faust app, started by Faust's own command."""

import re
from pathlib import Path

import pytest
from confluent_kafka import Producer

from tests.integration.broker import free_port, wait_for

pytestmark = pytest.mark.kafka

GUIDE = Path(__file__).parents[2] / "docs" / "faust.md"


def test_the_guides_app_runs_beside_its_own_agent(stream, kafka, tmp_path):
    example = re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    example = example.replace("localhost:9092", kafka.address)
    example = example.replace('App("shop",', 'App("shop", web_in_thread=True,')
    script = tmp_path / "shop.py"
    script.write_text(example.replace('"orders"', f'"{stream.name}-orders"'))
    kafka.create_topic(f"{stream.name}-orders")
    port = free_port()
    arguments = f"--datadir {tmp_path}/faust worker --web-bind 127.0.0.1 --web-port {port}"
    worker = stream.start([str(script), *arguments.split()], broker=None, port=port)
    wait_for(lambda: worker.is_ready("/reviewpulse"), 300)

    aborted = Producer(kafka.client_settings | {"transactional.id": stream.name})
    aborted.init_transactions(60)
    aborted.begin_transaction()
    aborted.produce(f"{stream.name}.alerts", b"not an alert")
    aborted.flush(60)
    aborted.abort_transaction(60)

    kafka.produce(f"{stream.name}-orders", [b'"order-1"'])
    stream.send({"product_id": "p", "text": "屏幕很清晰，续航太差"})
    assert stream.counts() == {("p", "screen"): (0, 1), ("p", "battery"): (1, 0)}
    assert "reviewpulse_results_total 1.0" in worker.get("/reviewpulse/metrics")
    assert "<title>ReviewPulse" in worker.get("/reviewpulse")
    wait_for(lambda: "续航太差" in worker.get("/reviewpulse/page/reviews.json?product=p"))
    wait_for(lambda: "order-1" in worker.log)
    stream.send({"product_id": "bank-7", "text": "充电的时候冒烟起火了"})
    # The topics were new, and the agents need not wait for Faust to look for them again.
    for line in ("Complaint about p: battery", "Wake up: "):
        wait_for(lambda line=line: line in worker.log, 60)
    assert "DecodeError" not in worker.log
    worker.stop()
