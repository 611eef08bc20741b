"""Group rows of like length into padded batches."""

from collections.abc import Iterator

import numpy as np

from reviewpulse.arrays import Ints


def padded_lengths(lengths: Ints) -> Ints:
    """Round up by at most a quarter.

    The padding depends on a row's own length alone, so the networks need no masks and a row's
    result does not depend on its neighbours.
    """
    step = 2 ** np.maximum(np.frexp(lengths)[1].astype(np.int64) - 3, 0)
    padded: Ints = -(-lengths // step) * step
    return padded


def length_batches(
    starts: Ints, lengths: Ints, budget: int, *, pad: bool = True
) -> Iterator[tuple[Ints, Ints]]:
    """Yield row numbers and a matrix of their items' indexes, about `budget` items at a time.

    Padding is on the left, so the last column is always real. Its index is -1: see `with_padding`.
    Without `pad`, only rows of the very same length share a batch.
    """
    widths = padded_lengths(lengths) if pad else lengths
    for width in sorted(set(widths.tolist()) - {0}):
        alike = (widths == width).nonzero()[0]
        offsets = np.arange(-width, 0) + lengths[alike, None]
        indexes = np.where(offsets < 0, -1, starts[alike, None] + offsets)
        size = max(1, budget // width)
        for first in range(0, len(alike), size):
            yield alike[first : first + size], indexes[first : first + size]


def with_padding(items: np.ndarray) -> np.ndarray:
    """Add an item of zeros at the end, where index -1 finds it."""
    return np.concatenate([items, np.zeros((1, *items.shape[1:]), items.dtype)])
