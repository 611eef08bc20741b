"""Every interface, side by side with its peers: python -m tests.benchmarks.speed DATA [PART...]

It needs the `benchmark` extra, spaCy's models, Linux and two idle cores. With no PART it runs all
but `training` and the half-hour `soak`.
"""

import compileall
import sys
from pathlib import Path

import reviewpulse
import reviewpulse_stream
from tests.benchmarks.speed import commands, engine, peers, stream
from tests.benchmarks.speed.measure import command

QUICK = {
    "file": peers.file_to_file,
    "peers": peers.by_corpus,
    "batches": engine.batch_sizes,
    "profile": engine.profile,
    "cores": commands.cores_and_memory,
    "commands": commands.other_commands,
    "kafka": stream.one_worker,
    "workers": stream.two_workers,
}
PARTS = QUICK | {"training": commands.training, "soak": stream.soak}


def main(data, names):
    if unknown := set(names) - set(PARTS):
        sys.exit(f"no part {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    # An installation has its byte code, and the kernels after its first run.
    for package in (reviewpulse, reviewpulse_stream):
        compileall.compile_dir(package.__path__[0], quiet=1)
    command("analyze", "--text", "屏幕很清晰")
    for name in names or QUICK:
        print(f"\n## {name}", flush=True)
        PARTS[name](data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:]) if sys.argv[1:] else sys.exit(__doc__)
