"""Carries documents from the analysers to the learner of their language."""

from itertools import pairwise

import msgspec
import numpy as np

from reviewpulse.topics import storage
from reviewpulse.topics.corpus import Corpus, number_words
from reviewpulse.topics.documents import Documents

MESSAGE_WORDS = 14_000
MESSAGE_REVIEWS = 500
"""With the limits on a review, a word and a category, a message stays under 1 MB."""

_WORD = np.dtype(
    [("id", "<u2"), ("role", "u1"), ("partner", "<i2"), ("intensity", "i1"), ("opens", "u1")]
)
_CLAUSE, _SENTENCE = 1, 2


class _PackedDocuments(msgspec.Struct, array_like=True):
    """A batch of documents as it travels to the learner."""

    language: str
    vocabulary: list[str]
    category_names: list[str]
    categories: bytes
    lengths: bytes
    words: bytes


def to_messages(documents: Documents | Corpus) -> list[tuple[bytes, bytes]]:
    """Keys and values. All of one key must reach one learner."""
    corpus = Corpus.of(documents) if isinstance(documents, Documents) else documents
    return [(corpus.language.encode(), encode(part)) for part in split(corpus.trimmed())]


def split(corpus: Corpus) -> list[Corpus]:
    """A trimmed corpus in parts that each fit a message."""
    parts = corpus.bounds[:-1] // MESSAGE_WORDS + np.arange(len(corpus)) // MESSAGE_REVIEWS
    starts = np.flatnonzero(np.diff(parts, prepend=-1))
    return [corpus.select(np.arange(*span)) for span in pairwise([*starts, len(corpus)])]


def encode(corpus: Corpus) -> bytes:
    words = np.zeros(len(corpus.words), _WORD)
    words["id"], words["role"] = corpus.words, corpus.roles
    words["partner"] = np.where(corpus.partners < 0, 0, corpus.partners - np.arange(len(words)))
    words["intensity"] = np.rint(np.clip(corpus.intensities, -1, 1) * 100)
    words["opens"] = _CLAUSE * corpus.opens(corpus.clauses) + _SENTENCE * corpus.opens(
        corpus.sentences
    )
    names, categories = number_words(corpus.categories)
    message = _PackedDocuments(
        corpus.language,
        corpus.vocabulary,
        names,
        categories.astype("<u2").tobytes(),
        np.diff(corpus.bounds).astype("<u2").tobytes(),
        words.tobytes(),
    )
    return storage.pack(message, level=0)  # The checksum is wanted; the producer compresses.


def decode(data: bytes) -> Corpus:
    message = storage.unpack(data, _PackedDocuments)
    try:
        words = np.frombuffer(message.words, _WORD)
        names = np.array(message.category_names, object)[np.frombuffer(message.categories, "<u2")]
        lengths = np.frombuffer(message.lengths, "<u2")
    except (IndexError, ValueError) as error:
        raise storage.UnreadableTopicsError(f"a message of words is damaged: {error}") from error
    partners = np.where(words["partner"], words["partner"] + np.arange(len(words)), -1)
    # The kernel checks no index, so they are checked here.
    if (
        len(lengths) != len(names)
        or lengths.sum() != len(words)
        or (words["id"] >= len(message.vocabulary)).any()
        or ((partners < -1) | (partners >= len(words))).any()
    ):
        raise storage.UnreadableTopicsError("a message of words does not add up")
    return Corpus(
        message.language,
        message.vocabulary,
        names.tolist(),
        np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]),
        words["id"].astype(np.int64),
        words["role"],
        partners,
        words["intensity"] / np.float32(100),
        np.cumsum(words["opens"] & _SENTENCE, dtype=np.int64),
        np.cumsum(words["opens"] & _CLAUSE, dtype=np.int64),
    )
