import pytest

from reviewpulse.text.replies import customer_words


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("拉链卡住了\n店家回复：我们的拉链很顺滑", "拉链卡住了"),
        ("拉链卡住了【商家回复】质量很好 追评：已经断了", "拉链卡住了 追评：已经断了"),
        ("漏水。掌柜回复：亲，不会漏水的哦", "漏水。"),
        ("Cold soup.\nResponse from the owner 2 days ago\nIt is always hot.", "Cold soup."),
        ("(Translated by Google) Noisy.\n\n(Original)\nうるさい", "Noisy."),
        ("问了三次，客服回复：不能退", "问了三次，客服回复：不能退"),
        ("The seller's response: none at all.", "The seller's response: none at all."),
    ],
)
def test_only_the_customers_words_stay_and_none_moves(text, kept):
    own = customer_words(text)
    assert len(own) == len(text)
    assert " ".join(own.replace("\0", "").split()) == kept


def test_a_mentions_words_hold_no_tags(analyzer):
    text = "<b>音质</b><i>太差</i>，[b]物流[/b]很<u>慢</u>"
    (result,) = analyzer.analyze([text])
    assert {mention.group for mention in result.mentions} == {"sound", "delivery"}
    for mention in result.mentions:
        assert mention.opinion == text[slice(*mention.opinion_span)]
        assert not set("<>[]") & set(f"{mention.aspect}{mention.opinion}")
