from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse_stream.kafka.chunks import ChunkJoiner, chunk_key, split

ROOM = 30


def joined(records):
    joiner = ChunkJoiner()
    for key, chunk in records:
        joiner.add(key, chunk)
    return joiner.values


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.text(max_size=3), st.binary(max_size=200)))
def test_values_survive_being_cut(values):
    records = [record for name, value in values.items() for record in split(name, value, ROOM)]
    assert all(len(key) + len(chunk) <= ROOM for key, chunk in records)
    assert joined(records) == values


def test_parts_of_two_versions_are_never_joined():
    old, new = (list(split("model", letter * 30, ROOM)) for letter in (b"a", b"b"))
    assert joined([old[0], *new[1:]]) == {}
    assert joined([old[0], old[2], *new]) == {"model": b"b" * 30}


def test_a_tombstone_deletes_the_value():
    records = [*split("model", b"a" * 30, ROOM), (chunk_key("model", 0), None)]
    assert joined(records) == {"model": None}
