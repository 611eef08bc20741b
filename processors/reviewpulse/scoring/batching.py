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


def length_batches(starts: Ints, lengths: Ints, budget: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield row numbers and a matrix of their items' indexes, about `budget` items at a time.

    Padding is on the left, so the last column is always real. Its index is -1: see `with_padding`.
    """
    widths = padded_lengths(lengths)
    order = np.argsort(widths, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(widths[order])) + 1):
        width = int(widths[alike[0]]) if len(alike) else 0
        if not width:
            continue
        size = max(1, budget // width)
        for first in range(0, len(alike), size):
            rows = alike[first : first + size]
            offsets = np.arange(-width, 0) + lengths[rows, None]
            yield rows, np.where(offsets < 0, -1, starts[rows, None] + offsets)


def with_padding(items: np.ndarray) -> np.ndarray:
    """Add an item of zeros at the end, where index -1 finds it."""
    return np.concatenate([items, np.zeros((1, *items.shape[1:]), items.dtype)])
