import json
import re
import shutil
import zlib

import pytest

from reviewpulse import Analyzer, Review
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.records.result import Mention, Result
from reviewpulse.records.review import LabelledMention
from reviewpulse.topics import storage
from reviewpulse_train.evaluation.gate import compare
from reviewpulse_train.evaluation.scores import Evaluation, Figure, score
from tests.training.shop import ADDRESS, NAME, PHONE, command, shop_reviews, write_reviews

MEASURES = ("sentiment_accuracy", "star_accuracy", "category_accuracy", "aspect_f1")


def test_train_learns_each_label_and_carries_the_other_language_over(analyzer, trained):
    model, fresh = Analyzer.load(trained / "model", effort="fast"), shop_reviews(200, 1)
    after = score(model, fresh)
    for measure in MEASURES:
        assert after[measure].value > 0.95, measure
    assert score(analyzer, fresh)["sentiment_accuracy"].value < 0.95
    assert model.bundle.files_of("en") == analyzer.bundle.files_of("en")
    assert model.analyze(["物流很快"])[0].model.startswith("custom-")
    assert "壶嘴" in json.loads(model.bundle.files["zh/vocabulary.json"])["words"]
    assert [path.name for path in trained.glob("model*")] == ["model"]


def test_other_products_are_not_forgotten(analyzer, trained):
    """The starter's encoder goes back in, since the stand-in never knew other products."""
    encoder = {BundleFiles.READER_ENCODER: analyzer.bundle.files[BundleFiles.READER_ENCODER]}
    bundle = Bundle("trained", Bundle.load(trained / "model").files | encoder)
    verdict = compare(Analyzer(bundle, analyzer.taxonomy, "fast"), analyzer)
    assert verdict.passed, verdict.reasons
    assert all(each.candidate > each.active - 0.07 for each in verdict.comparisons)


def test_the_report_has_its_sections_and_shows_labels_as_text(trained):
    report = (trained / "model" / "report.html").read_text()
    for part in ("Training data and terms", "Comparison with the base", "Speed", "zh category"):
        assert part in report
    assert report.count("<svg") == 10
    assert "&lt;i&gt;tent" in report and "<i>" not in report


def test_no_review_or_personal_detail_gets_into_a_bundle(trained):
    bundle = Bundle.load(trained / "model")
    topics = [zlib.decompress(model[1:]) for model in storage.unpack_bundle(bundle.topics).values()]
    everything = b"".join([*bundle.files.values(), *topics])
    for secret in (PHONE, NAME, ADDRESS.partition("@")[0], shop_reviews(2, 0)[1].text):
        assert secret.encode() not in everything


def test_a_killed_run_goes_on_and_gives_the_same_bundle(trained, tmp_path):
    shutil.copytree(trained / "stopped", tmp_path / "model.unfinished")
    options = "--base", trained / "base", "-o", tmp_path / "model", "--effort", "fast"
    second = command("train", trained / "reviews.jsonl", *options)
    assert second.returncode == 0, second.stderr
    assert re.search(r" ([\w ]+, epoch \d)", second.stderr)[1] == "small reader, epoch 2"
    assert Bundle.load(tmp_path / "model").version == Bundle.load(trained / "model").version
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["a.jsonl"], 1, "at least 50 reviews"),
        ([], 2, "give FILE"),
        (["a.jsonl", "--until", "2027-01-01"], 2, "--since"),
        (["--since", "2027-01-02", "--until", "2027-01-01"], 1, "before --until"),
        (["--since", "2027-01-02"], 1, "no broker"),
    ],
)
def test_mistakes_are_explained_and_nothing_is_written(
    tmp_path, monkeypatch, arguments, status, message
):
    monkeypatch.chdir(tmp_path)
    write_reviews(tmp_path / "a.jsonl", 5, 0)
    refused = command("train", *arguments, "-o", "model")
    assert (refused.returncode, message in refused.stderr) == (status, True), refused.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]


def test_evaluate_shows_the_worst_errors_as_plain_text(tmp_path):
    reviews = [
        {"id": "r1", "text": "非常好，很满意\x1b[2J", "sentiment": "negative"},
        {"id": "r2", "text": "太差了，后悔", "sentiment": "negative"},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, reviews)))
    shown = command("evaluate", tmp_path / "a.jsonl").stdout
    assert "0.500  of 2" in shown
    assert "r1: 非常好" in shown and "r2" not in shown and "\x1b" not in shown


def test_evaluate_scores_complaints_problems_and_dangers(monkeypatch):
    def found(group, intensity, problem=None):
        polarity = "negative" if intensity < 0 else "positive"
        return Mention(None, None, "x", (0, 1), group, polarity, intensity, 1, problem)

    def known(group, problem=None, polarity="negative"):
        return LabelledMention(polarity=polarity, group=group, problem=problem)

    cases = [
        ([known(None, "Will not charge")], "none", [found("battery", -1, "will_not_charge")], []),
        ([known("物流", "slow_delivery")], "ailment", [found("delivery", -1)], ["safety"]),
        ([known("battery")], "harm", [found("battery", -0.5), found("battery", 0.9)], ["safety"]),
        ([known("size"), known("size", polarity="positive")], "yes", [found("size", -1)], []),
        ([], None, [found("battery", -1)], []),
        ([known("no such group")], "none", [found("price", -1)], []),
    ]
    analyzer = Analyzer.load(effort="fast")
    results = [Result(model="", mentions=mentions, flags=flags) for *_, mentions, flags in cases]
    monkeypatch.setattr(analyzer, "analyze", lambda _: results)
    evaluation = Evaluation(analyzer)
    evaluation.add([Review(text="x", mentions=case[0], danger=case[1]) for case in cases])
    assert evaluation.figures() == {
        "complaint_f1": Figure(4 / 6, 3),
        "problem_accuracy": Figure(1 / 2, 2),
        "danger_recall": Figure(1 / 2, 2),
        "false_flags": Figure(1 / 3, 3),
    }
    assert evaluation.by_group() == {"battery": Figure(2 / 4, 2), "delivery": Figure(1, 1)}
    assert evaluation.finder.unknown == {"no such group": 1}


def test_evaluate_reads_those_labels_from_a_table(tmp_path):
    (tmp_path / "a.csv").write_text(
        "text,mentions,unsafe\n"
        '物流太慢了,"[{""polarity"": ""negative"", ""group"": ""delivery""}]",no\n'
        "很好用，很满意,[],TRUE\n"
    )
    options = "--effort", "fast", "--field", "danger=unsafe", "--json"
    report = json.loads(command("evaluate", tmp_path / "a.csv", *options).stdout)
    assert report["effort"] == "fast" and report["groups"] == {"delivery": {"value": 1, "count": 1}}
    assert report["figures"]["danger_recall"] == {"value": 0, "count": 1}
    assert report["errors"]["dangers"][0]["text"] == "很好用，很满意"


def test_evaluate_refuses_a_file_without_labels(tmp_path):
    (tmp_path / "a.txt").write_text("很好\n")
    refused = command("evaluate", tmp_path / "a.txt")
    assert refused.returncode == 1 and "nothing to score" in refused.stderr
