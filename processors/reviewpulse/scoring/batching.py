"""Group rows of like length into padded batches."""

from collections.abc import Iterator

import numpy as np

from reviewpulse.arrays import Ints
from reviewpulse.jit import kernel


@kernel
def _padded_length(length: int) -> int:
    """Round up by at most a quarter.

    The padding depends on a row's own length alone, so the networks need no masks and a row's
    result does not depend on its neighbours.
    """
    step = 1
    while length >= 8 * step:
        step *= 2
    return -(-length // step) * step


def length_batches(
    starts: Ints, lengths: Ints, budget: int, *, pad: bool = True
) -> Iterator[tuple[Ints, Ints]]:
    """Yield row numbers and a matrix of their items' indexes, about `budget` items at a time.

    Padding is on the left, so the last column is always real. Its index is -1: see `with_padding`.
    Without `pad`, only rows of the very same length share a batch.
    """
    rows, indexes, widths = _by_width(np.ascontiguousarray(starts), lengths, pad)
    for width, first_row, end_row, first_item in widths.tolist():
        alike, size = rows[first_row:end_row], max(1, budget // width)
        matrix = indexes[first_item : first_item + width * len(alike)].reshape(-1, width)
        for first in range(0, len(alike), size):
            yield alike[first : first + size], matrix[first : first + size]


@kernel
def _by_width(starts: Ints, lengths: Ints, pad: bool) -> tuple[Ints, Ints, Ints]:
    """The rows and their items' indexes, sorted by width, and where each width's are."""
    widths, widest = lengths.copy(), 0
    for row in range(len(widths)):
        widths[row] = _padded_length(lengths[row]) if pad else lengths[row]
        widest = max(widest, widths[row])
    counts, slots = np.zeros(widest + 1, np.int64), np.zeros(widest + 1, np.int64)
    for width in widths:
        counts[width] += 1
    table = np.empty((min(widest, len(widths)), 4), np.int64)
    used = row_count = item_count = 0
    for width in range(1, widest + 1):
        if counts[width]:
            table[used, 0], table[used, 3], slots[width] = width, item_count, used
            table[used, 1] = table[used, 2] = row_count
            used, row_count = used + 1, row_count + counts[width]
            item_count += width * counts[width]
    rows, indexes = np.empty(row_count, np.int64), np.empty(item_count, np.int64)
    for row in range(len(widths)):
        width = widths[row]
        if width:
            entry = table[slots[width]]
            rows[entry[2]], first = row, entry[3] + width * (entry[2] - entry[1])
            entry[2] += 1
            for column in range(width):
                offset = column - width + lengths[row]
                indexes[first + column] = starts[row] + offset if offset >= 0 else -1
    return rows, indexes, table[:used]


def with_padding(items: np.ndarray) -> np.ndarray:
    """Add an item of zeros at the end, where index -1 finds it."""
    return np.concatenate([items, np.zeros((1, *items.shape[1:]), items.dtype)])
