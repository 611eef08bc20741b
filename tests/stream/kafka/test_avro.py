from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse import Review, ReviewPulseError
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.options import InputOptions
from reviewpulse_stream.kafka.avro import AvroDecoder, RegistryUnavailable, key_and_value
from tests.stream.kafka.registry import BODY, GUID, KEY, MOMENT, VALUE, framed, serving_registry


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


@pytest.mark.parametrize("password", ["a/b+c=", "/x", "q?r#s", "a@b:c/d", "[::"])
def test_a_password_may_be_pasted_as_it_is(registry, monkeypatch, caplog, password):
    caplog.set_level("DEBUG")
    url = registry.url.replace("p%40ss", password)
    with pytest.raises(RegistryUnavailable) as caught:
        AvroDecoder(InputOptions(), url).decode(VALUE)
    monkeypatch.setattr(registry, "password", password.encode())
    assert AvroDecoder(InputOptions(), url).decode(VALUE).id == "7"
    assert password not in str(caught.value) + caplog.text


def with_header(decoder, name, stated, key=None, value=None):
    record = SimpleNamespace(key=key, value=value, headers=[("other", None), (name, stated)])
    key, value = key_and_value(decoder, record)
    return decoder.decode(value, key)


@pytest.mark.parametrize(
    ("name", "stated"),
    [
        ("__value_schema_id", framed(1)),
        ("__value_schema_id", b"\1" + GUID.bytes),
        ("apicurio.value.contentId", (1).to_bytes(8)),
    ],
)
def test_a_schema_id_in_a_header(decoder, registry, name, stated):
    for _ in range(2):
        assert with_header(decoder, name, stated, value=VALUE[5:]).text == "电池很差"
    assert len(registry.requests) == 1


def test_a_keys_header_and_bad_headers(decoder):
    key = framed(4, KEY, {"review_id": 7})[5:]
    assert with_header(decoder, "__key_schema_id", framed(4), key=key).id == "7"
    for stated in (b"x", b"\1" + bytes(16)):
        with pytest.raises(BadRecord):
            with_header(decoder, "__value_schema_id", stated, value=VALUE[5:])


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
