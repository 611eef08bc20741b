import gzip
import json
import os
import random
import sys
from types import SimpleNamespace

import pytest

from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.options import InputOptions
from reviewpulse_stream.cli import output, parallel
from reviewpulse_stream.cli.reading import ReviewFiles


def in_order(effort, work, batches):
    return parallel.in_order(SimpleNamespace(effort=effort, warm_up=lambda: None), work, batches)


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)


@pytest.mark.parametrize("effort", ["fast", "careful"])
@pytest.mark.parametrize("count", [0, 1, 2, 30])
def test_all_before_a_fault_in_the_input_comes_in_order(effort, count):
    def batches():
        yield from range(count)
        raise OSError

    found = []
    with pytest.raises(OSError):
        for pair in in_order(effort, lambda number: -number, batches()):
            found.append(pair)
    assert found == [(number, -number) for number in range(count)]


@pytest.mark.parametrize("effort", ["fast", "careful"])
def test_nothing_comes_after_a_batch_that_failed(effort):
    found = []
    with pytest.raises(ZeroDivisionError):
        for batch, _ in in_order(effort, lambda number: 1 / (number - 3), range(30)):
            found.append(batch)
    assert found == [0, 1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems use threads")
def test_a_killed_process_is_an_error():
    with pytest.raises(ReviewPulseError, match="was killed"):
        list(in_order("fast", lambda number: os._exit(9), range(30)))


def test_the_time_left_follows_plain_and_gzipped_files(tmp_path, monkeypatch):
    chance, totals = random.Random(1), []
    lines = "".join(json.dumps({"text": f"lid {chance.random()}" * 9}) + "\n" for _ in range(8000))
    paths = [tmp_path / "plain.jsonl", tmp_path / "packed.jsonl.gz"]
    paths[0].write_text(lines)
    paths[1].write_bytes(gzip.compress(lines.encode(), 1))
    monkeypatch.setattr(output.Progress, "advance", lambda _, count, total: totals.append(total))
    for files in (paths[:1], paths[1:], paths[:1] * 2):
        totals.clear()
        list(ReviewFiles(files, InputOptions()))
        assert totals[len(totals) // 3] == pytest.approx(8000 * len(files), rel=0.2)
        assert totals[-1] == 8000 * len(files)
