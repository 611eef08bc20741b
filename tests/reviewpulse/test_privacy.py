import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse.privacy import mask


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("电话", "13812345678", "找我"),
        ("打", "138 1234 5678", "，"),
        ("打", "+86-138-1234-5678", ""),
        ("手机", "１３８１２３４５６７８", "。"),
        ("座机", "010-62345678", ""),
        ("call ", "(415) 555-0132", " now"),
        ("call ", "415.555.0132", "."),
        ("on 2027-01-02 ", "13812345678", ""),
        ("邮箱", "zhang.san+shop@163.com", "联系"),
        ("mail ", "a_b@mail.example.co.uk", "."),
        ("身份证", "11010519491231002X", "被泄露"),
        ("SSN ", "123-45-6789", ""),
        ("快递", "SF1234567890123", "丢了"),
        ("see ", "112-1234567-1234567", ""),
        ("UPS ", "1Z999AA10123456784", " lost"),
        ("订单号：", "JD20AB7731", "，"),
        ("Order #", "48213", " came late"),
    ],
)
def test_personal_details_are_starred_out_in_place(before, secret, after):
    assert mask(before + secret + after) == before + "*" * len(secret) + after


@pytest.mark.parametrize(
    "text",
    [
        "20000mAh只能用3小时，花了1299.00元",
        "2027-01-02 10:05 下单，2027.1.5 到货",
        "1920x1080 屏幕，价位1000-2000",
        "RTX4090 and iPhone15ProMax, 5/5 @home",
        "I ordered 20000mAh; the order arrived",
        "phone 20000mAh",
        "666",
    ],
)
def test_product_facts_stay(text):
    assert mask(text) == text


@settings(derandomize=True, max_examples=200)
@given(st.text("0123456789 -.()+@aX电话", max_size=60))
def test_only_stars_replace_characters(text):
    assert all(new in (old, "*") for old, new in zip(text, mask(text), strict=True))


@pytest.mark.parametrize("unit", ["a", "1", "1 ", "11-", "a@", "a.", "a@a.", "order ", "(1", "qq"])
def test_long_repetitive_text_is_handled(unit):
    # A pattern that backtracks would not finish on these.
    text = unit * 300_000
    assert len(mask(text)) == len(text)
