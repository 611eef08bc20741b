"""The commands, each at a usual size and at ten times that."""

import json
from itertools import islice

from tests.benchmarks.speed.measure import SHOP, command, file_of, path_of, repeated, reviews_of
from tests.integration.corpus import as_records

USUAL = 5_000


def cores_and_memory(data):
    for arguments in (["--help"], ["analyze", "--text", "屏幕很清晰，续航太差"]):
        seconds = sorted(command(*arguments).seconds for _ in range(5))[2]
        print(f"{' '.join(arguments[:2])}: {seconds:.2f} s")
    lines = [json.dumps(review, ensure_ascii=False) for review in reviews_of(data, SHOP)]
    for count in (len(lines), 10 * len(lines)):
        with file_of(repeated(lines, count)) as path:
            one, two = (command("analyze", path, cores=cores) for cores in (1, 2))
        print(
            f"analyze {count:,}: {one.seconds:.1f} s in {one.megabytes:.0f} MB on one core, "
            f"{two.seconds:.1f} s in {two.megabytes:.0f} MB on two: "
            f"{one.seconds / two.seconds:.2f} times"
        )


def at_both_sizes(data, arguments_for):
    for count in (USUAL, 10 * USUAL):
        records = islice(as_records(path_of(data, SHOP)), count)
        with file_of(record["value"] for record in records) as path:
            for name, *options in arguments_for(path.parent):
                cost = command(name, path, *options, cores=2)
                shown = " ".join([name, *(text for text in options if isinstance(text, str))])
                print(f"{shown}, {count:,} reviews: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")


def other_commands(data):
    topics = ["topics", "-k", "20", "--sweeps", "200"]
    at_both_sizes(data, lambda _: [["aggregate"], ["aggregate", "--alerts"], ["evaluate"], topics])


def training(data):
    at_both_sizes(data, lambda folder: [["train", "-o", folder / "bundle"]])
