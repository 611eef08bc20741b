"""The short form of tests/benchmarks/fault_run.py."""

import pytest

from tests.integration.broker import Broker
from tests.integration.faults import BROKER_SETTINGS, FaultRun
from tests.integration.workers import SCRIPTED, Pipeline

pytestmark = pytest.mark.kafka


def test_nothing_is_lost_or_doubled(kafka_installed, tmp_path):
    faults = [
        "scale_up",
        "kill_in_transaction",
        "pause_in_transaction",
        "wipe_state",
        "skew_clock",
        "restart_broker",
        "lose_group",
    ]
    broker = Broker(tmp_path / "kafka", *BROKER_SETTINGS)
    with broker, Pipeline(broker, "reviews", tmp_path) as stream:
        run = FaultRun(stream, [broker], seed=1, records_per_fault=1000)
        assert run.run(faults) == {}
    assert run.totals["waking alerts"]


def test_the_same_check_fails_without_transactions(stream, kafka):
    stream.group += ".plain"
    run = FaultRun(stream, [kafka], 1, 1000, [*SCRIPTED, "--no-transactions"])
    assert "results doubled" in run.run(["kill_in_transaction"])
