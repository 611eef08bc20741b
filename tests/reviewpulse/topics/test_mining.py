import pytest

from reviewpulse.topics.associations import Associations
from reviewpulse.topics.mining import Evidence, mine, mine_associations
from tests.reviewpulse.topics.made_up import corpus, documents

PARTS = ["屏幕", "价格", "镜头", "电池", "做工"]
CAMERA = [
    *["价格 便宜:1", "屏幕 清晰:1", "电池 耐用:1", "做工 精细:1", "镜头 锐利:1"] * 60,
    *["便宜:1", "清晰:1", "不错:1", "棒:1"] * 20,
    *[f"{aspect} {opinion}:1" for aspect in PARTS for opinion in ("不错", "棒")] * 10,
    *["相机 不错:1"] * 60,
    *["相机 棒:1"] * 12,
    *["售价 便宜:1"] * 9,
    *["价格 公道:1", "镜头 +灰尘", "相机 +价格"] * 6,
    "电池 鲜艳:1",
]


@pytest.fixture(scope="module")
def mined():
    return mine_associations([documents(CAMERA[::2]), documents(CAMERA[1::2])])


def test_a_bare_opinion_implies_its_usual_aspect_unless_it_fits_anything(mined):
    assert mined.implied_by_opinion == {"便宜": "价格", "清晰": "屏幕"}


def test_rare_words_are_tied_to_their_own_aspect(mined):
    assert {aspect: list(words) for aspect, words in mined.own_opinions.items()} == {
        "价格": ["公道"]
    }
    assert {aspect: list(words) for aspect, words in mined.sub_aspects.items()} == {
        "镜头": ["灰尘"]
    }
    assert 0.5 < mined.own_opinions["价格"]["公道"] <= 1


@pytest.mark.parametrize("copies", [1, 30])
def test_global_words_grow_from_the_seeds_and_stop(copies):
    mined = mine_associations([documents(CAMERA)] * copies)
    assert (mined.global_aspects, mined.global_opinions) == (["相机"], ["不错", "棒"])


def test_an_aspect_of_one_category_is_not_implied_for_all():
    hotel = documents(["房间 干净:1", "干净:1", "早餐 丰盛:1", "前台 热情:1"] * 30, "hotel")
    assert mine_associations([hotel]).implied_by_opinion == {"干净": "房间"}
    shampoo = documents(["干净:1"] * 30, "shampoo")
    assert mine_associations([hotel, shampoo]).implied_by_opinion == {}


def test_new_evidence_overrides_the_base_only_where_it_is_strong(mined):
    batch = documents(["音质 清晰:1", "清晰:1", "耳罩 软:1"] * 30 + ["运费 便宜:1"] * 2)
    assert mine_associations([batch], mined).implied_by_opinion == {"便宜": "价格", "清晰": "音质"}


def test_an_implied_aspect_does_not_come_and_go_at_the_threshold(mined):
    evidence = Evidence()
    evidence.add_corpus(corpus([f"{aspect} 清晰:1" for aspect in PARTS] * 20 + ["清晰:1"] * 20))
    assert mine(evidence).implied_by_opinion == {}
    assert mine(evidence, earlier=mined).implied_by_opinion == {"清晰": "屏幕"}


def test_no_documents_add_nothing(mined):
    assert mine_associations([], mined) == mined
    assert mine_associations([]) == mine_associations([documents([""])]) == Associations()
