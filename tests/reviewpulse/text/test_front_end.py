import json
import random
from importlib.resources import files

import jieba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse.lang import RULES
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import segment
from reviewpulse.text.split import MAX_SENTENCE_WORDS

PIECES = [
    *"好差屏幕質Ａａé1５,，。.!？ \n\t\u200b\ufe0f👍🏽-+'",
    "&amp;",
    "&hellip;",
    "<br />",
    "n't",
]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=30).map("".join)


def grouped(text, language, level):
    cut = segment(normalise([text]), np.array([0]), language)
    spans = cut.clause_spans if level == "clauses" else cut.spans(cut.sentence_bounds)
    return [text[start:end] for start, end in cut.source.origins[spans]]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("質量很差，ＵＳＢ３口", "质量很差,usb3口"),
        ("Café isn’t OK", "cafe isn't ok"),
        ("好&hellip;<br />差&amp;quot;", '好…\n差"'),
        ("屏\u200b幕👍🏽\ufeff", "屏幕👍"),
        ("a < b and c > d &nonsense;", "a < b and c > d &nonsense;"),
    ],
)
def test_normalises(text, plain):
    assert normalise([text]).texts() == [plain]


@settings(derandomize=True, deadline=None)
@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from(["zh", "en"]))
def test_words_keep_their_place_in_the_original(batch, language):
    cut = segment(normalise(batch), np.arange(len(batch)), language)
    bounds = cut.review_word_bounds
    for review, text in enumerate(batch):
        for word in range(bounds[review], bounds[review + 1]):
            start, end = cut.source.origins[[cut.starts[word], cut.ends[word]]]
            assert normalise([text[start:end]]).texts() == [cut.words[word]]


def test_spaces_between_chinese_words_end_clauses():
    assert grouped("送货快  盒子 Type C 口松", "zh", "clauses") == ["送货快 ", "盒子 Type C 口松"]


def test_sentences_end_at_stops_and_newlines_but_not_in_numbers():
    assert grouped("好！！差\n一般", "zh", "sentences") == ["好！", "差", "一般"]
    assert grouped("It is 2.5 kg. Too heavy", "en", "sentences") == ["It is 2.5 kg.", "Too heavy"]


@pytest.mark.parametrize("alphabet", ["电池很差", "好!?", "ab "])
def test_no_sentence_is_longer_than_the_limit(alphabet):
    text = "".join(random.Random(0).choices(alphabet, k=5000))
    cut = segment(normalise([text]), np.array([0]), "zh")
    assert np.diff(cut.sentence_bounds).max() <= MAX_SENTENCE_WORDS


def test_the_port_cuts_as_jieba_does():
    lines = (files("reviewpulse_stream") / "demo/sample.jsonl").read_text("utf-8").splitlines()
    sample = normalise([json.loads(line)["text"] for line in lines]).texts()
    chinese = [text for text in sample if not text.isascii()]
    same = sum(RULES["zh"].cut(text) == jieba.lcut(text) for text in chinese)
    assert same / len(chinese) > 0.95
