"""The starter bundle on reviews that it never trained on."""

import json

import pytest

from reviewpulse_train.evaluation.scores import score
from reviewpulse_train.starter.sources import Sources

# A little under the figures in the model card, to catch a change that harms serving.
FLOORS = {
    "zh-shop": {"sentiment_accuracy": 0.94, "category_accuracy": 0.9},
    "zh-gadgets": {"aspect_f1": 0.8},
    "zh-cosmetics": {"aspect_f1": 0.78},
    "en-yelp": {"star_accuracy": 0.56},
    "en-restaurant": {"aspect_f1": 0.68},
}


@pytest.mark.parametrize("corpus", FLOORS)
def test_public_test_splits(analyzer, shared_data, corpus):
    language, name = corpus.split("-")
    figures = score(analyzer, Sources(shared_data, language).read(name, "test"))
    for measure, floor in FLOORS[corpus].items():
        assert figures[measure].value >= floor


def passes(case, result):
    if case.get("unscored"):
        return result.flags and result.sentiment is None and not result.mentions
    if "sentiment" in case and result.sentiment.label != case["sentiment"]:
        return False
    return all(
        any(word in (m.aspect or "") and m.polarity == polarity for m in result.mentions)
        for word, polarity in case.get("mentions", [])
    )


def test_nine_in_ten_of_the_hard_cases(analyzer, shared_data):
    lines = (shared_data.parent / "cases/reviews.jsonl").read_text("utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    results = analyzer.analyze(case["text"] for case in cases)
    failed = [c["text"] for c, result in zip(cases, results, strict=True) if not passes(c, result)]
    print("failed:", *failed, sep="\n")
    assert len(failed) <= len(cases) / 10
