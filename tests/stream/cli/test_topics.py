"""These commands run with the real analyzer, since a scripted one gives no words."""

import json

import pytest
from typer.testing import CliRunner

from reviewpulse import Analyzer
from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import build_app
from tests.stream.command import write_lines

TEXTS = {
    "phone": ["屏幕很清晰，色彩鲜艳", "电池不耐用，续航太差"],
    "\x1b[2J[bold]": ["物流很快，包装严实"],
    "[red]<b>": ["房间很干净，早餐丰盛"],
}


@pytest.fixture
def run(analyzer, monkeypatch):
    monkeypatch.setattr(Analyzer, "load", lambda *_: analyzer)
    return lambda *words: CliRunner().invoke(
        build_app(), list(map(str, words)), catch_exceptions=False
    )


@pytest.fixture
def reviews(tmp_path):
    records = [{"text": text, "category": name} for name, texts in TEXTS.items() for text in texts]
    return write_lines(tmp_path / "reviews.jsonl", *records * 25)


@pytest.mark.parametrize("method", ["sws", "lda", "jst", "asum"])
def test_json(run, reviews, method):
    done = run("topics", reviews, "-k", 4, "--sweeps", 30, "--method", method, "--json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["sweeps"], found["reviews"]) == (0, 30, 100)
    assert 300 <= found["tokens"] <= 400
    assert sum(topic["share"] for topic in found["topics"]) == pytest.approx(1, abs=0.01)


def test_the_view_and_the_report_by_category(run, reviews, tmp_path):
    done = run("topics", reviews, "-k", 2, "--by-category", "--html", tmp_path / "topics.html")
    page = (tmp_path / "topics.html").read_text(encoding="utf-8")
    for shown in (done.stdout, page):
        assert all(text in shown for text in ("phone (zh)", "other (zh)", "very negative", "续航"))
    assert "[red]<b> (zh)" in done.stdout
    assert "\x1b" not in done.stdout


def test_a_negated_opinion_keeps_its_negation(run, tmp_path):
    texts = ["电池不耐用", "质量不太好", "屏幕不错", "The strap is not durable."] * 30
    reviews = write_lines(tmp_path / "negated.jsonl", *({"text": text} for text in texts))
    done = run("topics", reviews, "-k", 3, "--sweeps", 20, "--json", "--html", tmp_path / "t.html")
    words = {word["word"] for topic in json.loads(done.stdout)["topics"] for word in topic["words"]}
    assert words >= {"不耐用", "不错", "not durable"}
    assert words & {"不好", "不太好"}
    assert not words & {"耐用", "好", "durable"}
    assert "电池 不耐用" in (tmp_path / "t.html").read_text(encoding="utf-8")


def test_a_bad_line_is_named_and_the_rest_is_fitted(run, reviews):
    reviews.write_text(reviews.read_text() + "{broken\n")
    done = run("topics", reviews, "--sweeps", 2, "--json")
    assert (done.exit_code, json.loads(done.stdout)["reviews"]) == (1, 100)
    assert "101" in done.stderr


def test_refusals(run, reviews, tmp_path):
    with pytest.raises(ReviewPulseError, match="no words"):
        run("topics", write_lines(tmp_path / "empty.jsonl", {"text": ""}))
    with pytest.raises(ReviewPulseError, match="overwrite the input"):
        run("topics", reviews, "--html", reviews)
    with pytest.raises(ReviewPulseError, match="folder that exists"):
        run("topics", reviews, "--html", tmp_path / "missing" / "topics.html")


def test_the_starters_associations(run):
    assert (
        "便宜"
        in json.loads(run("associations", "--json").stdout)["associations"]["zh"][
            "implied_aspects"
        ]["价格"]
    )
    assert "Global opinions (Sgo), en" in run("associations").stdout


def test_deleted_reviews_and_the_old_text_of_edits_do_not_count(run, reviews):
    changes = [
        *({"id": f"a{n}", "text": "鞋子磨脚，鞋底太硬"} for n in range(40)),
        *({"id": f"a{n}", "deleted": True} for n in range(20)),
        *({"id": f"a{n}", "text": "屏幕很清晰"} for n in range(20, 40)),
    ]
    edits = write_lines(reviews.with_name("edits.jsonl"), *changes)
    done = run("topics", reviews, edits, "-k", 4, "--sweeps", 5, "--json")
    assert (json.loads(done.stdout)["reviews"], "鞋" in done.stdout) == (120, False)
