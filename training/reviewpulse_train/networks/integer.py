"""Matrix products that are trained in floats and exported in 8 bits, three times as fast.

Each input has a fixed scale, so that a sentence's result does not depend on its batch.
"""

import sys
from typing import Any

import torch
from torch import Tensor, nn

_ZERO = 128
_WEIGHT_STEPS = 63
"""Seven bits, because AVX2's 8-bit products can overflow with eight."""


def product(
    linear: nn.Linear, states: Tensor, limit: float, dilation: int = 0, *, balanced: bool = True
) -> Tensor:
    """`linear` of states that are cut off at ±limit, each with its neighbours at `dilation`.

    The runtime rounds the weights when it loads the graph. `balanced` rounding is slow for many.
    """
    if not torch.onnx.is_in_onnx_export():
        outputs: Tensor = linear(_window(states, limit, dilation))
        return outputs
    step = linear.weight.abs().amax(1) / _WEIGHT_STEPS
    bias = torch.zeros(linear.out_features) if linear.bias is None else linear.bias
    steps = (_round_keeping_sums if balanced else torch.round)(linear.weight / step[:, None]).T
    exported: Tensor = _QuantizedProduct.apply(states, steps, step, bias, limit, dilation)
    return exported


def _round_keeping_sums(rows: Tensor) -> Tensor:
    """States are mostly positive, so rounding errors that do not cancel would bias an output."""
    whole = rows.floor()
    ranks = (rows - whole).argsort(1, descending=True).float().argsort(1).float()
    rounded = whole + (ranks < (rows - whole).sum(1, keepdim=True).round()).float()
    return rounded.clamp(-_WEIGHT_STEPS, _WEIGHT_STEPS)


def _window(states: Tensor, limit: float, dilation: int) -> Tensor:
    states = nn.functional.hardtanh(states, -limit, limit)
    if not dilation:
        return states
    padded = nn.functional.pad(states, (0, 0, dilation, dilation))
    return torch.cat([padded[:, : -2 * dilation], states, padded[:, 2 * dilation :]], 2)


class _QuantizedProduct(torch.autograd.Function):
    """A matrix product that is exported as ONNX's 8-bit one."""

    @staticmethod
    def forward(
        _: Any, states: Tensor, steps: Tensor, step: Tensor, bias: Tensor, limit: float, reach: int
    ) -> Tensor:
        return _window(states, limit, reach) @ steps * step + bias

    @staticmethod
    def symbolic(
        graph: Any, states: Any, steps: Any, step: Any, bias: Any, limit: float, reach: int
    ) -> Any:
        def constant(value: Any, kind: torch.dtype = torch.int64) -> Any:
            return graph.op("Constant", value_t=torch.tensor(value, dtype=kind))

        zero, scale = constant(_ZERO, torch.uint8), constant(limit / _ZERO, torch.float32)
        small = graph.op("QuantizeLinear", states, scale, zero)
        if reach:
            padded = graph.op("Pad", small, constant([0, reach, 0] * 2), zero)
            before, after = (
                graph.op("Slice", padded, constant([start]), constant([end]), constant([1]))
                for start, end in ((0, -2 * reach), (2 * reach, sys.maxsize))
            )
            small = graph.op("Concat", before, small, after, axis_i=2)
        weights = graph.op("Cast", steps, to_i=torch.onnx.TensorProtoDataType.INT8)
        # ONNX Runtime's own operator also scales and adds the bias, in the same pass.
        sums = graph.op(
            "com.microsoft::MatMulIntegerToFloat",
            *(small, weights, scale, step, zero, constant(0, torch.int8), bias),
        )
        return sums.setType(states.type().with_sizes([None, None, bias.type().sizes()[0]]))
