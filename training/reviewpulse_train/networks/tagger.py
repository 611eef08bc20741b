"""The small contextual encoder behind tags, arcs, spans, pairs and polarity."""

import torch
from torch import Tensor, nn

from reviewpulse.scoring import heads
from reviewpulse_train.networks.base import Exportable, ForgetfulEmbedding, SequenceDropout
from reviewpulse_train.networks.integer import product

_STATE_LIMIT = 6.0
FINAL_LIMIT = 12.0


class WindowConvolution(nn.Module):
    """A convolution of width 3, as one matrix product: ONNX Runtime runs that faster."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.linear = nn.Linear(3 * width, width)
        self.dilation = dilation

    def forward(self, states: Tensor) -> Tensor:
        return torch.relu(product(self.linear, states, _STATE_LIMIT, self.dilation))


class Recurrence(nn.Module):
    """A recurrent layer of the tagger."""

    def __init__(self, width: int, memory: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, memory, batch_first=True, bidirectional=True)
        self.widen = nn.Linear(2 * memory, width, bias=False)

    def forward(self, states: Tensor) -> Tensor:
        return product(self.widen, self.lstm(states)[0], limit=1.0)


class SentenceSummary(nn.Module):
    """Tells every unit what the whole sentence holds, at almost no cost."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width))

    def forward(self, states: Tensor) -> Tensor:
        summary: Tensor = self.mix(states.amax(1))
        return summary.unsqueeze(1)


_LAYERS = {"window": WindowConvolution, "recurrence": Recurrence, "summary": SentenceSummary}


class Tagger(Exportable):
    """The network that marks aspects, opinions and syntax in a sentence.

    Residual layers without normalisation, which would take a fifth of the serving time.
    """

    outputs = ("items",)

    def __init__(
        self, words: int, pieces: int, embedding: int, width: int, layers: list[tuple[str, int]]
    ) -> None:
        """Each of `layers` is a kind of layer, and its dilation or inner width."""
        super().__init__(
            words=words, pieces=pieces, embedding=embedding, width=width, layers=layers
        )
        self.word_embedding = ForgetfulEmbedding(words, embedding, forget=0.15)
        self.piece_embedding = ForgetfulEmbedding(pieces, width, forget=0.04)
        self.widen = nn.Linear(embedding, width, bias=False)
        self.layers = nn.ModuleList(_LAYERS[kind](width, size) for kind, size in layers)
        self.dropout = SequenceDropout(0.12)
        self.heads = nn.Linear(width, heads.WIDTH)

    def example(self) -> Tensor:
        return torch.ones(2, 7, 3, dtype=torch.int64)

    def forward(self, features: Tensor) -> Tensor:
        # Widening the whole table is done once, when the runtime loads the graph.
        if torch.onnx.is_in_onnx_export():
            states = self.widen(self.word_embedding.weight)[features[:, :, 0]]
        else:
            states = self.widen(self.word_embedding(features[:, :, 0]))
        states = states + self.piece_embedding(features[:, :, 1])
        states = self.dropout(states + self.piece_embedding(features[:, :, 2]))
        for layer in self.layers:
            states = states + layer(self.dropout(states))
        return product(self.heads, states, FINAL_LIMIT)
