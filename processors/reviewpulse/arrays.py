"""Array types that cross module boundaries, and helpers for rows stored end to end."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


def bounds_of(lengths: Sequence[int] | np.ndarray) -> Ints:
    """Where rows of these lengths start when laid end to end, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=bounds[1:])
    return bounds


def lengths_of(bounds: Ints) -> Ints:
    """The inverse of `bounds_of`. On short arrays `np.diff` takes five times as long."""
    return bounds[1:] - bounds[:-1]


def rows_of(bounds: Ints) -> Ints:
    """The row that each item belongs to."""
    return np.arange(len(bounds) - 1).repeat(lengths_of(bounds))


def span_rows(starts: Ints, ends: Ints) -> Ints:
    """A row for each start and its end."""
    spans = np.empty((len(starts), 2), np.int64)
    spans[:, 0], spans[:, 1] = starts, ends
    return spans


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities
