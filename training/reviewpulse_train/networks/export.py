"""Turn a torch network into a compact ONNX graph, and back again for further training."""

import io
import json
import warnings
from typing import TypeVar

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from reviewpulse_train.networks.base import Exportable

AnyNetwork = TypeVar("AnyNetwork", bound=Exportable)
_STORED, _SCALE = ":stored", ":scale"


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
        nodes.append(
            helper.make_node("Cast", [name + _STORED], [widened], to=onnx.TensorProto.FLOAT)
        )
        if widened != name:
            nodes.append(helper.make_node("Mul", [widened, name + _SCALE], [name]))
    nodes.extend(graph.node)
    del graph.initializer[:], graph.node[:]
    graph.initializer.extend(stored)
    graph.node.extend(nodes)


def restore(kind: type[AnyNetwork], graph: bytes) -> AnyNetwork:
    model = onnx.load_from_string(graph)
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    network = kind(**json.loads(model.metadata_props[0].value))
    network.load_state_dict(
        {
            name: torch.from_numpy(
                stored[name + _STORED].astype(np.float32) * stored.get(name + _SCALE, 1)
            )
            for name in network.state_dict()
        }
    )
    return network.eval()
