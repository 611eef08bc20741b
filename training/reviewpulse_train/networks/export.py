"""Turn a torch network into a compact ONNX graph, and back again for further training."""

import io
import json
import warnings
from typing import Any, TypeVar

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from reviewpulse_train.networks.base import Exportable

AnyNetwork = TypeVar("AnyNetwork", bound=Exportable)
_STORED, _SCALE = ":stored", ":scale"
_LARGE_TABLE = 5_000_000


def export(network: Exportable) -> bytes:
    network.eval()
    traced = io.BytesIO()
    axes = {"input": {0: "rows", 1: "items"}, "items": {0: "rows", 1: "items"}, "rows": {0: "rows"}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (network.example(),),
            traced,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=list(network.outputs),
            dynamic_axes=axes,
            opset_version=17,
            # These keep each weight whole and under its torch name, which `restore` needs.
            dynamo=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    model = onnx.load_from_string(traced.getvalue())
    del model.graph.input[1:]
    _compress(model.graph)
    helper.set_model_props(model, {"design": json.dumps(network.design)})
    return bytes(model.SerializeToString())


def _compress(graph: onnx.GraphProto) -> None:
    """Store embeddings as int8 and the rest as float16. The runtime widens them once, on load."""
    stored, nodes = [], []
    for initialiser in graph.initializer:
        name, values = initialiser.name, numpy_helper.to_array(initialiser)
        widened = name
        if name.endswith("embedding.weight"):
            scale = np.abs(values).max(1, keepdims=True) / 127 + np.float32(1e-12)
            values, widened = np.rint(values / scale).astype(np.int8), name + ":float"
            stored.append(numpy_helper.from_array(scale, name + _SCALE))
        else:
            values = values.astype(np.float16)
        stored.append(numpy_helper.from_array(values, name + _STORED))
        if widened != name and values.size > _LARGE_TABLE:
            _widen_after_lookup(graph, name)
            continue
        nodes.append(
            helper.make_node("Cast", [name + _STORED], [widened], to=onnx.TensorProto.FLOAT)
        )
        if widened != name:
            nodes.append(helper.make_node("Mul", [widened, name + _SCALE], [name]))
    nodes.extend(graph.node)
    del graph.initializer[:], graph.node[:]
    graph.initializer.extend(stored)
    graph.node.extend(nodes)


def _widen_after_lookup(graph: onnx.GraphProto, name: str) -> None:
    """Keep a large table in 8 bits in memory too."""
    (place,) = (index for index, node in enumerate(graph.node) if name in node.input)
    lookup = graph.node.pop(place)
    rows, floats, scales = (f"{name}:{part}" for part in ("rows", "floats", "scales"))
    for node in (
        helper.make_node("Mul", [floats, scales], lookup.output),
        helper.make_node("Gather", [name + _SCALE, lookup.input[1]], [scales]),
        helper.make_node("Cast", [rows], [floats], to=onnx.TensorProto.FLOAT),
        helper.make_node("Gather", [name + _STORED, lookup.input[1]], [rows]),
    ):
        graph.node.insert(place, node)


def design_of(graph: bytes) -> dict[str, Any]:
    """The arguments that the exported network was built with."""
    return _design(onnx.load_from_string(graph))


def _design(model: onnx.ModelProto) -> dict[str, Any]:
    return dict(json.loads(model.metadata_props[0].value))


def restore(kind: type[AnyNetwork], graph: bytes, **others: torch.Tensor) -> AnyNetwork:
    """`others` are the weights that the graph does not use, and so does not hold."""
    model = onnx.load_from_string(graph)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    network = kind(**_design(model))
    network.load_state_dict(
        {
            name: torch.from_numpy(
                stored[name + _STORED].astype(np.float32) * stored.get(name + _SCALE, 1)
            )
            for name in network.state_dict().keys() - others.keys()
        }
        | others
    )
    return network.eval()
