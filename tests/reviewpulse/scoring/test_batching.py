import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse.arrays import bounds_of
from reviewpulse.scoring.batching import length_batches


@settings(derandomize=True)
@given(st.lists(st.integers(0, 300), max_size=40), st.integers(1, 500))
def test_every_row_comes_once_whole_and_padded_by_its_own_length(lengths, budget):
    bounds, seen = bounds_of(lengths), []
    for rows, indexes in length_batches(bounds[:-1], np.diff(bounds), budget):
        for row, items in zip(rows, indexes.tolist(), strict=True):
            padding = len(items) - lengths[row]
            assert items == [-1] * padding + list(range(bounds[row], bounds[row + 1]))
            assert padding <= lengths[row] / 4
            seen.append(row)
    assert sorted(seen) == np.flatnonzero(lengths).tolist()
