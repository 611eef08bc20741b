import base64
import io
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse import Review, ReviewPulseError
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.options import InputOptions
from reviewpulse_stream.avro import AvroDecoder, RegistryUnavailable


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
REVIEW = record("Review", review_id="long", content=["null", "string"], created_at=MILLIS)
BODY = record("Body", words="string")
KEY = record("Key", review_id="long")
CHAIN = record("Chain", next=["null", "Chain"], text="string")
PAGES = {
    "/schemas/ids/1": {"schema": json.dumps(REVIEW)},
    "/schemas/ids/2": {
        "schema": json.dumps(record("Outer", body="Body")),
        "references": [{"name": "Body", "subject": "body", "version": 3}],
    },
    "/subjects/body/versions/3": {"schema": json.dumps(BODY)},
    "/schemas/ids/3": {"schema": '"string"'},
    "/schemas/ids/4": {"schema": json.dumps(KEY)},
    "/schemas/ids/5": {"schema": "{}", "schemaType": "JSON"},
    "/schemas/ids/6": {"schema": "message A {}", "schemaType": "PROTOBUF"},
    "/schemas/ids/7": {"schema": json.dumps(CHAIN)},
    "/schemas/ids/8": {"schema": json.dumps(record("Odd", text="Unknown"))},
}
MOMENT = datetime(2027, 1, 2, tzinfo=UTC)


def framed(schema_id, schema=None, value=None):
    out = io.BytesIO()
    if schema:
        fastavro.schemaless_writer(out, schema, value)
    return b"\0" + schema_id.to_bytes(4) + out.getvalue()


VALUE = framed(1, REVIEW, {"review_id": 7, "content": "电池很差", "created_at": MOMENT})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.headers["Authorization"] != "Basic " + base64.b64encode(b"me:p@ss").decode():
            status, page = 401, {"error_code": 401}
        elif self.server.down or self.path.startswith("/elsewhere"):
            status, page = (503 if self.server.down else 404), {}
        else:
            status = 200 if self.path in PAGES else 404
            page = PAGES.get(self.path, {"error_code": 40403})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def registry():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.down = [], False
        server.url = f"http://me:p%40ss@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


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
def test_tombstones(decoder, key):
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
