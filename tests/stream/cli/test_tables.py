import csv

import openpyxl
import pyarrow.parquet
import pytest

from tests.stream.command import run_command, write_lines


def read_back(path):
    """The rows as dicts of strings, in which an empty cell is ""."""
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    if path.suffix == ".xlsx":
        names, *rows = openpyxl.load_workbook(path).active.values
        records = [dict(zip(names, row, strict=True)) for row in rows]
    else:
        records = pyarrow.parquet.read_table(path).to_pylist()
    return [{k: "" if v is None else str(v) for k, v in record.items()} for record in records]


@pytest.fixture
def shop(tmp_path):
    common = {"product_id": "壶", "timestamp": "2026-06-01T10:00:00Z", "region": "CA"}
    texts = ["battery/drains=-0.5 screen=0.25 fire", "@cmd\n13812345678", "battery=-0.5"]
    reviews = [{"id": f"r{n}", "text": text} | common for n, text in enumerate(texts)]
    return write_lines(tmp_path / "shop.jsonl", *reviews)


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_tables_are_written_by_the_outputs_name(capfd, shop, name):
    out = shop.with_name(name)
    assert run_command(capfd, "analyze", shop, "-o", out).status == 0
    rows = read_back(out)
    assert [(r["id"], r["mention"], r["group"], r["problem"], r["intensity"]) for r in rows] == [
        ("r0", "1", "battery", "drains", "-0.5"),
        ("r0", "2", "screen", "", "0.25"),
        ("r1", "0", "", "", ""),
        ("r2", "1", "battery", "", "-0.5"),
    ]
    assert {(row["product_id"], row["region"]) for row in rows} == {("壶", "CA")}
    assert rows[2]["text"] == "'" * (name == "out.csv") + "@cmd\n" + "*" * 11

    expected = run_command(capfd, "aggregate", shop).records
    run_command(capfd, "aggregate", shop, "-o", out)
    assert [(r["scope"], r["group"], int(r["negative"])) for r in read_back(out)] == [
        (r["scope"], r["group"], r["negative"]) for r in expected
    ]
    run_command(capfd, "aggregate", shop, "--counts", "-o", out)
    assert [row["reviews"] for row in read_back(out)] == ["3", "3"]
    run_command(capfd, "aggregate", shop, "--alerts", "-o", out)
    assert "fire" in read_back(out)[0]["quotes"]


def test_no_reviews_give_a_table_with_its_columns(capfd, tmp_path):
    (tmp_path / "none.jsonl").touch()
    run_command(capfd, "analyze", tmp_path / "none.jsonl", "-o", tmp_path / "out.parquet")
    assert "problem" in pyarrow.parquet.read_schema(tmp_path / "out.parquet").names
