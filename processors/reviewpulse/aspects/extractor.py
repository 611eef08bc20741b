"""Run the tagger, and keep the candidate mentions that are likely enough."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.candidates import (
    ASPECT_END,
    IMPLIED,
    KIND,
    OPINION_END,
    OPINION_START,
    POLARITY,
    Candidates,
    find_candidates,
)
from reviewpulse.aspects.parse import Parse, parse
from reviewpulse.aspects.rules import apply_rules
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.jit import kernel
from reviewpulse.scoring.network import Network
from reviewpulse.text.vocabulary import Encoded

# By kind. F1 is greatest where the threshold is about half of it, but an opinion that adds no
# aspect must be more likely right than wrong.
_THRESHOLDS = np.array([0.38, 0.5, 0.5], np.float32)


class Calibration(msgspec.Struct, dict=True):
    """Turns the evidence for a candidate mention into its confidence."""

    weights: list[list[float]]
    """By kind: logistic weights from evidence to the chance of being right, then a bias."""

    @cached_property
    def _table(self) -> Floats:
        return np.array(self.weights, np.float32)

    def confidences(self, candidates: Candidates) -> Floats:
        return _logistic(candidates.table, candidates.evidence, self._table)


@dataclass(frozen=True)
class Extraction:
    """The mentions that the tagger found in several reviews, and their syntax."""

    parse: Parse
    rule_pairs: Ints
    table: Ints
    """The mentions, as rows of `Candidates.table`."""
    confidences: Floats
    reviews: Ints
    """The review that each mention is in."""

    def confidence_by_polarity(self, review_count: int) -> Floats:
        cells = self.reviews * 3 + self.table[:, POLARITY]
        sums = np.bincount(cells, self.confidences, review_count * 3)
        return sums.reshape(-1, 3).astype(np.float32)


class Extractor:
    """Finds aspect and opinion words with the tagger."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._tagger = Network(files[BundleFiles.TAGGER])
        self.calibration = msgspec.json.decode(files[BundleFiles.CALIBRATION], type=Calibration)

    def tag(self, encoded: Encoded) -> Floats:
        return self._tagger.run(encoded.units.features, encoded.units.sentence_bounds)["items"]

    def extract(self, encoded: Encoded) -> Extraction:
        return read_mentions(encoded, self.tag(encoded), self.calibration)


def read_candidates(encoded: Encoded, outputs: Floats) -> tuple[Parse, Ints, Candidates]:
    syntax = parse(encoded, outputs)
    rule_pairs = apply_rules(*syntax)
    return syntax, rule_pairs, find_candidates(outputs, encoded, syntax, rule_pairs)


def read_mentions(encoded: Encoded, outputs: Floats, calibration: Calibration) -> Extraction:
    syntax, rule_pairs, candidates = read_candidates(encoded, outputs)
    table, confidences = candidates.table, calibration.confidences(candidates)
    rows = _likely(table, confidences, len(outputs))
    rows = rows[table[rows, OPINION_START].argsort(kind="stable")]
    table = table.take(rows, 0)
    reviews = reviews_of_units(encoded, table[:, OPINION_START])
    return Extraction(syntax, rule_pairs, table, confidences[rows], reviews)


@kernel
def _logistic(table: Ints, evidence: Floats, weights: Floats) -> Floats:
    confidences = np.empty(len(table), np.float32)
    for row in range(len(table)):
        logit = weights[table[row, KIND], -1]
        for column in range(evidence.shape[1]):
            logit += evidence[row, column] * weights[table[row, KIND], column]
        confidences[row] = 1 / (1 + np.exp(-logit))
    return confidences


@kernel
def _likely(table: Ints, confidences: Floats, units: int) -> Ints:
    """The rows to keep. An opinion stands alone only if it has no aspect, and is no part of one."""
    rows, count, taken = np.empty(len(table), np.int64), 0, np.zeros(units + 1, np.bool_)
    for row in range(len(table)):
        if table[row, KIND] != IMPLIED and confidences[row] >= _THRESHOLDS[table[row, KIND]]:
            taken[table[row, OPINION_END]] = taken[table[row, ASPECT_END]] = True
    for row in range(len(table)):
        is_taken = table[row, KIND] == IMPLIED and taken[table[row, OPINION_END]]
        if confidences[row] >= _THRESHOLDS[table[row, KIND]] and not is_taken:
            rows[count], count = row, count + 1
    return rows[:count]


def reviews_of_units(encoded: Encoded, units: Ints) -> Ints:
    bounds = encoded.units.sentence_bounds[encoded.text.review_bounds]
    return bounds[1:].searchsorted(units, "right")
