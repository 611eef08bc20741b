"""The small contextual encoder behind tags, arcs, spans, pairs and polarity."""

import sys
from typing import Any

import torch
from torch import Tensor, nn

from reviewpulse.scoring import heads
from reviewpulse_train.networks.base import Exportable, ForgetfulEmbedding, SequenceDropout

_STATE_LIMIT = 6.0
_ZERO = 128
_STATE_STEP = _STATE_LIMIT / _ZERO
_WEIGHT_STEPS = 63
"""Seven bits, because AVX2's 8-bit products can overflow with eight."""


class _IntegerWindow(torch.autograd.Function):
    """A window's matrix product, exported in 8-bit arithmetic, which is three times as fast.

    The states' scale is fixed, so that a sentence's result does not depend on its batch.
    """

    @staticmethod
    def forward(context: Any, states: Tensor, steps: Tensor, dilation: int) -> Tensor:
        return _neighbours(states, dilation) @ steps / _STATE_STEP

    @staticmethod
    def symbolic(graph: Any, states: Any, steps: Any, dilation: int) -> Any:
        def constant(value: Any, kind: torch.dtype = torch.int64) -> Any:
            return graph.op("Constant", value_t=torch.tensor(value, dtype=kind))

        zero, kinds = constant(_ZERO, torch.uint8), torch.onnx.TensorProtoDataType
        small = graph.op("QuantizeLinear", states, constant(_STATE_STEP, torch.float32), zero)
        padded = graph.op("Pad", small, constant([0, dilation, 0] * 2), zero)
        before, after = (
            graph.op("Slice", padded, constant([start]), constant([end]), constant([1]))
            for start, end in ((0, -2 * dilation), (2 * dilation, sys.maxsize))
        )
        window = graph.op("Concat", before, small, after, axis_i=2)
        sums = graph.op("MatMulInteger", window, graph.op("Cast", steps, to_i=kinds.INT8), zero)
        return graph.op("Cast", sums, to_i=kinds.FLOAT)


def _neighbours(states: Tensor, dilation: int) -> Tensor:
    states = nn.functional.hardtanh(states, -_STATE_LIMIT, _STATE_LIMIT)
    padded = nn.functional.pad(states, (0, 0, dilation, dilation))
    return torch.cat([padded[:, : -2 * dilation], states, padded[:, 2 * dilation :]], 2)


class Window(nn.Module):
    """A convolution of width 3, as one matrix product: ONNX Runtime runs that faster."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.linear = nn.Linear(3 * width, width)
        self.dilation = dilation

    def forward(self, states: Tensor) -> Tensor:
        if not torch.onnx.is_in_onnx_export():
            return torch.relu(self.linear(_neighbours(states, self.dilation)))
        step = self.linear.weight.abs().amax(1) / _WEIGHT_STEPS
        sums = _IntegerWindow.apply(states, (self.linear.weight.T / step).round(), self.dilation)
        return torch.relu(sums * (step * _STATE_STEP) + self.linear.bias)


class Recurrence(nn.Module):
    def __init__(self, width: int, memory: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, memory, batch_first=True, bidirectional=True)
        self.widen = nn.Linear(2 * memory, width, bias=False)

    def forward(self, states: Tensor) -> Tensor:
        recurrent: Tensor = self.widen(self.lstm(states)[0])
        return recurrent


class Summary(nn.Module):
    """Tells every unit what the whole sentence holds, at almost no cost."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width))

    def forward(self, states: Tensor) -> Tensor:
        summary: Tensor = self.mix(states.amax(1))
        return summary.unsqueeze(1)


_LAYERS = {"window": Window, "recurrence": Recurrence, "summary": Summary}


class Tagger(Exportable):
    """Residual layers without normalisation, which would take a fifth of the serving time."""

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
        outputs: Tensor = self.heads(states)
        return outputs
