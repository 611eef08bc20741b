"""The small contextual encoder behind tags, arcs, spans, pairs and polarity."""

import torch
from torch import Tensor, nn

from reviewpulse.scoring import heads
from reviewpulse_train.networks.base import Exportable, ForgetfulEmbedding, SequenceDropout


class Window(nn.Module):
    """A convolution of width 3, as one matrix product: ONNX Runtime runs that faster."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.linear = nn.Linear(3 * width, width)
        self.dilation = dilation

    def forward(self, states: Tensor) -> Tensor:
        padded = nn.functional.pad(states, (0, 0, self.dilation, self.dilation))
        reach = 2 * self.dilation
        return torch.relu(
            self.linear(torch.cat([padded[:, :-reach], states, padded[:, reach:]], 2))
        )


class Recurrence(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, states: Tensor) -> Tensor:
        # The states lie within ±1, and the residual stream is wider than that.
        recurrent: Tensor = 2 * self.lstm(states)[0]
        return recurrent


class Tagger(Exportable):
    outputs = ("items",)

    def __init__(
        self, words: int, pieces: int, embedding: int, width: int, layers: list[int]
    ) -> None:
        """Each of `layers` is a window's dilation, or 0 for a BiLSTM."""
        super().__init__(
            words=words, pieces=pieces, embedding=embedding, width=width, layers=layers
        )
        self.word_embedding = ForgetfulEmbedding(words, embedding, forget=0.15)
        self.piece_embedding = ForgetfulEmbedding(pieces, width, forget=0.04)
        self.widen = nn.Linear(embedding, width, bias=False)
        self.layers = nn.ModuleList(
            Window(width, dilation) if dilation else Recurrence(width) for dilation in layers
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(layers) + 1))
        self.dropout = SequenceDropout(0.12)
        self.heads = nn.Linear(width, heads.WIDTH)

    def example(self) -> Tensor:
        return torch.ones(2, 7, 3, dtype=torch.int64)

    def forward(self, features: Tensor) -> Tensor:
        states = self.widen(self.word_embedding(features[:, :, 0]))
        states = states + self.piece_embedding(features[:, :, 1])
        states = self.dropout(states + self.piece_embedding(features[:, :, 2]))
        for norm, layer in zip(self.norms, self.layers, strict=False):
            states = states + layer(self.dropout(norm(states)))
        outputs: Tensor = self.heads(self.norms[-1](states))
        return outputs
