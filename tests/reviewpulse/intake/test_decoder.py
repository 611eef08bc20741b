import contextlib
import json
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewpulse import Review, ReviewPulseError
from reviewpulse.intake.decoder import ReviewDecoder, encode_review
from reviewpulse.intake.envelopes import MAX_DEPTH
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.fields import USUAL_NAMES
from reviewpulse.intake.options import InputOptions

MOMENT = datetime(2027, 1, 2, 2, 5, tzinfo=UTC)


def decode(record, key=None, **options):
    value = json.dumps(record).encode() if isinstance(record, dict) else record
    return ReviewDecoder(InputOptions(**options)).decode(value, key)


def refusal(record, key=None, **options):
    with pytest.raises(BadRecord) as caught:
        decode(record, key, **options)
    return caught.value


def test_a_full_record():
    record = {"id": "r1", "product_id": "sku-1", "text": " 续航太差\n", "category": "phone"}
    times = {"timestamp": "2027-01-02T10:05:00+08:00", "updated_at": "2027-01-02T02:05Z"}
    assert decode({**record, **times, "rating": 3, "follow_up": True}) == Review(
        **record, timestamp=MOMENT, updated_at=MOMENT, rating=3, follow_up=True
    )


def test_numbers_are_read_as_text_and_null_text_is_empty():
    assert decode({"text": 2333, "id": 10**22 + 1, "product_id": 7.0}) == Review(
        text="2333", id="10000000000000000000001", product_id="7"
    )
    assert decode({"text": None}, b"not an id") == Review(text="")


def test_usual_names_work_in_both_languages_and_any_case():
    expected = Review(text="很好", id="1", product_id="a", rating=5)
    assert decode({"评论内容": "很好", "评论ID": 1, "商品编号": "a", "评分": "5星"}) == expected
    assert decode({"reviewText": "很好", "Review ID": 1, "ASIN": "a", "STARS": 5}) == expected


def test_the_exact_name_wins():
    assert decode({"_id": {"$oid": "x"}, "id": "1", "content": "a", "text": "b"}) == Review(
        text="b", id="1"
    )


def test_nested_paths_and_a_field_turned_off():
    record = {"review": {"body": "很好"}, "items": [{"sku": 9}], "id": 3, "a.b": "phone"}
    review = decode(
        record,
        text_field="review.body",
        product_id_field="items.0.sku",
        category_field="a.b",
        rating_field="review.stars",
        id_field="",
    )
    assert review == Review(text="很好", product_id="9", category="phone")
    assert "'review.text'" in refusal(record, text_field="review.text").message


@pytest.mark.parametrize(
    "written",
    [
        "2027-01-02T10:05+08:00",
        "2027-01-02T02:05Z",
        "2027-01-02 10:05:00",
        "2027/1/2 10:05",
        "2027/1/2 10:05:00 +0800",
        "2027年1月2日 10:05",
        "20270102100500",
        "Jan 2, 2027 10:05 AM",
        "Sat Jan 02 2027 10:05:00 GMT+0800",
        "Sat, 02 Jan 2027 02:05:00 GMT",
        1798855500,
        1798855500.0,
        "1798855500000",
        1798855500000000,
    ],
)
def test_spellings_of_one_time(written):
    assert decode({"text": "", "time": written}, timezone="Asia/Shanghai").timestamp == MOMENT


@pytest.mark.parametrize("written", [None, "", 0, "0000-00-00 00:00:00", "0001-01-01T00:00:00Z"])
def test_spellings_of_no_time(written):
    assert decode({"text": "", "updated_at": written}).updated_at is None


@pytest.mark.parametrize(
    "written",
    ["01/02/2027", "昨天", "10:05", "Jan 2027", "2027-13-45", 2027, -5, True, [1], "9" * 400,
     "9999-12-31T23:59:59-08:00", "Jan 2 2027 10:05 CST"],
)  # fmt: skip
def test_unclear_times_are_refused(written):
    assert refusal({"text": "", "timestamp": written}).cause == "bad_timestamp"


def test_a_time_format_settles_the_order():
    review = decode({"text": "", "date": "02/01/2027 02:05"}, time_format="%d/%m/%Y %H:%M")
    assert review.timestamp == MOMENT


def test_deletions():
    gone = Review(text="", id="r1", deleted=True)
    assert decode(None, b"r1") == gone
    assert decode({"id": "r1", "deleted": True}) == gone
    assert decode({"deleted": "true"}, b"r1") == gone
    assert not decode({"text": "a", "deleted": "false"}).deleted
    assert refusal(None).cause == refusal({"deleted": True}).cause == "missing_id"


def test_labels_are_kept_and_their_namesakes_ignored():
    mention = {"aspect_span": [0, 2], "polarity": "negative"}
    labelled = decode({"text": "电池差", "sentiment": "Negative", "mentions": [mention]})
    assert (labelled.sentiment, labelled.mentions[0].aspect_span) == ("negative", (0, 2))
    other = {"text": "a", "sentiment": {"score": 1}, "mentions": ["@shop"], "score": "high"}
    assert decode(other) == Review(text="a")


def test_gbk_is_refused_until_the_encoding_is_set():
    value = '{"text": "电池很差"}'.encode("gbk")
    error = refusal(value)
    assert error.cause == "bad_encoding"
    assert "gb18030" in error.message
    assert decode(value, encoding="gb18030").text == "电池很差"


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b"ping from ops", "malformed_json"),
        (b"", "malformed_json"),
        (b'{"text": "a"', "malformed_json"),
        (b"\0\0\0\0\1\2a", "malformed_json"),
        (b"[1]", "not_an_object"),
        ({"note": "a"}, "missing_text"),
        ({"text": ["a"]}, "bad_field"),
        ({"text": "a", "id": "1.23457E+17"}, "bad_field"),
        ({"text": "a", "id": 1.2345678901234567e17}, "bad_field"),
        ({"text": "a", "product_id": "x" * 257}, "bad_field"),
        ({"text": "a", "deleted": "maybe"}, "bad_field"),
        ({"text": "a" * 100_001}, "oversized"),
        ({"text": "a", "photo": "a" * 2**20}, "oversized"),
        (b"[" * 500_000, "too_deep"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_their_cause(record, cause):
    assert refusal(record).cause == cause


def test_the_limits_themselves_are_accepted():
    def nested(depth):
        return b'{"text": "a", "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    assert decode(nested(MAX_DEPTH)).text == "a"
    assert refusal(nested(MAX_DEPTH + 1)).cause == "too_deep"
    assert len(decode({"text": "好{" * 50_000}).text) == 100_000


def test_messages_are_masked_and_on_one_line():
    message = refusal({"text": "a", "time": "call\n\x1b 13812345678"}).message
    assert "138" not in message
    assert message.isprintable()


def test_a_sent_review_reads_back_under_any_settings():
    review = Review(text="电池很差", id="r1", timestamp=MOMENT, rating=1, follow_up=True)
    assert decode(encode_review(review), encoding="gb18030", text_field="a.b") == review


@pytest.mark.parametrize(
    "options", [{"encoding": "klingon"}, {"encoding": "hex"}, {"timezone": "Beijing"}]
)
def test_unknown_settings_are_named(options):
    with pytest.raises(ReviewPulseError, match=next(iter(options))):
        InputOptions(**options)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
    | st.text("0123456789-/:. TZ+", max_size=24),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)  # fmt: skip


@settings(
    derandomize=True, max_examples=150, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(st.dictionaries(st.sampled_from(list(USUAL_NAMES)), JSON, max_size=3))
def test_any_record_is_refused_or_survives_sending(record):
    with contextlib.suppress(BadRecord):
        review = decode({"text": "a", **record})
        assert ReviewDecoder(InputOptions()).decode(encode_review(review)) == review


def test_attributes_are_found_and_survive_sending():
    record = {"text": "a", "appVersion": "5.3", "国家": "CA", "柜台": "西单", "userName": "Li"}
    assert decode(record).attributes == {"version": "5.3", "region": "CA"}
    review = decode(record, attribute_fields=("store=柜台", "region="))
    assert review.attributes == {"version": "5.3", "store": "西单"}
    assert decode(encode_review(review)) == review


def test_attributes_are_bounded_and_name_no_customer():
    record = {
        "text": "a",
        "location": "12 Oak Street",
        "source": "ann@example.com",
        "色": "x" * 500,
    }
    assert decode(record, attribute_fields=("色",)).attributes == {
        "色": "x" * 100,
        "channel": "*" * 15,
    }
    with pytest.raises(ReviewPulseError, match="at most 20"):
        InputOptions(attribute_fields=tuple(map(str, range(16))))
    forged = encode_review(Review(text="a", attributes={"a": "x" * 500}))
    assert refusal(forged).cause == "malformed_json"
