"""The starter bundle on reviews that it never trained on."""

import pytest

from reviewpulse_train.evaluation.scores import score
from reviewpulse_train.starter.sources import Sources
from tests.cases import failed_dangers, failed_reviews, read_cases

# A little under the figures in the model card, to catch a change that harms serving.
FLOORS = {
    "zh-shop": {"sentiment_accuracy": 0.94, "category_accuracy": 0.9},
    "zh-gadgets": {"aspect_f1": 0.8},
    "zh-cosmetics": {"aspect_f1": 0.78},
    "en-dmaste": {"aspect_f1": 0.54},
    "en-yelp": {"star_accuracy": 0.56},
    "en-restaurant": {"aspect_f1": 0.68},
}


@pytest.mark.parametrize("corpus", FLOORS)
def test_public_test_splits(analyzer, shared_data, corpus):
    language, name = corpus.split("-")
    figures = score(analyzer, Sources(shared_data, language).read(name, "test"))
    for measure, floor in FLOORS[corpus].items():
        assert figures[measure].value >= floor


@pytest.mark.parametrize(
    ("name", "failed", "most"),
    [
        ("reviews.jsonl", failed_reviews, 0.1),
        ("harder.jsonl", failed_reviews, 0.45),
        ("dangers.txt", failed_dangers, 0.2),
    ],
)
def test_most_of_the_hard_cases(analyzer, shared_data, name, failed, most):
    cases = read_cases(shared_data.parent / "cases" / name)
    wrong = failed(analyzer, cases)
    assert len(wrong) <= most * len(cases), wrong
