"""ONNX Runtime must say what torch says."""

import numpy as np
import pytest
import torch

from reviewpulse.arrays import bounds_of
from reviewpulse.scoring.batching import length_batches, with_padding
from reviewpulse.scoring.network import Network
from reviewpulse_train.fitting.classifiers.presets import att_tcnn, attention_bilstm
from reviewpulse_train.networks.export import export, restore
from reviewpulse_train.networks.tagger import Tagger

LENGTHS = [1, 2, 5, 9, 9, 33, 130]
BOUNDS = bounds_of(LENGTHS)
IDS = np.random.default_rng(0).integers(1, 50, (BOUNDS[-1], 3))


def torch_rows(network, items):
    for rows, indexes in length_batches(BOUNDS[:-1], np.diff(BOUNDS), budget=1):
        with torch.no_grad():
            yield rows[0], network.eval()(torch.from_numpy(with_padding(items)[indexes]))[0].numpy()


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_att_tcnn(preset):
    torch.manual_seed(0)
    network = att_tcnn(50, 4, preset)
    graph = export(network)
    served = Network(graph).run(IDS[:, 0], BOUNDS)["rows"]
    # The trained weights differ only by their compression, and the restored ones not at all.
    for twin, tolerance in ((network, 5e-3), (restore(type(network), graph), 1e-5)):
        for row, logits in torch_rows(twin, IDS[:, 0]):
            assert served[row] == pytest.approx(logits, abs=tolerance)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_attention_bilstm(preset):
    torch.manual_seed(0)
    network = attention_bilstm(50, preset).eval()
    vectors = Network(export(network.sentences)).run(IDS[:, 0], BOUNDS)["rows"]
    served = Network(export(network.reviews)).run(vectors, np.array([0, 1, 7]))
    for row, sentences in enumerate([[0], [1, 2, 3, 4, 5, 6]]):
        logits = network(with_padding(IDS[:, 0]), BOUNDS, np.array([sentences]))
        assert served["rows"][row] == pytest.approx(logits[0].detach().numpy(), abs=2e-3)
        assert served["items"][sentences].sum() == pytest.approx(1)


def test_tagger():
    torch.manual_seed(0)
    network = Tagger(
        50, 50, 16, 32, [("window", 1), ("recurrence", 8), ("summary", 8), ("window", 2)]
    )
    served = Network(export(network)).run(IDS, BOUNDS)["items"]
    for row, outputs in torch_rows(network, IDS):
        assert served[BOUNDS[row] : BOUNDS[row + 1]] == pytest.approx(
            outputs[-LENGTHS[row] :], abs=0.08
        )
