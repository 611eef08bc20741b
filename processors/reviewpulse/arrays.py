"""Array types that cross module boundaries, and helpers for rows stored end to end."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


def bounds_of(lengths: ArrayLike) -> Ints:
    """Where rows of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def rows_of(bounds: Ints) -> Ints:
    """The row that each item belongs to."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities
