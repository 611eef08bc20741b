"""`--model` and `--taxonomy`, with the real analysis."""

from functools import partial

import pytest

from reviewpulse.bundle.folder import Bundle
from tests.stream.command import write_lines

TAXONOMY = '[groups.endurance]\nterms = ["续航"]\n'


@pytest.fixture
def real(command):
    return partial(command, scripted=False)


@pytest.fixture
def reviews(tmp_path):
    review = {
        "text": "续航太差，屏幕很清晰",
        "product_id": "p",
        "timestamp": "2024-01-01T08:00:00Z",
    }
    return write_lines(tmp_path / "reviews.jsonl", review, review)


@pytest.fixture
def taxonomy(tmp_path):
    (path := tmp_path / "own.toml").write_text(TAXONOMY, "utf-8")
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory, analyzer):
    """The starter's networks under another version, with a taxonomy of its own."""
    folder = tmp_path_factory.mktemp("bundle")
    own = {"taxonomy.toml": '[groups.display]\nterms = ["屏幕"]\n'.encode()}
    Bundle("own-1", analyzer.bundle.files | own).save(folder)
    return folder


def groups(result):
    return {mention["aspect"]: mention["group"] for mention in result["mentions"]}


def test_the_model_names_the_results_and_brings_its_taxonomy(real, reviews, model):
    result, _ = real("analyze", reviews, "--model", model).records
    assert (result["model"], groups(result)["屏幕"]) == ("own-1", "display")


def test_a_taxonomy_replaces_that_of_the_model(real, reviews, model, taxonomy):
    result, _ = real("analyze", reviews, "--model", model, "--taxonomy", taxonomy).records
    assert (result["model"], groups(result)) == ("own-1", {"续航": "endurance", "屏幕": "other"})


def test_aggregates_are_counted_in_the_groups_of_either(real, reviews, model, taxonomy):
    def votes(*options):
        rows = real("aggregate", reviews, *options).records
        return {row["group"]: (row["positive"], row["negative"]) for row in rows}

    assert votes("--taxonomy", taxonomy)["endurance"] == (0, 2)
    assert votes("--model", model)["display"] == (2, 0)


def test_unknown_lists_the_aspects_that_the_taxonomy_lacks(real, reviews, taxonomy):
    assert "屏幕" not in real("unknown", reviews).out
    listed = real("unknown", reviews, "--taxonomy", taxonomy).out
    (row,) = [line.split() for line in listed.splitlines() if "屏幕" in line]
    assert row[:2] == ["屏幕", "2"] and "续航" not in listed


@pytest.mark.parametrize("option", ["--model", "--taxonomy"])
def test_a_wrong_path_is_one_line_that_names_it(real, reviews, tmp_path, option):
    outcome = real("analyze", reviews, option, tmp_path / "nowhere")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert "nowhere" in outcome.err
