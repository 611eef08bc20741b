"""Sums over pieces. These are kernels because numpy's products round by the batch's size."""

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.jit import kernel
from reviewpulse.reading.labels import COSINE_SCALE, FIRST_GROUP, FIRST_SIGN, VECTOR_WIDTH


def unit_rows(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-30))
    return scaled


@kernel
def add_odds(
    sums: Floats, outputs: Floats, pieces: tuple[int, int], first_row: int, first_column: int
) -> None:
    """To each cell, add the pieces' products of its row's and its column's odds."""
    for piece in range(pieces[0], pieces[1]):
        odds = outputs[piece, first_column:]
        for row in range(sums.shape[0]):
            factor = outputs[piece, first_row + row]
            for column in range(sums.shape[1]):
                sums[row, column] += factor * odds[column]


@kernel
def verdict_vectors(outputs: Floats, ranges: Ints, groups: Ints, signs: Ints) -> Floats:
    """For each verdict, the unit vector of its pieces' mean, weighed by their odds."""
    vectors = np.zeros((len(ranges), VECTOR_WIDTH), np.float32)
    for index in range(len(ranges)):
        vector, total = vectors[index], 1e-30
        for piece in range(ranges[index, 0], ranges[index, 1]):
            row = outputs[piece]
            odds = row[FIRST_GROUP + groups[index]] * row[FIRST_SIGN + signs[index]]
            total += odds
            for feature in range(VECTOR_WIDTH):
                vector[feature] += odds * row[feature]
        for feature in range(VECTOR_WIDTH):
            vector[feature] /= total
        length = np.sqrt(_dot(vector, vector)) + 1e-30
        for feature in range(VECTOR_WIDTH):
            vector[feature] /= length
    return vectors


@kernel
def sum_rows(table: Floats, ids: Ints, ranges: Ints) -> Floats:
    sums = np.zeros((len(ranges), table.shape[1]), np.float32)
    for index in range(len(ranges)):
        for piece in range(ranges[index, 0], ranges[index, 1]):
            for feature in range(table.shape[1]):
                sums[index, feature] += table[ids[piece], feature]
    return sums


@kernel
def cosines(vectors: Floats, others: Floats) -> Floats:
    """Of each unit vector with each of the others."""
    products = np.empty((len(vectors), len(others)), np.float32)
    for row in range(len(vectors)):
        for column in range(len(others)):
            products[row, column] = _dot(vectors[row], others[column])
    return products


@kernel
def nearest_prototypes(
    vectors: Floats, groups: Ints, signs: Ints, prototypes: Floats, cells: Ints
) -> tuple[Ints, Floats]:
    """Each vector's nearest prototype among those of its group and sign, and that one's chance."""
    classes, chances = np.zeros(len(vectors), np.int64), np.zeros(len(vectors), np.float32)
    for index in range(len(vectors)):
        best, total = 0.0, 0.0
        for candidate in range(len(cells)):
            if cells[candidate, 0] == groups[index] and cells[candidate, 1] == signs[index]:
                weight = np.exp(COSINE_SCALE * _dot(vectors[index], prototypes[candidate]))
                total += weight
                if weight > best:
                    best, classes[index] = weight, candidate
        chances[index] = best / total
    return classes, chances


@kernel
def _dot(one: Floats, other: Floats) -> float:
    total = np.float32(0)
    for feature in range(len(one)):
        total += one[feature] * other[feature]
    return float(total)
