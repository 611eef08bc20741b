"""A linear model over hashed n-grams. It holds the rare, telling phrases that a network misses."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reviewpulse.arrays import Floats, Ints
from reviewpulse.jit import kernel
from reviewpulse.text.vocabulary import Encoded

BUCKETS = 1 << 18
ORDERS = {"zh": 3, "en": 2}


@dataclass(frozen=True)
class Ngrams:
    """The distinct n-grams of each review, as buckets."""

    buckets: Ints
    bounds: Ints


def find_ngrams(encoded: Encoded) -> Ngrams:
    text, units = encoded.text, encoded.units
    bounds = units.sentence_bounds[text.review_bounds]
    order = ORDERS[text.language]
    return Ngrams(*_hash(text.source.codes, units.starts, units.ends, bounds, order))


@dataclass(frozen=True)
class NgramModel:
    """A softmax regression on hashed n-grams, with 8-bit weights."""

    table: NDArray[np.int8]
    """One row for each bucket; the row count is a power of two. See `_sum_weights`."""
    scale: Floats

    @classmethod
    def from_bytes(cls, content: bytes) -> "NgramModel":
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return cls(arrays["table"], arrays["scale"])

    def to_bytes(self) -> bytes:
        content = io.BytesIO()
        np.savez(content, table=self.table, scale=self.scale)
        return content.getvalue()

    def logits(self, ngrams: Ngrams) -> Floats:
        # Gathering first lets the cache misses overlap.
        rows = self.table.take(ngrams.buckets & (len(self.table) - 1), axis=0)
        return _sum_weights(rows, ngrams.bounds) * self.scale


@kernel
def _hash(codes: Ints, starts: Ints, ends: Ints, bounds: Ints, order: int) -> tuple[Ints, Ints]:
    buckets = np.empty(len(starts) * order, np.int64)
    bucket_bounds = np.zeros(len(bounds), np.int64)
    seen = np.zeros(BUCKETS // 8, np.uint8)
    count = 0
    for review in range(len(bounds) - 1):
        for first in range(bounds[review], bounds[review + 1]):
            digest = 1
            for unit in range(first, min(first + order, bounds[review + 1])):
                for position in range(starts[unit], ends[unit]):
                    digest = ((digest ^ codes[position]) * 16777619) & 0xFFFFFFFF
                digest = ((digest ^ (digest >> 15)) * 739982445) & 0xFFFFFFFF
                bucket = (digest >> 12) % BUCKETS
                if not seen[bucket >> 3] & (1 << (bucket & 7)):
                    seen[bucket >> 3] |= 1 << (bucket & 7)
                    buckets[count] = bucket
                    count += 1
        for index in range(bucket_bounds[review], count):
            seen[buckets[index] >> 3] = 0
        bucket_bounds[review + 1] = count
    return buckets[:count], bucket_bounds


@kernel
def _sum_weights(rows: NDArray[np.int8], bounds: Ints) -> Floats:
    """Sum each review's rows, over the length of its TF-IDF vector.

    Column 0 is the n-gram's inverse document frequency. The others already include it.
    """
    sums = np.empty((len(bounds) - 1, rows.shape[1] - 1), np.float32)
    for review in range(len(sums)):
        own = rows[bounds[review] : bounds[review + 1]]
        square = 1
        for row in range(len(own)):
            square += own[row, 0] * own[row, 0]
        for column in range(sums.shape[1]):
            total = 0
            for row in range(len(own)):
                total += own[row, column + 1]
            sums[review, column] = total / np.sqrt(square)
    return sums
