from pathlib import Path

from reviewpulse import Analyzer, Review
from reviewpulse.aspects.taxonomy_file import DEFAULT_TAXONOMY

LINES = Path(__file__).with_name("dangers.txt").read_text("utf-8").splitlines()[1:]


def test_reports_are_flagged_and_denials_fears_and_figures_of_speech_are_not(tmp_path):
    with_ailments = tmp_path / "taxonomy.toml"
    with_ailments.write_text(DEFAULT_TAXONOMY.read_text().replace('\n  # "', '\n  "'))
    analyzer = Analyzer.load(taxonomy=with_ailments)
    results = analyzer.analyze([line[2:] for line in LINES])
    pairs = zip(LINES, results, strict=True)
    assert [line for line, result in pairs if ("safety" in result.flags) != (line[0] == "+")] == []


def test_everyday_ailments_wake_nobody_by_default(analyzer):
    results = analyzer.analyze(["用了有点过敏", "It gave me a rash.", "吃完食物中毒住院了"])
    assert ["safety" in result.flags for result in results] == [False, False, True]


def test_the_span_is_the_danger_in_the_original_text(analyzer):
    text = "<p>ＯＫ</p>" + "屏幕很清晰。" * 300 + "没有起火，可是電池鼓包了"
    (result,) = analyzer.analyze([Review(text=text, rating=5)])
    assert text[slice(*result.danger_span)] == "鼓包"
