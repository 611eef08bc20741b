import json
import math
import subprocess
import sys
from importlib.resources import files

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse import Review

PIECES = [
    *[
        "屏幕",
        "電池",
        "很",
        "不",
        "清晰",
        "太差",
        "漏水",
        "价格便宜",
        "the ",
        "Battery ",
        "is ",
        "bad",
    ],
    *[*"，。！ \n.-+5Ａ\u200b👍🏽", "&hellip;", "<br>", "&#x597d;"],
]


def said(analyzer, text):
    return analyzer.analyze([text])[0].mentions


def test_a_mixed_review(analyzer):
    review = Review(text="屏幕很清晰，续航太差", id="r1", product_id="sku-1", category="phone")
    (result,) = analyzer.analyze([review])
    assert (result.id, result.product_id, result.language) == ("r1", "sku-1", "zh")
    assert result.sentiment.key_sentence == (0, 10)
    assert [msgspec.structs.astuple(mention)[:7] for mention in result.mentions] == [
        ("屏幕", (0, 2), "很清晰", (2, 5), "screen", "positive", 0.7),
        ("续航", (6, 8), "太差", (8, 10), "battery", "negative", -0.9),
    ]
    assert result.topics


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES) | st.characters()).map("".join), max_size=4))
def test_any_text_gets_a_well_formed_result(analyzer, texts):
    for text, result in zip(texts, analyzer.analyze(texts), strict=True):
        if result.sentiment is None:
            assert result.flags and not result.mentions
            continue
        start, end = result.sentiment.key_sentence
        assert 0 <= start < end <= len(text)
        assert -1 <= result.sentiment.score <= 1 and 1 <= result.sentiment.stars <= 5
        for mention in result.mentions:
            assert text[slice(*mention.opinion_span)] == mention.opinion != ""
            if mention.aspect_span:
                assert text[slice(*mention.aspect_span)] == mention.aspect != ""
            sign = (mention.intensity > 0) - (mention.intensity < 0)
            assert mention.polarity == ["neutral", "positive", "negative"][sign]
            assert 0 < mention.confidence <= 1
        assert len({(m.aspect_span, m.opinion_span) for m in result.mentions}) == len(
            result.mentions
        )


@pytest.mark.parametrize("effort", ["analyzer", "careful_analyzer"])
def test_a_result_does_not_depend_on_its_batch(request, effort):
    analyzer = request.getfixturevalue(effort)
    lines = (files("reviewpulse_stream") / "demo/sample.jsonl").read_text("utf-8").splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    for text, together in zip(texts, analyzer.analyze(texts), strict=True):
        assert analyzer.analyze([text]) == [together]


def test_intensity_grows_with_the_degree(analyzer):
    texts = ["耳机有点重", "耳机很重", "耳机实在太重了"]
    slight, strong, extreme = (said(analyzer, text)[0].intensity for text in texts)
    assert 0 > slight > strong > extreme


def test_the_order_of_negation_and_degree_matters(analyzer):
    assert abs(said(analyzer, "价格不很贵")[0].intensity) <= 0.3
    assert said(analyzer, "价格很不便宜")[0].intensity <= -0.7


def test_an_implied_aspect_has_a_group_and_no_span(analyzer):
    (mention,) = said(analyzer, "很便宜")
    assert (mention.group, mention.aspect_span, mention.polarity) == ("price", None, "positive")


def test_a_repeated_complaint_keeps_finite_scores(analyzer):
    (result,) = analyzer.analyze(["电池很差，" * 400])
    assert math.isfinite(result.sentiment.score) and result.sentiment.label == "negative"
    assert {(m.group, m.polarity) for m in result.mentions} == {("battery", "negative")}


@pytest.mark.parametrize(
    ("filler", "end"),
    [
        ("星期二下午去取的件。", "拉链太差了"),
        ("We picked it up on Tuesday. ", "The zipper is awful"),
    ],
)
def test_the_end_of_a_long_review_counts(analyzer, filler, end):
    text = filler * (90_000 // len(filler)) + end
    assert said(analyzer, text)[-1].opinion_span[0] > len(text) - len(end)


@pytest.mark.parametrize("unit", ["电池很差屏幕很好", "a", "1", "&", "<a x=", "很", "! ?"])
def test_a_hundred_thousand_characters_without_a_break(analyzer, unit):
    (result,) = analyzer.analyze([unit * (100_000 // len(unit))])
    assert result.sentiment or result.flags


def test_grouping_takes_the_given_category_and_is_other_when_unsure(analyzer):
    hotel = "房间很干净，前台服务热情，早餐也不错"
    results = analyzer.analyze([hotel, Review(text=hotel, category="民宿"), "还行"])
    assert [result.grouping_category for result in results] == ["hotel", "民宿", "other"]
    assert results[1].category.label == "hotel"


def test_a_deleted_review_is_flagged_and_not_scored(analyzer):
    (result,) = analyzer.analyze([Review(text="电池很差", id="r1", deleted=True)])
    assert (result.flags, result.sentiment, result.mentions) == (["deleted"], None, [])


def test_contact_details_are_not_topic_words(analyzer):
    text = "客服很敷衍，联系 zhangwei@example.com 或 13812345678"
    _, (documents,) = analyzer.analyze_for_learning([text])
    assert "敷衍" in documents.words
    assert not any(word.isascii() for word in documents.words)


def test_a_lone_string_is_refused(analyzer):
    with pytest.raises(TypeError, match="list"):
        analyzer.analyze("电池很差")


def test_the_engine_imports_no_kafka_torch_or_prometheus():
    program = (
        "import sys; from reviewpulse import Analyzer; Analyzer.load().warm_up();"
        "print(*{'torch', 'faust', 'aiokafka', 'prometheus_client'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
