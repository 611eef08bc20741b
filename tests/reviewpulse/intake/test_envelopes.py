"""Records as change capture and Kafka Connect deliver them."""

import json

import pytest

from reviewpulse import Review
from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.options import InputOptions

ROW = {"id": 72, "product_id": "p", "content": "屏幕很差"}
REVIEW = Review(text="屏幕很差", id="72", product_id="p")
GONE = Review(text="", id="72", deleted=True)
SOURCE = {"source": {"table": "reviews", "version": "3.0.1"}, "ts_ms": 1_791_000_000_000}


def decode(record, key=None, **options):
    value = None if record is None else json.dumps(record).encode()
    return ReviewDecoder(InputOptions(**options)).decode(value, key)


def connect(payload):
    return {"schema": {"type": "struct", "fields": []}, "payload": payload}


def debezium(op, before=None, after=None):
    return {"before": before, "after": after, "op": op, **SOURCE}


def canal(kind):
    return {"database": "shop", "table": "reviews", "type": kind, "data": [ROW], "id": 9}


@pytest.mark.parametrize(
    "record",
    [
        connect(ROW),
        connect(json.dumps(ROW)),
        debezium("c", after=ROW),
        debezium("u", ROW | {"content": "old"}, ROW),
        debezium("r", after=json.dumps(ROW)),
        connect(debezium("c", after=ROW)),
        ROW | {"__op": "u", "__deleted": "false"},
        canal("INSERT"),
        json.dumps(ROW),
    ],
)
def test_the_row_inside_is_the_review(record):
    assert decode(record) == REVIEW


@pytest.mark.parametrize(
    "record",
    [
        debezium("d", ROW),
        connect(debezium("d", ROW)),
        debezium("d", {"id": 72, "content": "", "updated_at": "1970-01-01T00:00:00Z"}),
        debezium("d"),
        ROW | {"__op": "d"},
        canal("DELETE"),
        connect(None),
    ],
)
def test_a_deletion_withdraws_it(record):
    assert decode(record, b'{"id":72}') == GONE


@pytest.mark.parametrize(
    "key",
    [b"72", b'"72"', b'{"id":72}', b'{"shop": 1, "id": 72}', b'{"pk": 72}', b"Struct{id=72}",
     json.dumps(connect({"id": 72})).encode(), json.dumps(connect(72)).encode()],
)  # fmt: skip
@pytest.mark.parametrize("id_field", [None, "after.id", "payload.after.id"])
def test_a_tombstone_is_keyed_in_many_ways(key, id_field):
    if id_field and b"pk" in key:
        with pytest.raises(BadRecord, match="needs the review's id"):
            decode(None, key, id_field=id_field)
    else:
        assert decode(None, key, id_field=id_field) == GONE


def test_paths_into_the_envelope_keep_working():
    paths = {"id_field": "after.id", "text_field": "after.content", "timestamp_field": "ts_ms"}
    review = decode(debezium("c", after=ROW), category_field="source.table", **paths)
    assert (review.id, review.category, review.timestamp.year) == ("72", "reviews", 2026)
    assert decode(debezium("d", ROW), **paths) == GONE


def test_a_row_without_a_known_id_goes_by_its_key():
    key = b'{"shop": "a", "seq": 5}'
    review = decode(debezium("c", after={"shop": "a", "seq": 5, "content": "好"}), key)
    assert review.id == decode(None, key).id == "a:5"


def test_an_id_of_several_fields():
    def id_of(shop, number):
        return decode({"shop": shop, "id": number, "text": ""}, id_field="shop+id").id

    assert id_of("a", 1) == decode(None, b"Struct{id=1,shop=a}", id_field="shop+id").id == "a:1"
    assert id_of("a:b", "c") != id_of("a", "b:c")
    assert id_of("a", None) is None


@pytest.mark.parametrize(
    "record",
    [debezium("t"), debezium("u", after=ROW | {"content": "__debezium_unavailable_value"})],
)
def test_an_event_without_the_review_replaces_nothing(record):
    with pytest.raises(BadRecord):
        decode(record)


def test_a_title_and_a_follow_up_are_read_after_the_text():
    record = {"title": "Hot", "text": "Fine.", "appendComment": {"content": "It smoked"}}
    review = decode(record)
    assert review.text.startswith("Fine.")
    parts = {name: review.text[start:end] for name, (start, end) in review.appended.items()}
    assert parts == {"title": "Hot", "appendComment.content": "It smoked"}
    assert decode(record, title_field="", follow_up_text_field="") == Review(text="Fine.")
    assert decode({"title": "Fire Emblem", "review": "Fun", "hour_played": 3}).text == "Fun"


def test_a_vague_name_changes_no_count_and_refuses_nothing():
    assert decode({"text": "a", "code": 200, "app": "api", "at": "home"}) == Review(text="a")
    with pytest.raises(BadRecord):
        decode({"message": "ping"})
