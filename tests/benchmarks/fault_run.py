"""Scripted reviews through up to three workers while faults strike, then a recount of every output.

Run it from the top of the checkout: python -m tests.benchmarks.fault_run --help
"""

import argparse
import itertools
import math
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.integration.broker import Broker, free_port
from tests.integration.faults import BROKER_SETTINGS, FaultRun
from tests.integration.workers import Pipeline

FAULTS = [
    "kill",
    "kill_in_transaction",
    "wipe_state",
    "pause_in_transaction",
    "scale_up",
    "scale_down",
    "restart_broker",
    "lose_group",
    "quota",
    "skew_clock",
    "lose_leader",
]
_FEWEST = 500
"""Records for one fault."""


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
            *BROKER_SETTINGS,
            port=port,
        )
        broker.address = ",".join(f"127.0.0.1:{port}" for port in ports)
        broker.launch()
        stack.callback(broker.kill)
        brokers.append(broker)
    for broker in brokers:
        broker.wait_until_up()
    return brokers


def main(seed, records, count, kinds, one_broker, minutes):
    def after(fault, seconds):
        done = next(numbers)
        print(f"{done:3} {fault:22} all {run.sent:9,} counted after {seconds:5.1f} s", flush=True)
        share = -(-(records - run.sent) // max(1, count - done))
        late = max(0, time.monotonic() - started - 60 * minutes * done / count)
        run.records_per_fault = max(_FEWEST, round(min(share, 2 * usual) * (1 - late / 120)))

    started, numbers, usual = time.monotonic(), itertools.count(1), -(-records // count)
    kinds = [kind for kind in kinds if not (one_broker and kind == "lose_leader")]
    shuffle = random.Random(seed).sample
    rounds = (kind for _ in itertools.count() for kind in shuffle(kinds, len(kinds)))
    faults = list(itertools.islice(rounds, count))
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if one_broker:
            brokers = [stack.enter_context(Broker(directory / "kafka", *BROKER_SETTINGS))]
        else:
            brokers = three_brokers(directory, stack)
        stream = stack.enter_context(Pipeline(brokers[0], "reviews", directory))
        run = FaultRun(stream, brokers, seed, usual)
        wrong = run.run(faults, after)
    print(run.totals)
    print(wrong or "Nothing lost, nothing doubled, and every aggregate equals the recount.")
    return bool(wrong)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=100, dest="count")
    parser.add_argument("--kinds", nargs="+", choices=FAULTS, default=FAULTS)
    parser.add_argument("--one-broker", action="store_true", help="in place of three")
    parser.add_argument(
        "--minutes", type=float, default=math.inf, help="send fewer records if it would take longer"
    )
    sys.exit(main(**vars(parser.parse_args())))
