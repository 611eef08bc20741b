"""What the networks share."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from reviewpulse.text.vocabulary import PAD, UNKNOWN


class Exportable(nn.Module):
    """A network that can be exported to ONNX."""

    outputs: ClassVar[tuple[str, ...]]
    """`rows` or `items` for each output. See `reviewpulse.scoring.network`."""

    def __init__(self, **design: Any) -> None:
        super().__init__()
        self.design = design
        """The arguments that build this network again."""

    def example(self) -> Tensor:
        """An input to trace the export with."""
        return torch.ones(2, 7, dtype=torch.int64)

    def move_toward(self, other: "Exportable", share: float) -> None:
        """Take a weighted mean of both networks' weights, in which the other's have this share."""
        for own, others in zip(self.parameters(), other.parameters(), strict=True):
            own.data.lerp_(others.data, share)


class ForgetfulEmbedding(nn.Embedding):
    """Treats some ids as unknown in training, so that unseen words are ordinary input."""

    def __init__(self, count: int, width: int, forget: float) -> None:
        super().__init__(count, width, padding_idx=PAD)
        nn.init.normal_(self.weight[PAD + 1 :], std=0.3)
        self.forget = forget

    def append(self, rows: Tensor) -> None:
        self.weight = nn.Parameter(torch.cat([self.weight.detach(), rows]))
        self.num_embeddings = len(self.weight)

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:
            forgotten = torch.rand(ids.shape, device=ids.device) < self.forget
            ids = ids.masked_fill(forgotten & (ids != PAD), UNKNOWN)
        return super().forward(ids)


class SequenceDropout(nn.Dropout):
    """Drops the same features all along a sequence, which is far cheaper on a CPU."""

    def forward(self, states: Tensor) -> Tensor:
        if not self.training:
            return states
        return states * super().forward(torch.ones_like(states[:, :1]))
