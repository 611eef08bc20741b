"""The tagger's loss on one batch of sentences."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from reviewpulse.arrays import Ints, bounds_of
from reviewpulse.scoring import heads
from reviewpulse_train.fitting.tagging.targets import SPAN_COLUMNS, UNKNOWN_SYNTAX, Targets

# Aspects are few, and they are what the counts rest on.
_LAYER_WEIGHTS = torch.tensor([2.0] * 3 + [0.7] * 3 + [0.7] * 3)
_SYNTAX_WEIGHT = 0.25
_FARTHEST = 17
_DISTANCE_CLASSES = torch.tensor(
    [heads.distance_class(offset) for offset in range(-_FARTHEST, _FARTHEST + 1)]
)


def tagging_loss(outputs: Tensor, targets: Targets, indexes: Ints) -> Tensor:
    """The summed loss of `outputs`, whose units are at `indexes`."""
    outputs, real = outputs.float(), indexes >= 0
    wanted = torch.from_numpy(targets.spans[indexes] * real[..., None]) * _LAYER_WEIGHTS
    # Classes go first: softmax over a last axis of three is slow.
    logits = outputs[..., :SPAN_COLUMNS].flatten(0, 1).T.reshape(3, 3, -1)
    span_loss = -(logits.log_softmax(1).flatten(0, 1) * wanted.flatten(0, 1).T).sum()
    with torch.autocast("cpu", enabled=False):
        syntax_loss = _syntax_loss(outputs, targets, indexes)
        return span_loss + _pair_loss(outputs, targets, indexes) + _SYNTAX_WEIGHT * syntax_loss


def _pair_loss(outputs: Tensor, targets: Targets, indexes: Ints) -> Tensor:
    ends = indexes[:, -1] + 1
    starts = ends - (indexes >= 0).sum(1)
    first, last = np.searchsorted(targets.aspect_starts, [starts, ends])
    rows = np.repeat(np.arange(len(indexes)), last - first)
    chosen = np.arange(len(rows)) + (first - bounds_of(last - first)[:-1])[rows]
    pairs = torch.from_numpy(targets.pairs[chosen])
    places = pairs[:, :4] - torch.from_numpy(ends[rows, None] - indexes.shape[1])
    sums = functional.pad(outputs[..., : heads.TAG].cumsum(1), (0, 0, 1, 0))
    edges = sums[torch.from_numpy(rows)[:, None], places]
    means = (edges[:, 1::2] - edges[:, ::2]) / (places[:, 1::2] - places[:, ::2])[..., None]
    aspects, opinions = means[:, 0], means[:, 1]
    queries = opinions[:, heads.PAIR_QUERY : heads.PAIR_DISTANCE]
    scores = (queries * aspects[:, heads.PAIR_KEY :]).sum(1) + opinions.gather(1, pairs[:, 4:]).sum(
        1
    )
    chances = torch.from_numpy(targets.pair_chances[chosen])
    return functional.binary_cross_entropy_with_logits(scores, chances, reduction="sum")


def _syntax_loss(outputs: Tensor, targets: Targets, indexes: Ints) -> Tensor:
    known = (targets.syntax[indexes, 0] != UNKNOWN_SYNTAX) & (indexes >= 0)
    parsed = np.flatnonzero(known.any(1))
    outputs, known, indexes = outputs[parsed, :, heads.TAG :], known[parsed], indexes[parsed]
    tags, relations, offsets = torch.from_numpy(targets.syntax[indexes[known]]).T
    sizes = np.diff(
        [heads.TAG, heads.RELATION, heads.ARC_QUERY, heads.ARC_DISTANCE, heads.ARC_KEY, heads.WIDTH]
    )
    tag_logits, relation_logits, queries, distances, keys = outputs.split(sizes.tolist(), 2)

    rows, columns = map(torch.from_numpy, known.nonzero())
    apart = (torch.arange(indexes.shape[1]) - columns[:, None]).clamp(-_FARTHEST, _FARTHEST)
    scores = (queries @ keys.transpose(1, 2))[rows, columns]
    scores = scores + distances[rows, columns].gather(1, _DISTANCE_CLASSES[apart + _FARTHEST])
    clauses = torch.from_numpy(np.where(known, targets.clauses[indexes], -1))
    scores = scores.masked_fill(clauses[rows] != clauses[rows, columns][:, None], -1e4)
    return (
        functional.cross_entropy(tag_logits[rows, columns], tags, reduction="sum")
        + functional.cross_entropy(relation_logits[rows, columns], relations, reduction="sum")
        + functional.cross_entropy(scores, columns + offsets, reduction="sum")
    )
