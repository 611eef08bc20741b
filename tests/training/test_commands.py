import json
import random
import subprocess
import sys

import pytest

from reviewpulse import Analyzer

PARTS = {"kettle": ["壶盖", "壶嘴", "内胆", "壶身"], "tent": ["帐杆", "地钉", "外帐", "风绳"]}
# Invented slang, which no bundle can know without learning it.
SLANG = {"positive": "很囧囧", "negative": "很槑槑"}


def command(*arguments):
    program = [sys.executable, "-m", "reviewpulse_stream", *map(str, arguments)]
    return subprocess.run(program, capture_output=True, text=True)


def write_reviews(path, count, seed):
    chance = random.Random(seed)
    with path.open("w") as file:
        for _ in range(count):
            category, polarity = chance.choice(list(PARTS)), chance.choice(list(SLANG))
            text = f"{chance.choice(PARTS[category])}{SLANG[polarity]}，第{chance.randrange(999)}天"
            mention = {"aspect_span": [0, 2], "opinion_span": [2, 5], "polarity": polarity}
            rating = 5 if polarity == "positive" else 1
            labels = {"rating": rating, "category": category, "mentions": [mention]}
            print(json.dumps({"text": text} | labels), file=file)
    return path


def figures(*arguments):
    report = json.loads(command("evaluate", "--json", *arguments).stdout)
    return {name: figure["value"] for name, figure in report["figures"].items()}


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_train_learns_each_label_and_carries_the_other_language_over(analyzer, tmp_path, preset):
    train, test = (
        write_reviews(tmp_path / "a.jsonl", 900, 0),
        write_reviews(tmp_path / "b.jsonl", 80, 1),
    )
    trained = command("train", train, "-o", tmp_path / "model", "--preset", preset)
    assert trained.returncode == 0, trained.stderr
    after = figures(test, "--model", tmp_path / "model")
    for measure in ("sentiment_accuracy", "star_accuracy", "category_accuracy", "aspect_f1"):
        assert after[measure] > 0.95, measure
    assert figures(test)["sentiment_accuracy"] < 0.95
    retrained = Analyzer.load(tmp_path / "model")
    assert retrained.bundle.files_of("en") == analyzer.bundle.files_of("en")
    assert retrained.analyze(["物流很快"])[0].model.startswith("custom-")


def test_too_little_data_is_explained_and_nothing_is_written(tmp_path):
    refused = command("train", write_reviews(tmp_path / "a.jsonl", 5, 0), "-o", tmp_path / "model")
    assert refused.returncode == 1
    assert "at least 50 reviews" in refused.stderr
    assert not (tmp_path / "model").exists()


def test_evaluate_shows_the_worst_errors_as_plain_text(tmp_path):
    reviews = [
        {"id": "r1", "text": "非常好，很满意\x1b[2J", "sentiment": "negative"},
        {"id": "r2", "text": "太差了，后悔", "sentiment": "negative"},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, reviews)))
    shown = command("evaluate", tmp_path / "a.jsonl").stdout
    assert "0.500  of 2" in shown
    assert "r1: 非常好" in shown and "r2" not in shown and "\x1b" not in shown


def test_evaluate_refuses_a_file_without_labels(tmp_path):
    (tmp_path / "a.txt").write_text("很好\n")
    refused = command("evaluate", tmp_path / "a.txt")
    assert refused.returncode == 1 and "nothing to score" in refused.stderr
