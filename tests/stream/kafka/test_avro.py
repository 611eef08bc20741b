import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse import Review, ReviewPulseError
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.options import InputOptions
from reviewpulse_stream.kafka.avro import AvroDecoder, RegistryUnavailable
from tests.stream.kafka.registry import BODY, KEY, MOMENT, VALUE, framed, serving_registry


@pytest.fixture(scope="module")
def registry():
    with serving_registry() as server:
        yield server


@pytest.fixture
def decoder(registry):
    registry.requests.clear()
    return AvroDecoder(InputOptions(), registry.url)


def test_a_schema_is_fetched_once(decoder, registry):
    reviews = [decoder.decode(VALUE, None) for _ in range(3)]
    assert reviews == [Review(text="电池很差", id="7", timestamp=MOMENT)] * 3
    assert registry.requests == ["/schemas/ids/1"]


def test_references_and_nested_fields(registry):
    decoder = AvroDecoder(InputOptions(text_field="body.words"), registry.url)
    assert decoder.decode(framed(2, BODY, {"words": "很好"}), None).text == "很好"


def test_json_is_read_framed_or_not(decoder):
    assert decoder.decode(b'{"text": "a"}').text == "a"
    assert decoder.decode(framed(5) + b'{"text": "b"}').text == "b"


@pytest.mark.parametrize("key", [b"7", framed(3, "string", "7"), framed(4, KEY, {"review_id": 7})])
@pytest.mark.parametrize("id_field", [None, "after.review_id"])
def test_tombstones(registry, key, id_field):
    decoder = AvroDecoder(InputOptions(id_field=id_field), registry.url)
    assert decoder.decode(None, key) == Review(text="", id="7", deleted=True)


@pytest.mark.parametrize(
    "value",
    [VALUE[:-3], VALUE + b"x", framed(6), framed(8), framed(99), framed(7) + b"\2" * 500_000],
    ids=["short", "long", "protobuf", "invalid schema", "unknown id", "endless nesting"],
)
def test_a_bad_record_is_refused(decoder, value):
    with pytest.raises(BadRecord) as caught:
        decoder.decode(value)
    assert caught.value.cause == "malformed_avro"


def test_an_outage_is_not_the_records_fault(decoder, registry, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(registry, "down", True)
        with pytest.raises(RegistryUnavailable):
            decoder.decode(VALUE)
    assert decoder.decode(VALUE).id == "7"


def test_nor_is_a_wrong_address_or_password(registry):
    for url in (registry.url + "/elsewhere", registry.url.replace("p%40ss", "secret")):
        with pytest.raises(RegistryUnavailable) as caught:
            AvroDecoder(InputOptions(), url).decode(VALUE)
        assert "me:" not in str(caught.value)


def test_nor_is_an_answer_that_holds_no_schema(decoder):
    with pytest.raises(RegistryUnavailable):
        decoder.decode(framed(9))


def test_only_web_addresses_are_taken():
    with pytest.raises(ReviewPulseError, match="http"):
        AvroDecoder(InputOptions(), "registry:8081")


def test_any_bytes_give_a_review_or_a_refusal(decoder):
    @settings(derandomize=True, max_examples=300, deadline=None)
    @given(st.binary(max_size=24))
    def check(body):
        try:
            assert isinstance(decoder.decode(framed(1) + body), Review)
        except BadRecord as error:
            assert error.message

    check()
