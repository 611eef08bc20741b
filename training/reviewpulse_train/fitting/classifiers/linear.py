"""The convex parts: the n-gram branch, and the blend of a model's branches."""

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from reviewpulse.arrays import Floats
from reviewpulse.scoring.classifiers import Blend
from reviewpulse.scoring.ngrams import BUCKETS, NgramModel
from reviewpulse_train.fitting.classifiers.task import ClassificationTask
from reviewpulse_train.fitting.convex import minimise

_RARITY_STEPS = 10
"""Steps of the stored inverse document frequency for each unit."""


def fit_ngrams(task: ClassificationTask, penalty: float, base: NgramModel | None) -> NgramModel:
    """Softmax regression on TF-IDF. The penalty draws the weights to the base's, or to zero."""
    ngrams, rows = task.corpus.ngrams, task.labelled
    features = scipy.sparse.csr_array(
        (np.ones(len(ngrams.buckets), np.float32), ngrams.buckets, ngrams.bounds),
        shape=(len(task.targets), BUCKETS),
    )[rows]
    start = np.zeros((BUCKETS, len(task.labels)), np.float32)
    if base:
        rarity = base.table[:, 0].astype(np.float32)
        start[:, : len(base.scale)] = base.table[:, 1:] * base.scale / rarity[:, None]
    else:
        frequency = np.bincount(features.indices, minlength=BUCKETS)
        rarity = np.log((1 + len(rows)) / (1 + frequency), dtype=np.float32) + 1
        rarity = np.rint(rarity * _RARITY_STEPS).clip(1, 127)
    features.data = rarity[features.indices]
    lengths = np.sqrt(1 + features.power(2) @ np.ones(BUCKETS, np.float32))
    features.data /= np.repeat(lengths, np.diff(features.indptr))

    # The weights of n-grams that never occur cannot change.
    used = np.flatnonzero(np.bincount(features.indices, minlength=BUCKETS))
    features, unchanged = features[:, used], features @ start
    change = torch.zeros(len(used), len(task.labels))

    def loss() -> Tensor:
        logits = torch.from_numpy(unchanged + features @ change.numpy()).requires_grad_()
        misfit = task.loss(logits, rows)
        (slope,) = torch.autograd.grad(misfit, logits)
        change.grad = torch.from_numpy(features.T @ slope.numpy()) + penalty * change
        return misfit.detach() + penalty / 2 * change.square().sum()

    minimise(change, loss, iterations=60)
    start[used] += change.numpy()
    weights = start * rarity[:, None]
    scale = np.abs(weights).max(0) / 127 + np.float32(1e-9)
    return NgramModel(np.column_stack([rarity, np.rint(weights / scale)]).astype(np.int8), scale)


def even_blend(labels: list[str], branches: int) -> Blend:
    return Blend(labels, [[0.5] * len(labels)] * branches, [0.0] * len(labels))


def fit_blend(task: ClassificationTask, branch_logits: list[Floats], start: Blend) -> Blend:
    """One weight for each opinion and head, and a bias. Few reviews leave them near `start`."""
    stacked, rows = torch.from_numpy(np.stack(branch_logits)), np.arange(len(task.targets))
    head_of_label = [n for n, head in enumerate(task.heads) for _ in task.labels[head]]
    weight_count = len(branch_logits) * len(task.heads)
    change = torch.zeros(weight_count + len(task.labels), requires_grad=True)

    def changed() -> tuple[Tensor, Tensor]:
        by_head = change[:weight_count].view(len(branch_logits), -1)
        weights = torch.tensor(start.weights) + by_head[:, head_of_label]
        return weights, torch.tensor(start.bias) + change[weight_count:]

    def loss() -> Tensor:
        weights, bias = changed()
        logits = (stacked * weights[:, None]).sum(0) + bias
        value = task.loss(logits, rows) + 10 * change.square().sum()
        value.backward()
        return value

    minimise(change, loss, iterations=100)
    weights, bias = changed()
    return Blend(task.labels, weights.tolist(), bias.tolist())
