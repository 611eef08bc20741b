"""The shell examples of the README and the first steps, as a new user would type them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.integration.broker import free_port, wait_for

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.kafka


def commands(page):
    """Without those that install or start the demo, which test_installation.py runs."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S)
    lines = "".join(blocks).splitlines()
    return [line for line in lines if not line.startswith(("pip ", "deploy/demo", "tests/run"))]


def without_comments(lines):
    return [line.partition("#")[0].strip() for line in lines]


def figures(page):
    return re.findall(r"^\| (`\w+`)[^|]*(\| \d.*)", (ROOT / page).read_text(), re.M)


def test_both_readmes_give_the_same_commands_and_figures():
    assert without_comments(commands("README.zh.md")) == without_comments(commands("README.md"))
    assert figures("README.zh.md") == figures("README.md") != []


def test_the_examples_lead_to_counts_and_an_alert(stream, kafka, tmp_path):
    first_steps = commands("docs/getting-started.md")
    more = [line for line in without_comments(commands("README.md")) if line not in first_steps]
    # The shell stays, so that it can stop its worker when its input closes.
    lines = ["trap 'kill $(jobs -p); wait' EXIT", *first_steps, *more, "touch done", "cat"]
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "REVIEWPULSE_PIPELINE": stream.name,
        "REVIEWPULSE_PORT": str(free_port()),
        "REVIEWPULSE_STATE_DIR": str(tmp_path / "state"),
    }
    script = "\n".join(lines).replace("localhost:9092", kafka.address)
    log = tmp_path / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
        ) as shell,
    ):
        wait_for(lambda: shell.poll() is not None or (tmp_path / "done").exists(), 300)
        assert shell.poll() is None, log.read_text()
        wait_for(lambda: kafka.partitions(f"{stream.name}.alerts"))
        assert stream.counts()["phone-1", "battery"] == (2, 0)
        (alert,) = (json.loads(message.value()) for message in stream.read("alerts"))
    assert (alert["kind"], alert["product_id"]) == ("safety", "bank-7")
    assert '"kind":"safety"' in log.read_text()
