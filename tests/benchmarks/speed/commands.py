"""The commands, each at a usual size and at ten times that."""

import json
from itertools import islice

from tests.benchmarks.speed.measure import EFFORTS, SHOP, analyze_rates, command, file_of, path_of
from tests.integration.corpus import as_records

USUAL = 5_000


def cores_and_memory(run):
    for effort in EFFORTS:
        lines = [json.dumps(one, ensure_ascii=False) for one in run.shop[: run.count(effort, 30)]]
        (one, _, least), (two, _, most) = (analyze_rates(lines, effort, cores) for cores in (1, 2))
        print(
            f"analyze, {effort}, {len(lines):,} reviews: {one:,.0f} a second in {least:.0f} MB on "
            f"one core, {two:,.0f} in {most:.0f} MB on two: {two / one:.2f} times"
        )


def at_both_sizes(data, arguments_for):
    for count in (USUAL, 10 * USUAL):
        records = islice(as_records(path_of(data, SHOP)), count)
        with file_of(record["value"] for record in records) as path:
            for name, *options in arguments_for(path.parent):
                cost = command(name, path, *options, cores=2)
                shown = " ".join([name, *(text for text in options if isinstance(text, str))])
                print(f"{shown}, {count:,} reviews: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


def other_commands(run):
    for arguments in (["--help"], ["analyze", "--text", "屏幕很清晰，续航太差"]):
        seconds = sorted(command(*arguments).seconds for _ in range(5))[2]
        print(f"{' '.join(arguments[:2])}: {seconds:.2f} s")
    topics = ["topics", "-k", "20", "--sweeps", "200"]
    at_both_sizes(
        run.data, lambda _: [["aggregate"], ["aggregate", "--alerts"], ["evaluate"], topics]
    )


def training(run):
    at_both_sizes(run.data, lambda folder: [["train", "-o", folder / "bundle"]])
