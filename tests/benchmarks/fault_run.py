"""200,000 records through up to three workers and three brokers, under 24 faults.

Run it from the top of the checkout: python -m tests.benchmarks.fault_run [SEED]
"""

import random
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.integration.broker import Broker, free_port
from tests.integration.faults import FaultRun
from tests.integration.workers import Pipeline

FAULTS = 3 * [
    "kill",
    "kill_in_transaction",
    "wipe_state",
    "pause_in_transaction",
    "scale_up",
    "scale_down",
    "restart_broker",
    "lose_leader",
]
RECORDS = 200_000


def three_brokers(directory, stack):
    ports, controllers = ([free_port() for _ in range(3)] for _ in range(2))
    voters = ",".join(f"{n}@127.0.0.1:{port}" for n, port in enumerate(controllers, 1))
    brokers = []
    for node, (port, controller) in enumerate(zip(ports, controllers, strict=True), 1):
        broker = Broker(
            directory / f"kafka{node}",
            f"node.id={node}",
            f"listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
            f"controller.quorum.voters={voters}",
            "offsets.topic.replication.factor=3",
            "transaction.state.log.replication.factor=3",
            "transaction.state.log.min.isr=2",
            "min.insync.replicas=2",
            port=port,
        )
        broker.address = ",".join(f"127.0.0.1:{port}" for port in ports)
        broker.launch()
        stack.callback(broker.kill)
        brokers.append(broker)
    for broker in brokers:
        broker.wait_until_up()
    return brokers


def main(seed):
    faults = random.Random(seed).sample(FAULTS, len(FAULTS))
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        brokers = three_brokers(directory, stack)
        stream = stack.enter_context(Pipeline(brokers[0], "reviews", directory))
        run = FaultRun(stream, brokers, seed, -(-RECORDS // len(faults)))
        try:
            wrong = run.run(faults)
        finally:
            for fault, seconds in run.seconds:
                print(f"{fault:22} all counted after {seconds:5.1f} s")
    print(run.totals)
    print(wrong or "Nothing lost, nothing doubled, and every aggregate equals the recount.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1))
