import csv
import json
import zipfile
from collections import Counter

import openpyxl
import pytest

from reviewpulse.aspects.taxonomy import Taxonomy
from tests.stream.command import run_command, write_lines

ODD = "=1 HYPERLINK <script>alert(1)</script> \x1b[31m [bold] call 13812345678"


@pytest.fixture
def shop(tmp_path):
    def one(n):
        text = ["x/will_not_charge=-1", f"{ODD} lid=-1", "price=1", "fire"][n % 4]
        day = f"2026-06-{1 + n // 2:02}T23:30:00Z"
        return {"id": f"r{n}", "product_id": "=p" if n % 3 else "q", "text": text} | {
            "timestamp": day,
            "rating": 1 + n % 5,
            "version": f"5.{n % 2}.{n % 3}",
            "shelf": "north" if n < 10 else "south",
        }

    changes = {"id": "r0", "deleted": True}, one(4) | {"text": "price=1"}
    return write_lines(tmp_path / "shop.jsonl", *map(one, range(40)), *changes)


@pytest.fixture
def report(capfd, shop):
    return lambda *arguments, **options: run_command(capfd, "report", shop, *arguments, **options)


def test_a_pipe_gets_json_in_which_edits_and_deletions_hold(report):
    (found,) = report().records
    assert found["reviews"] == 39
    (problem,) = [each for each in found["problems"] if each["id"] == "will_not_charge"]
    assert problem["review_ids"] == [f"r{n}" for n in range(36, 4, -4)]
    assert {"name", "group", "share", "previous_share", "star_cost", "quotes"} < set(problem)


@pytest.mark.parametrize(
    ("arguments", "reviews"),
    [
        ("--product q", 13),
        ("--where version=5.1", 20),
        ("--where version=5.1.0 --where version=5.0.0", 13),
        ("--where shelf=North", 9),
        ("--since 2026-06-02 --until 2026-06-03", 4),
        ("--until 2026-06-02 --timezone Asia/Shanghai", 1),
    ],
)
def test_options_narrow_it(report, arguments, reviews):
    assert report(*arguments.split()).records[0]["reviews"] == reviews


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--product z", "no review has the product 'z'; the products are =p, q"),
        ("--category z", "the categories are other"),
        ("--where version=6", "the values are 5."),
        ("--by colour", "version"),
        ("--where region=CA", "the choices are version"),
        ("--since 2025-01-01 --until 2025-01-02", "they run from 2026-06-01 to 2026-06-20"),
        ("--since 6/1/26", "write it as 2027-01-31"),
        ("--since 2026-06-09 --until 2026-06-01", "is after"),
        ("-o x.pdf", ".html, .xlsx, .csv, .json"),
    ],
)
def test_what_does_not_exist_gets_an_error_that_lists_what_does(report, arguments, message):
    outcome = report(*arguments.split())
    assert (outcome.status, outcome.out) == (1, "") and message in outcome.err


def test_a_kept_store_gives_the_same_report(report, capfd, tmp_path):
    (first,) = report("--keep", tmp_path / "shop.duckdb", "--product", "q").records
    (again,) = run_command(capfd, "report", tmp_path / "shop.duckdb", "--product", "q").records
    assert first == again == report("--product", "q").records[0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["shop.duckdb", "shop.jsonl"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_review_text_stays_masked_text_in_every_view(report, tmp_path, language):
    options = "--language", language, "--by", "week"
    shown = report(*options, terminal=True).out
    assert "[bold]" in shown and "\x1b[31m [" not in shown and "13812345678" not in shown
    for name in ("r.html", "r.csv", "r.xlsx"):
        assert report(*options, "-o", tmp_path / name).status == 0

    page = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "13812345678" not in page
    assert ("安全隐患" in page) == (language == "zh")
    with (tmp_path / "r.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["quote"].startswith("'=1") and "reviews week=2026-06-08" in rows[0]
    with zipfile.ZipFile(tmp_path / "r.xlsx") as book:
        sheets = b"".join(book.read(name) for name in book.namelist() if "sheets/" in name)
    assert b"HYPERLINK" in sheets and b"<f>" not in sheets and b"13812345678" not in sheets


def test_the_workbook_lists_the_reviews_behind_each_number(report, tmp_path):
    report("-o", tmp_path / "r.xlsx", "--since", "2026-06-08")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    rows = {sheet.title: list(sheet.values)[1:] for sheet in book}
    counts = {row[1]: row[3] for row in rows["Problems"]}
    assert len(counts) == 2 and counts == Counter(row[1] for row in rows["Reviews by problem"])
    assert len(rows["All reviews"]) == dict(rows["Summary"])["Reviews"] == 26
    assert len(rows["Reports of danger"]) == 10


def test_a_cluster_becomes_an_entry_of_the_taxonomy(capfd, tmp_path):
    shop = write_lines(tmp_path / "s.jsonl", *({"text": f"parts=-0.{n}"} for n in range(1, 6)))
    run_command(capfd, "report", shop, "-o", saved := tmp_path / "r.json")
    (cluster,) = json.loads(saved.read_text())["problems"]
    own = tmp_path / "own.toml"

    def adopt(*arguments):
        return run_command(capfd, "adopt", saved, *arguments, "--taxonomy", own)

    assert adopt(cluster["id"], "lid_sticks", "--en", 'The "lid" sticks').status == 0
    entry = Taxonomy.load(own).problems["lid_sticks"]
    assert (entry.group, entry.en, len(entry.examples)) == ("parts", 'The "lid" sticks', 5)
    before = own.read_text()
    assert "already" in adopt(cluster["id"], "lid_sticks").err
    assert "lower-case" in adopt(cluster["id"], "Lid sticks").err
    assert cluster["id"] in adopt("cluster_0", "x").err and own.read_text() == before
