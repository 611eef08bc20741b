"""Every interface, side by side with its peers: python -m tests.benchmarks.speed DATA [PART...]

It needs the `benchmark` extra, Linux and two idle cores. With no PART it runs those that have
targets, which takes about 15 minutes.
"""

import argparse
import compileall
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import reviewpulse
import reviewpulse_stream
from tests.benchmarks.speed.measure import Run, command

TARGETS = {
    "peers": "peers.by_effort",
    "single": "peers.single_review",
    "files": "commands.cores_and_memory",
    "learner": "learner.at_full_rate",
    "fast": "stream.fast_worker",
    "careful": "stream.careful_worker",
    "workers": "stream.two_workers",
}
PARTS = TARGETS | {
    "plugin": "stream.in_an_app",
    "handover": "stream.hand_over",
    "soak": "stream.soak",
    "assembly": "stream.plain_worker",
    "corpora": "peers.by_corpus",
    "batches": "engine.batch_sizes",
    "profile": "engine.profile",
    "commands": "commands.other_commands",
    "training": "commands.training",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="of the time that each takes")
    parser.add_argument("--port", type=int, help="of a local Kafka that is already running")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    # An installation has its byte code, and the kernels after its first run.
    for package in (reviewpulse, reviewpulse_stream):
        compileall.compile_dir(package.__path__[0], quiet=1)
    command("analyze", "--text", "屏幕很清晰")
    with ExitStack() as stack:
        run = Run(options.data, options.scale, options.port, stack)
        for name in options.parts or TARGETS:
            print(f"\n## {name}", flush=True)
            started, (module, function) = time.monotonic(), PARTS[name].split(".")
            getattr(import_module(f"{__package__}.{module}"), function)(run)
            print(f"({time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
