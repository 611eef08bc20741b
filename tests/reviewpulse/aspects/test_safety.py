from pathlib import Path

from reviewpulse import Review

LINES = Path(__file__).with_name("dangers.txt").read_text("utf-8").splitlines()[1:]


def test_reports_are_flagged_and_denials_fears_and_figures_of_speech_are_not(analyzer):
    results = analyzer.analyze([line[2:] for line in LINES])
    pairs = zip(LINES, results, strict=True)
    assert [line for line, result in pairs if ("safety" in result.flags) != (line[0] == "+")] == []


def test_the_span_is_the_danger_in_the_original_text(analyzer):
    text = "<p>ＯＫ</p>" + "屏幕很清晰。" * 300 + "没有起火，可是電池鼓包了"
    (result,) = analyzer.analyze([Review(text=text, rating=5)])
    assert text[slice(*result.danger_span)] == "鼓包"
