"""Score the mentions read from a tagger's output, and calibrate their confidence."""

import numpy as np
import torch

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.candidates import ASPECT_START, OPINION_START, POLARITY
from reviewpulse.aspects.extractor import (
    Calibration,
    read_candidates,
    read_mentions,
    reviews_of_units,
)
from reviewpulse.aspects.mentions import POLARITIES
from reviewpulse.records.review import LabelledMention
from reviewpulse_train.convex import minimise
from reviewpulse_train.corpus import Corpus
from reviewpulse_train.measures import F1, aspect_keys, is_right, same_aspect

# F1 is greatest where the threshold is about half of it.
UNFITTED = Calibration(
    explicit=[0.7, 0.1, 0.15, 0.15, 0.0, 0.0, -1.4],
    implied=[0.0, 0.7, 0.0, 0.15, 0.0, 0.0, -0.6],
    threshold=0.36,
)
_PULL_TO_START = 5.0


def aspect_f1(corpus: Corpus, outputs: Floats, calibration: Calibration) -> float:
    extraction = read_mentions(corpus.encoded, outputs, calibration)
    found: list[list[LabelledMention]] = [[] for _ in corpus.reviews]
    for review, mention in zip(extraction.reviews, _spans(corpus, extraction.table), strict=True):
        found[review].append(mention)
    f1 = F1()
    for review, mentions in zip(corpus.reviews, found, strict=True):
        f1.add(aspect_keys(mentions), aspect_keys(review.mentions or []), same_aspect)
    return f1.value


def calibrate(corpus: Corpus, outputs: Floats, start: Calibration) -> Calibration:
    """Fit on held-out reviews. Few of them leave the weights near `start`."""
    table, evidence = read_candidates(corpus.encoded, outputs)[2]
    known = [
        corpus.reviews[review].mentions or []
        for review in reviews_of_units(corpus.encoded, table[:, OPINION_START])
    ]
    right = np.array(list(map(is_right, _spans(corpus, table), known)), np.float32)
    explicit = table[:, ASPECT_START] >= 0
    marks_opinions = np.array([all(m.opinion_span for m in each) for each in known], bool)
    implied = ~explicit & marks_opinions
    return Calibration(
        _logistic(evidence[explicit], right[explicit], start.explicit),
        _logistic(evidence[implied], right[implied], start.implied),
        start.threshold,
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


def _spans(corpus: Corpus, table: Ints) -> list[LabelledMention]:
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
