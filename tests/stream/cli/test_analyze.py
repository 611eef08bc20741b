import gzip
import json
import subprocess
import sys
import time

import pytest

from reviewpulse import Review
from reviewpulse_stream.cli.reading import BATCH_CHARACTERS, batched
from tests.stream.command import write_lines

PROGRAM = [sys.executable, "-m", "reviewpulse_stream"]


def test_one_result_a_review_in_order_across_files_and_batches(command, tmp_path):
    first = write_lines(tmp_path / "a.jsonl", *({"id": n, "text": "a"} for n in range(2_500)))
    second = write_lines(tmp_path / "b.txt", "battery=-0.5")
    done = command("analyze", first, second)
    assert (done.status, done.err) == (0, "")
    assert [result["id"] for result in done.records] == [*map(str, range(2_500)), f"{second}:1"]
    assert done.records[-1]["mentions"][0]["group"] == "battery"


def test_a_bad_line_is_named_and_the_rest_is_written(command, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", {"text": "a"}, "{oops", {"x": 1}, {"text": "b"})
    output = tmp_path / "out.jsonl"
    done = command("analyze", path, "-o", output)
    assert done.status == 1
    assert f"{path}, line 2: malformed JSON" in done.err
    assert f"{path}, line 3: no text field" in done.err
    assert "2 reviews read, 2 refused" in done.err
    assert len(output.read_text().splitlines()) == 2


def test_input_options(command, tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes("留言,日期\n很好,02/01/2027\n".encode("gbk"))
    options = ["--encoding", "gbk", "--field", "text=留言", "--time-format", "%d/%m/%Y"]
    done = command("analyze", path, *options, "--timezone", "Asia/Shanghai")
    assert [result["timestamp"] for result in done.records] == ["2027-01-01T16:00:00Z"]
    assert command("analyze", path, *options).err.count("read as UTC") == 1


@pytest.mark.parametrize("alias", ["same", "symlink", "hard link"])
def test_the_input_is_never_overwritten(command, tmp_path, alias):
    path = output = write_lines(tmp_path / "a.txt", "a")
    if alias != "same":
        output = tmp_path / "b.txt"
        (output.symlink_to if alias == "symlink" else output.hardlink_to)(path)
    done = command("analyze", path, "-o", output)
    assert (done.status, "also the input" in done.err) == (1, True)
    assert path.read_text() == "a\n"


def test_a_failed_run_keeps_the_earlier_output(command, tmp_path):
    output = write_lines(tmp_path / "out.jsonl", "earlier")
    with pytest.raises(IndexError):
        command("analyze", "--text", "crash", "-o", output)
    assert command("analyze", write_lines(tmp_path / "a.csv", "x,y"), "-o", output).status == 1
    assert output.read_text() == "earlier\n"
    assert {path.name for path in tmp_path.iterdir()} == {"out.jsonl", "a.csv"}


def test_output_named_gz_is_compressed(command, tmp_path):
    command("analyze", "--text", "a", "-o", tmp_path / "out.jsonl.gz")
    assert json.loads(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()))["schema"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "absent.csv: no such file"),
        (["."], "is a folder"),
        (["--text", "a", "-o", "absent/out"], "no such folder"),
        (["--text", "a", "--field", "body"], "expected FIELD=PATH"),
        (["--text", "a", "--timezone", "Beijing"], "Asia/Shanghai"),
        (["--text", "a" * 100_001], "the limit is 100,000"),
        (["--text", "\udcb5"], "not valid"),
    ],
)
def test_mistakes_get_one_line(command, arguments, cause):
    done = command("analyze", *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert cause in done.err


def test_a_terminal_shows_review_text_as_text(command, tmp_path):
    hostile = "[bold]x[/nothing] :smile: \x1b]0;title\x07\x1b[2J\x9b\u202e"
    path = write_lines(tmp_path / "a.jsonl", {"id": hostile, "text": f"{hostile} [/b]=-0.5"})
    shown = command("analyze", path, terminal=True).out
    assert shown.count("bold]x[/nothing] :smile:") == 2
    assert not any(code in shown for code in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e"))


def test_long_reviews_make_short_batches():
    reviews = [Review(text="a" * (BATCH_CHARACTERS // 2))] * 5
    assert [len(batch) for batch in batched(reviews)] == [2, 2, 1]


def test_the_real_program_reads_a_pipe():
    text = "屏幕很清晰，续航太差"
    done = subprocess.run([*PROGRAM, "analyze", "-"], input=text.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    found = {(m["group"], m["polarity"]) for m in json.loads(done.stdout)["mentions"]}
    assert found == {("screen", "positive"), ("battery", "negative")}


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "analyze" in done.stdout
    assert not loaded & {"numpy", "numba", "onnxruntime", "faust", "aiokafka", "torch", "openpyxl"}


def test_a_mapped_field_that_is_absent_is_noted_once(command, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", *[{"text": "a", "meta": {"time": 0}}] * 3)
    done = command("analyze", path, "--field", "timestamp=meta.tim")
    assert (done.status, done.err.count("timestamp_field is 'meta.tim'")) == (0, 1)


def test_every_text_option_is_a_review(command):
    done = command("analyze", "--text", "size=1", "--text", "battery=-1")
    assert [result["mentions"][0]["group"] for result in done.records] == ["size", "battery"]


def test_an_unclear_time_stops_only_counting(command, tmp_path):
    path = write_lines(tmp_path / "a.csv", "date,text", "昨天,size=1", "前天,size=1")
    done = command("analyze", path)
    assert (done.status, len(done.records), done.err.count("unclear times")) == (0, 2, 1)
    assert command("aggregate", path).status == 1
    assert command("aggregate", path, "--field", "timestamp=").records[0]["positive"] == 2


def test_attributes_are_named_with_field(command, tmp_path):
    path = write_lines(tmp_path / "a.csv", "text,aisle,zone,country,user", "a,7,east,CA,Ann")
    done = command("analyze", path, "--field", "attributes.shelf=aisle", "--field", "region=zone")
    assert done.records[0]["attributes"] == {"shelf": "7", "region": "east"}


def test_sigterm_leaves_no_partial_file(tmp_path):
    arguments = [*PROGRAM, "analyze", "-", "-o", tmp_path / "out.jsonl"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE) as process:
        while not list(tmp_path.iterdir()):
            assert process.poll() is None
            time.sleep(0.05)
        process.terminate()
        assert process.wait(120) == 143
    assert not list(tmp_path.iterdir())
