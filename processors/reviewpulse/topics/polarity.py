"""A topic's fuzzy membership of the positive sentiment, and its polarity level."""

import numpy as np

from reviewpulse.arrays import Floats, Ints

LEVEL_NAMES = {
    1: "very negative",
    2: "negative",
    3: "leans negative",
    4: "leans positive",
    5: "positive",
    6: "very positive",
}


def opinion_masses(topics: Ints, intensities: Floats, size: int) -> Floats:
    """The summed strength of each topic's positive phrases in row 0, and negative in row 1."""
    cells = topics + size * (intensities < 0)
    return np.bincount(cells, np.abs(intensities), 2 * size).reshape(2, size).astype(np.float32)


def membership(masses: Floats) -> Floats:
    """The positive share of each topic's opinions. One with few opinions stays near a half."""
    return np.asarray((masses[0] + 0.5) / (masses.sum(axis=0) + 1), np.float32)


def rescaled(memberships: Floats) -> Floats:
    """The paper's mapping, from the least praised topic at 0 to the most praised at 1."""
    spread = np.ptp(memberships)
    return (memberships - memberships.min()) / spread if spread else memberships


def level(value: float, levels: int = len(LEVEL_NAMES)) -> int:
    """Descend the paper's binary tree over equal intervals, from 1 (most negative) to `levels`."""
    low, high = 0, levels
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if value >= middle / levels else (low, middle)
    return high
