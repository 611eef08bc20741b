"""The examples of the SWS-LDA paper, through the starter bundle's own tags and arcs."""

import msgspec
import numpy as np
import pytest

from reviewpulse.aspects.extractor import Extractor
from reviewpulse.aspects.intensity import strength
from reviewpulse.aspects.rules import BARE_OPINION, COMPOUND, SUBJECT_OBJECT, SUBJECT_OPINION
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import segment
from reviewpulse.text.vocabulary import Vocabulary


@pytest.fixture(scope="module")
def rule_pairs(analyzer):
    files = analyzer.bundle.files_of("zh")
    vocabulary = msgspec.json.decode(files["vocabulary.json"], type=Vocabulary)
    extractor = Extractor(files)

    def pairs(text):
        encoded = vocabulary.encode(segment(normalise([text]), np.array([0]), "zh"))
        words = [*encoded.text.words, None]
        return {(rule, words[a], words[b]) for rule, a, b in extractor.extract(encoded).rule_pairs}

    return pairs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("这款相机非常不错", {(SUBJECT_OPINION, "相机", "不错")}),
        ("屏幕大而且像素很高", {(SUBJECT_OPINION, "屏幕", "大"), (SUBJECT_OPINION, "像素", "高")}),
        ("价格很公道", {(SUBJECT_OPINION, "价格", "公道")}),
        ("做工很精细", {(SUBJECT_OPINION, "做工", "精细")}),
        ("很便宜", {(BARE_OPINION, None, "便宜")}),
        ("电池续航力很强大", {(COMPOUND, "电池", "续航力"), (SUBJECT_OPINION, "续航力", "强大")}),
        ("镜头有灰尘", {(SUBJECT_OBJECT, "镜头", "灰尘")}),
    ],
)
def test_rules_1_to_3(rule_pairs, text, expected):
    assert rule_pairs(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("屏幕大而且像素很高", [("屏幕", "大", "positive"), ("像素", "很高", "positive")]),
        ("很便宜", [("价格", "很便宜", "positive")]),
        ("电池续航力很强大", [("电池续航力", "很强大", "positive")]),
        ("镜头有灰尘", [("镜头", "有灰尘", "negative")]),
        ("价格很贵", [("价格", "很贵", "negative")]),
        ("价格不贵", [("价格", "不贵", "positive")]),
        ("价格不很贵", [("价格", "不很贵", "positive")]),
        ("屏幕很不清晰", [("屏幕", "很不清晰", "negative")]),
    ],
)
def test_the_examples_become_mentions(analyzer, text, expected):
    (result,) = analyzer.analyze([text])
    assert [(m.aspect, m.opinion, m.polarity) for m in result.mentions] == expected


@pytest.mark.parametrize(
    "phrases",
    [
        ["有点慢", "慢", "很慢", "实在太慢"],
        ["不很快", "不快", "很不快", "一点也不快"],
        ["不太稳", "不错", "很不错", "稳极了"],
        ["a bit slow", "slow", "very slow", "way too slow"],
        ["isn't very fast", "not fast", "really not fast", "terrible"],
    ],
)
def test_rule_4_has_four_levels_and_order_matters(phrases):
    assert [strength(phrase) for phrase in phrases] == [0.3, 0.5, 0.7, 0.9]
