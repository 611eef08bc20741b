"""The reader's two networks. Both give one row for each piece: see `reading.labels`."""

import torch
from torch import Tensor, nn

from reviewpulse.reading.labels import GROUP, KIND, SEVERITY, SIGN, VECTOR_WIDTH
from reviewpulse.reading.pieces import MAX_PIECES
from reviewpulse_train.networks.base import Exportable, ForgetfulEmbedding, SequenceDropout
from reviewpulse_train.networks.integer import product
from reviewpulse_train.networks.tagger import FINAL_LIMIT, SentenceSummary, WindowConvolution

_HEAD_WIDTH = 32


class ReaderNetwork(Exportable):
    """What the two networks share: the output's layout, and a prototype for each class."""

    outputs = ("items",)
    gain = 1.0

    def __init__(self, states: int, columns: int, classes: int, **design: object) -> None:
        super().__init__(states=states, columns=columns, classes=classes, **design)
        self.prototypes = nn.Parameter(0.02 * torch.randn(classes, VECTOR_WIDTH))
        self.heads = nn.Linear(states, columns)
        nn.init.normal_(self.heads.weight, std=0.003)
        nn.init.zeros_(self.heads.bias)
        # Most pieces state nothing, so the odds start low.
        for part, log_odds in ((SIGN, -2.5), (GROUP, -4.5), (SEVERITY, -5.5), (KIND, -4.5)):
            nn.init.constant_(self.heads.bias[part], log_odds / self.gain)


class SmallReader(ReaderNetwork):
    """A few convolutions, and a summary of the sentence for what they cannot reach."""

    def __init__(self, pieces: int, states: int, columns: int, classes: int) -> None:
        super().__init__(states, columns, classes, pieces=pieces)
        self.piece_embedding = ForgetfulEmbedding(pieces, states, forget=0.04)
        self.layers = nn.ModuleList(
            [
                WindowConvolution(states, 1),
                WindowConvolution(states, 2),
                SentenceSummary(states, 2 * states),
                WindowConvolution(states, 3),
            ]
        )
        self.dropout = SequenceDropout(0.1)

    def forward(self, ids: Tensor) -> Tensor:
        states = self.dropout(self.piece_embedding(ids))
        for layer in self.layers:
            states = states + layer(self.dropout(states))
        return product(self.heads, states, FINAL_LIMIT)


class EncoderLayer(nn.Module):
    """One layer of BERT. `limits` cut off the inputs of its four 8-bit products."""

    def __init__(self, states: int, inner: int, limits: list[float]) -> None:
        super().__init__()
        self.limits = limits
        self.attend, self.merge = nn.Linear(states, 3 * states), nn.Linear(states, states)
        self.widen, self.narrow = nn.Linear(states, inner), nn.Linear(inner, states)
        self.smoothing = nn.Parameter(torch.ones(states), requires_grad=False)
        """Shrinks the few features that are far larger than the rest, so that all fit 8 bits."""
        self.first_norm, self.last_norm = nn.LayerNorm(states, 1e-12), nn.LayerNorm(states, 1e-12)

    def forward(self, states: Tensor) -> Tensor:
        def times(linear: nn.Linear, inputs: Tensor, place: int) -> Tensor:
            return product(linear, inputs, self.limits[place], balanced=False)

        rows, length, heads = *states.shape[:2], self.merge.in_features // _HEAD_WIDTH
        projected = times(self.attend, states, 0).view(rows, length, 3 * heads, _HEAD_WIDTH)
        queries, keys, values = projected.transpose(1, 2).split(heads, 1)
        weights = (queries @ keys.transpose(2, 3) * _HEAD_WIDTH**-0.5).softmax(3)
        attended = (weights @ values).transpose(1, 2).reshape(rows, length, -1)
        states = self.first_norm(states + times(self.merge, attended, 1))
        inner = nn.functional.gelu(times(self.widen, states * self.smoothing, 2))
        normalised: Tensor = self.last_norm(states + times(self.narrow, inner, 3))
        return normalised


class EncoderReader(ReaderNetwork):
    """The lower layers of a pretrained encoder. Its batches have no padding, so it has no mask."""

    gain = 6.0
    """The output layer starts from nothing, at a learning rate meant for pretrained weights."""

    def __init__(
        self,
        pieces: int,
        states: int,
        columns: int,
        classes: int,
        inner: int,
        limits: list[list[float]],
    ) -> None:
        super().__init__(states, columns, classes, pieces=pieces, inner=inner, limits=limits)
        self.piece_embedding = nn.Embedding(pieces, states).requires_grad_(False)
        self.positions = nn.Parameter(torch.zeros(MAX_PIECES, states), requires_grad=False)
        self.norm = nn.LayerNorm(states, 1e-12).requires_grad_(False)
        self.layers = nn.ModuleList(EncoderLayer(states, inner, each) for each in limits)
        self.dropout = SequenceDropout(0.05)

    def forward(self, ids: Tensor) -> Tensor:
        states = self.norm(self.piece_embedding(ids) + self.positions[: ids.shape[1]])
        for layer in self.layers:
            states = layer(states)
        outputs: Tensor = self.gain * self.heads(self.dropout(states))
        return outputs
