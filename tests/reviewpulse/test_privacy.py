import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse import Review
from reviewpulse.privacy import mask

GAPS = [*"/_~，—\u00a0\u2011\n\u200b一", " - ", "\r\n", "&nbsp;", "<br>"]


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
        *(("请打", gap.join(["138", "1234", "5678"]), "处理") for gap in GAPS),
        ("打", "一三八一二三四五六七八", "找我"),
        ("打", "幺三八1234五六七八", "找我"),
        ("打", "①③⑧①②③④⑤⑥⑦⑧", ""),
        ("打", "1 3 8 1 2 3 4 5 6 7 8", ""),
        ("电话：", "6234 5678", ""),
        ("電話：", "6234 5678", ""),
        ("phone ", "555-1234", "."),
        ("London: ", "+44 20 7946 0958", ""),
        ("邮箱", "张三@example.com", "联系"),
        ("mail ", "zoë.müller@example.com", "."),
        ("mail ", "ann&#64;example.com", "."),
        ("mail ", "ann.lee at gmail dot com", "."),
        ("快加我微信", "wxid_ab12cd34ef", "处理"),
        ("加我微信", "xiaoming", "退款"),
        ("ＶＸ：", "ａｂｃ＿８８", ""),
        ("微\u200b信号", "lily-2020", ""),
        ("my Instagram is ", "@ann.lee", " ok"),
        ("ask ", "@ann_lee", "!"),
        ("我叫", "王小明", "，很失望"),
        ("收货人：", "欧阳娜娜", "，"),
        ("收件人", "张三", "电话没人接"),
        ("My name is ", "Ann B. Lee", " and it broke"),
        ("my name is ", "ann lee", ", it broke"),
        ("收货地址：", "北京市朝阳区建国路88号3号楼502室", "，快递没送"),
        ("收货地址", "上海市浦东新区幸福小区5栋301", "一直没人送"),
        ("我住在", "杭州市文三路12号", "，没送来"),
        ("My address is ", "12 N. Oak Street, Apt 4B, Springfield, IL 62704", ". It broke"),
        ("they shipped it to ", "221b baker st", " again"),
        ("送到了", "北京市朝阳区望京西园412号楼3单元502", "，敲门没人"),
        ("补发：", "广东省深圳市科苑路18号2单元301", ""),
        ("They left it at ", "42 Wallaby Way, Sydney", " again"),
        ("Address: ", "Flat 3, 14 Rose Street, London E1 6AN", ""),
        ("联系", "王小明13912345678", ""),
        ("Sincerely,\n", "Mary Jane Watson", ""),
        ("The name on the order is ", "Alice Cooper", "."),
        ("加我V：", "abc_8899", ""),
        ("微信搜", "happy_mom88", ""),
        ("follow me ", "@sarahbakes", "!"),
        ("see facebook.com/", "john.smith.123", ""),
        ("email ", "john dot smith at example dot com", "."),
        ("email ", "jsmith(at)company.co.uk", ""),
        ("车牌号", "京A12345", "被泄露"),
        ("my password is ", "Hunter2!", " and it fails"),
        ("card ", "4111 1111 1111 1111", ""),
        ('{"text": "', "\\u0031\\u0033\\u0038\\n1234\\n5678", '"'),
        ('{"text": "\\u52a0\\u5fae\\u4fe1', "lily2020", '"'),
        ('{"userName": "', "Ann Lee", '", "text": 5'),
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
        "23333333 哈哈",
        "原价1299.00-1599.00，现在 1999/2999/3999",
        "尺码 36 37 38 39 40，身高165 170 175",
        "12000000像素，20270102 生产，型号 KX1234567",
        "预算1800一2000，用了一两年，七七八八的",
        "我叫了外卖，我叫客服退款，地址写错了，送到楼下就走",
        "微信支付很方便，微信iPhone版闪退",
        "My name is on the box and my name is misspelled. Brand name: Acme",
        "It shipped to me in 2 days, the address was wrong, Instagram is broken",
        "我是高中生，本人高度近视，住的3号楼502室很吵",
        "This is Best Buy at its worst: it went to 3 other place and the password is wrong",
    ],
)
def test_product_facts_stay(text):
    assert mask(text) == text


def test_a_weak_cue_gives_a_name_away_only_before_another_detail():
    assert mask("我是王丽华，电话13812345678") == "我是***，电话***********"
    assert mask("This is Mike Brown, order 48213") == "This is **********, order *****"


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(st.sampled_from("0123456789 -.()+@aX电话一\u200b&#;\\u\ud83d"), max_size=60).map(
        "".join
    )
)
def test_only_stars_replace_characters(text):
    assert all(new in (old, "*") for old, new in zip(text, mask(text), strict=True))


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "1",
        "1 ",
        "11-",
        "a@",
        "a.",
        "a@a.",
        "order ",
        "(1",
        "qq",
        "1a",
        "地址路",
        "我叫",
        "\\",
        "name: ",
        "address 1 a ",
        "电话1 ",
        "a dot ",
        "北京市1室",
        " at 1 A",
        "王明13812345678 ",
    ],
)
def test_long_repetitive_text_is_handled(unit):
    # A pattern that backtracks would not finish on these.
    text = unit * (100_000 // len(unit))
    assert len(mask(text)) == len(text)


SPELLINGS = ["0123456789", "０１２３４５６７８９", "零一二三四五六七八九"]
WORDS = st.sampled_from(["", "客服", "态度太差，", " call me ", "。\n", "😡"])


@settings(derandomize=True, max_examples=300)
@given(
    st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True),
    st.sampled_from(SPELLINGS),
    st.sampled_from(["", *(gap for gap in GAPS if gap != "一")]),
    WORDS,
    WORDS,
    st.booleans(),
)
def test_a_mobile_number_is_hidden_however_it_is_spelled(
    number, digits, gap, before, after, escape
):
    number = number.translate(str.maketrans(SPELLINGS[0], digits))
    parts = [before, gap.join([number[:3], number[3:7], number[7:]]), after]
    if escape:
        parts = [json.dumps(part)[1:-1] for part in parts]
    masked = mask("".join(parts))
    assert masked == parts[0] + "*" * len(parts[1]) + parts[2]
    assert mask(masked) == masked


def test_a_result_holds_no_number_and_its_spans_fit_the_masked_text(analyzer):
    texts = [
        "客服13812345678态度太差",
        "快递员138 1234 5678很差",
        "My name is Ann Lee, awful service",
    ]
    for text, result in zip(
        texts, analyzer.analyze(Review(text=text) for text in texts), strict=True
    ):
        assert result.mentions
        written = msgspec.json.encode(result.mentions).decode()
        assert not any(secret in written for secret in ("1234", "5678", "Ann", "Lee"))
        for mention in result.mentions:
            assert mention.opinion == mask(text)[slice(*mention.opinion_span)]
