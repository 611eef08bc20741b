"""Make room in the reader for a user's own groups and problems.

Each starts close to whatever the base took its labelled clauses for, so a few of them are enough.
"""

import numpy as np
import torch
from torch import nn

from reviewpulse.arrays import Floats
from reviewpulse.reading.labels import GROUP, VECTOR_WIDTH, ReaderLabels
from reviewpulse.reading.reader import Reader
from reviewpulse.reading.vectors import unit_rows
from reviewpulse_train.fitting.reading.targets import ReaderTargets
from reviewpulse_train.networks.export import design_of, restore
from reviewpulse_train.networks.readers import EncoderReader, ReaderNetwork, SmallReader

_HANDICAP = 2.0
"""In log odds, of a new group against the one that it starts from."""
_SPREAD = 0.7
"""The random part of a new prototype, which sets it apart from those that it starts from."""


class WiderReader:
    """The base's networks and prototypes, laid out for more labels."""

    def __init__(
        self,
        base: Reader,
        labels: ReaderLabels,
        answered: ReaderTargets,
        corrected: ReaderTargets,
        seed: int,
    ) -> None:
        """`answered` and `corrected` hold the same clauses, before and after the user's labels."""
        self._old, self._new = base.labels, labels
        self._origins = []
        for group in range(len(base.labels.groups), len(labels.groups)):
            chances = answered.verdicts[corrected.verdicts[:, group].any(1)]
            self._origins.append(int(chances.sum((0, 2), np.float32).argmax()))

        known = [labels.classes.index(name) for name in base.labels.classes]
        self.prototypes: Floats = np.zeros((len(labels.classes), VECTOR_WIDTH), np.float32)
        self.prototypes[known] = base.prototypes
        random = np.random.default_rng([seed, len(known)])
        for index in sorted(set(range(len(labels.classes))) - set(known)):
            taken_for = answered.classes[(corrected.classes == index).any(1)]
            mean = self.prototypes[taken_for[taken_for >= 0]].sum(0)
            near, apart = unit_rows(np.array([mean, random.normal(size=VECTOR_WIDTH)], np.float32))
            self.prototypes[index] = unit_rows((near + _SPREAD * apart)[None])[0]

    def network(self, graph: bytes) -> ReaderNetwork:
        kind: type[ReaderNetwork] = EncoderReader if "inner" in design_of(graph) else SmallReader
        old, new = self._old, self._new
        network = restore(kind, graph, prototypes=torch.zeros(len(old.classes), VECTOR_WIDTH))
        heads, rows = network.heads, [*range(old.width), *(GROUP.start + g for g in self._origins)]
        weight, bias = heads.weight.detach()[rows], heads.bias.detach()[rows]
        bias[old.width :] -= _HANDICAP / network.gain
        heads.weight, heads.bias = nn.Parameter(weight), nn.Parameter(bias)
        heads.out_features = new.width
        # The prototypes stay put, so that both networks' vectors can still be compared.
        network.prototypes = nn.Parameter(torch.from_numpy(self.prototypes), requires_grad=False)
        network.design |= {"columns": new.width, "classes": len(new.classes)}
        return network
