"""Score the mentions read from a tagger's output, and calibrate their confidence."""

import numpy as np
import torch

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.candidates import ASPECT_START, KIND, MAIN, OPINION_START, POLARITY
from reviewpulse.aspects.extractor import (
    Calibration,
    read_candidates,
    read_mentions,
    reviews_of_units,
)
from reviewpulse.aspects.mentions import POLARITIES
from reviewpulse.records.review import LabelledMention
from reviewpulse_train.data.corpus import LabelledCorpus
from reviewpulse_train.data.matching import F1, aspect_keys, is_right, same_aspect
from reviewpulse_train.fitting.convex import minimise

UNFITTED = Calibration(
    [
        [0.6, 0.15, 0.15, 0.2, 0.0, -0.5, -2.0],
        [0.3, 0.5, 0.3, 0.2, 0.0, -0.5, -3.0],
        [0.0, 0.8, 0.0, 0.25, 0.0, 0.0, -1.0],
    ]
)
_PULL_TO_START = 5.0


def aspect_f1(corpus: LabelledCorpus, outputs: Floats, calibration: Calibration) -> float:
    extraction = read_mentions(corpus.encoded, outputs, calibration)
    found: list[list[LabelledMention]] = [[] for _ in corpus.reviews]
    for review, mention in zip(extraction.reviews, _spans(corpus, extraction.table), strict=True):
        found[review].append(mention)
    f1 = F1()
    for review, mentions in zip(corpus.reviews, found, strict=True):
        f1.add(aspect_keys(mentions), aspect_keys(review.mentions or []), same_aspect)
    return f1.value


def calibrate(corpus: LabelledCorpus, outputs: Floats, start: Calibration) -> Calibration:
    """Fit on held-out reviews. Few of them leave the weights near `start`."""
    table, evidence = read_candidates(corpus.encoded, outputs)[2]
    known = [
        corpus.reviews[review].mentions or []
        for review in reviews_of_units(corpus.encoded, table[:, OPINION_START])
    ]
    right = np.array(list(map(is_right, _spans(corpus, table), known)), np.float32)
    # Reviews without marked opinions can judge only the aspects.
    marks_opinions = np.array([all(m.opinion_span for m in each) for each in known], bool)
    judged = marks_opinions | (table[:, KIND] == MAIN)
    by_kind = [judged & (table[:, KIND] == kind) for kind in range(len(start.weights))]
    return Calibration(
        [
            _logistic(evidence[rows], right[rows], weights)
            for rows, weights in zip(by_kind, start.weights, strict=True)
        ]
    )


def _logistic(evidence: Floats, right: Floats, start: list[float]) -> list[float]:
    weights = torch.tensor(start, requires_grad=True)

    def loss() -> torch.Tensor:
        logits = torch.from_numpy(evidence) @ weights[:-1] + weights[-1]
        value = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, torch.from_numpy(right), reduction="sum"
        )
        value = value + _PULL_TO_START * (weights - torch.tensor(start)).square().sum()
        value.backward()
        return value

    minimise(weights, loss, iterations=100)
    return weights.tolist()


def _spans(corpus: LabelledCorpus, table: Ints) -> list[LabelledMention]:
    offsets = corpus.encoded.text.source.origins[
        corpus.encoded.units.positions(table[:, :POLARITY])
    ]
    return [
        LabelledMention(
            aspect_span=(span[0], span[1]) if row[ASPECT_START] >= 0 else None,
            opinion_span=(span[2], span[3]),
            polarity=POLARITIES[row[POLARITY]],
        )
        for row, span in zip(table.tolist(), offsets.tolist(), strict=True)
    ]
