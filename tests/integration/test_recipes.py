"""The examples of docs/tables.md, run as they are written."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reviewpulse import Analyzer, ReviewPulseError
from tests.programs import TOOLS
from tests.stream.command import run_command, write_lines

PAGE = (Path(__file__).parents[2] / "docs" / "tables.md").read_text()
SQL, FRAMES, SPARK = re.findall(r"```python\n(.*?)```", PAGE, re.S)
TEXTS = ["屏幕很清晰，续航太差", None, "It stopped working after a week.", "****", "充不进电"]


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer.load(effort="fast")


def test_sql_over_the_outputs(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = [(1, "x/a=-1 x/a=-0.5"), (2, "x/a=-1"), (3, "y/b=-1"), (4, "x/a=-1"), (4, "y/b=-1")]
    records = [{"id": n, "product_id": "p", "text": text} for n, text in texts]
    write_lines(tmp_path / "reviews.jsonl", *records, {"id": 3, "deleted": True})
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.S)[1].splitlines():
        assert run_command(capfd, *line.replace(".csv", ".jsonl").split()[1:]).status == 0
    exec(SQL, names := {})
    assert names["problems"] == [("p", "a", 2), ("p", "b", 1)]
    assert dict(names["complaints"]) == {"x": 2, "y": 1}


def test_frames_give_what_the_library_does(analyzer):
    exec(FRAMES, names := {})
    assert list(names["reviews"]["sku"]) == ["a", "b"]
    assert {"battery", "screen"} <= set(names["mentions"]["group"])

    results = analyzer.analyze([text or "" for text in TEXTS])
    frame = polars.DataFrame({"n": range(len(TEXTS)), "text": TEXTS})
    nested = polars.from_arrow(analyzer.analyze_table(frame)).to_dicts()
    assert [[m["opinion"] for m in row["mentions"]] for row in nested] == [
        [m.opinion for m in result.mentions] for result in results
    ]
    flat = analyzer.analyze_table(frame, keep=["n"], flat=True)
    assert Counter(flat["n"].to_pylist()) == {
        n: len(result.mentions) or 1 for n, result in enumerate(results)
    }
    assert analyzer.analyze_table(frame.clear(), keep=["n"], flat=True).schema == flat.schema
    with pytest.raises(ReviewPulseError, match="no column 'body'; it has n, text"):
        analyzer.analyze_table(frame, "body")
    with pytest.raises(ReviewPulseError, match="holds int64, not text"):
        analyzer.analyze_table(frame, "n")


def test_a_backfill_on_local_spark(kafka_installed, analyzer, tmp_path):
    """It runs on the Java that Kafka does."""
    reviews = pa.table({"id": [f"r{n}" for n in range(200)], "text": TEXTS * 40})
    pq.write_table(reviews, tmp_path / "reviews.parquet")
    expected = analyzer.analyze_table(reviews, keep=["id"], flat=True)
    settings = "ui.enabled=false", "sql.execution.arrow.maxRecordsPerBatch=64"
    options = " ".join(f"--conf spark.{setting}" for setting in settings)
    variables = {
        "PATH": f"{TOOLS / 'java' / 'bin'}:{os.environ['PATH']}",
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": f"--master local[1] {options} pyspark-shell",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(tmp_path),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    done = subprocess.run(
        [sys.executable, "-c", SPARK],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    written = pq.read_table(tmp_path / "backfill")
    assert written.to_pylist() == expected.select(written.column_names).to_pylist()
