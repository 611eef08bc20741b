from pathlib import Path

import pytest

from reviewpulse import Review
from tests.cases import failed_dangers, read_cases

LINES = read_cases(Path(__file__).with_name("dangers.txt"))


@pytest.mark.parametrize("sign", "+-")
def test_most_reports_are_flagged_and_few_look_alikes(analyzer, sign):
    lines = [line for line in LINES if line[0] == sign]
    wrong = failed_dangers(analyzer, lines)
    assert len(wrong) <= 0.15 * len(lines), wrong


@pytest.mark.parametrize(
    ("text", "kind", "severity"),
    [
        ("The handle got so hot that it burned my hand badly.", "burn", "harm"),
        ("插上电就冒火花", "fire", "hazard"),
        ("用完脸上有点过敏发痒", "reaction", "ailment"),
    ],
)
def test_harm_and_hazards_get_the_flag_and_ailments_do_not(analyzer, text, kind, severity):
    (result,) = analyzer.analyze([text])
    assert (result.danger.kind, result.danger.severity) == (kind, severity)
    assert ("safety" in result.flags) == bool(result.danger_span) == (severity != "ailment")


def test_a_danger_in_passing_in_a_happy_review_is_flagged(analyzer):
    text = "Lovely kettle and it boils fast. The base did throw sparks once. Great colour too."
    (result,) = analyzer.analyze([text])
    assert result.sentiment.score > 0 and "safety" in result.flags


def test_the_span_is_the_dangers_clause_in_the_original_text(analyzer):
    text = "<p>ＯＫ</p>" + "屏幕很清晰。" * 300 + "昨天充电，電池突然起火了"
    (result,) = analyzer.analyze([Review(text=text, rating=5)])
    assert text[slice(*result.danger_span)] == "電池突然起火了"
