"""The stored forms of topic data: versioned MessagePack that holds only numbers and text."""

import zlib
from typing import TypeVar

import msgspec
import numpy as np

from reviewpulse.errors import ReviewPulseError
from reviewpulse.topics.identity import Identity
from reviewpulse.topics.model import USAGE, TopicModel
from reviewpulse.topics.pairs import PAIR

VERSION = 1
MAX_BYTES = 64 << 20
"""Of one value once inflated: fifty times the largest that is ever written."""

Value = TypeVar("Value")


class UnreadableTopicsError(ReviewPulseError):
    """Stored topic data is damaged, or in a format that this release cannot read."""


class StoredModel(msgspec.Struct):
    """A topic model in the form in which it is stored."""

    words: list[str]
    topics: int
    cells: bytes
    """A bit for each word and topic, set if it has a count."""
    counts: bytes
    opinion_masses: bytes
    pairs: dict[str, bytes]
    word_usage: dict[str, bytes]
    topic_usage: dict[str, bytes]
    identities: list[Identity]
    weight: float
    learnt: int
    squared_weights: tuple[float, ...]


def model_key(language: str, category: str) -> str:
    return f"{language}/model/{category}"


def associations_key(language: str) -> str:
    return f"{language}/associations/"


def split_key(key: str) -> list[str]:
    """The language, the kind of value, and its name."""
    return key.split("/", 2)


def pack(value: object, level: int = 1) -> bytes:
    return bytes([VERSION]) + zlib.compress(msgspec.msgpack.encode(value), level)


def is_this_version(data: bytes) -> bool:
    return data[:1] == bytes([VERSION])


def unpack(data: bytes, kind: type[Value]) -> Value:
    if not is_this_version(data):
        raise UnreadableTopicsError(f"the topic data is not in format {VERSION}")
    try:
        return msgspec.msgpack.decode(
            zlib.decompressobj().decompress(data[1:], MAX_BYTES), type=kind
        )
    except (zlib.error, ValueError) as error:
        raise UnreadableTopicsError(f"the topic data is damaged: {error}") from error


def pack_bundle(models: dict[str, bytes]) -> bytes:
    """Each model stays packed, so that only those in use are ever decoded."""
    return pack(models, level=0)


def unpack_bundle(data: bytes) -> dict[str, bytes]:
    return unpack(data, dict[str, bytes]) if data else {}


def pack_model(model: TopicModel, level: int = 1) -> bytes:
    held = model.counts > 0
    stored = StoredModel(
        words=model.words,
        topics=model.topics,
        cells=np.packbits(held).tobytes(),
        counts=model.counts[held].astype("<f4").tobytes(),
        opinion_masses=model.opinion_masses.astype("<f4").tobytes(),
        pairs=_columns(model.pairs),
        word_usage=_columns(model.word_usage),
        topic_usage=_columns(model.topic_usage),
        identities=model.identities,
        weight=model.weight,
        learnt=model.learnt,
        squared_weights=model.squared_weights,
    )
    return pack(stored, level)


def unpack_model(data: bytes) -> TopicModel:
    stored = unpack(data, StoredModel)
    try:
        bits = np.unpackbits(np.frombuffer(stored.cells, np.uint8)).view(np.bool_)
        held = bits[: len(stored.words) * stored.topics].reshape(len(stored.words), stored.topics)
        counts = np.zeros(held.shape, np.float32)
        counts[held] = np.frombuffer(stored.counts, "<f4")
        masses = np.frombuffer(stored.opinion_masses, "<f4").reshape(2, stored.topics).copy()
        pairs = _table(stored.pairs, PAIR)
        word_usage, topic_usage = (
            _table(stored.word_usage, USAGE),
            _table(stored.topic_usage, USAGE),
        )
    except (KeyError, ValueError) as error:
        raise UnreadableTopicsError(f"a topic model is damaged: {error}") from error
    return TopicModel(
        stored.words,
        counts,
        masses,
        pairs,
        word_usage,
        topic_usage,
        stored.identities,
        stored.weight,
        stored.learnt,
        stored.squared_weights,
    )


def _columns(table: np.ndarray) -> dict[str, bytes]:
    """Columns compress better than rows."""
    return {name: table[name].tobytes() for name in table.dtype.names or ()}


def _table(columns: dict[str, bytes], row: np.dtype) -> np.ndarray:
    arrays = [np.frombuffer(columns[name], row[name]) for name in row.names or ()]
    return np.asarray(np.rec.fromarrays(arrays, dtype=row)).view(row)
