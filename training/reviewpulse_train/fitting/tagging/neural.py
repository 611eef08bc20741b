"""Train a network that labels units: the tagger, or its teacher."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from reviewpulse.arrays import Floats, Ints
from reviewpulse.scoring import heads
from reviewpulse.scoring.batching import length_batches, with_padding
from reviewpulse_train.fitting.loop import Batch, Schedule, fit, shuffled_batches
from reviewpulse_train.fitting.tagging.loss import tagging_loss
from reviewpulse_train.fitting.tagging.targets import Targets
from reviewpulse_train.fitting.work import WorkFolder
from reviewpulse_train.networks.devices import device_of, fast_arithmetic, to_device
from reviewpulse_train.progress import steps


def fit_tagging(
    name: str,
    network: nn.Module,
    targets: Targets,
    schedule: Schedule,
    score: Callable[[], float],
    work: WorkFolder | None = None,
) -> None:
    features = with_padding(targets.features)
    bounds, size = targets.sentence_bounds, schedule.batch_size

    def batches(random: np.random.Generator) -> list[Batch]:
        sentences = np.arange(len(bounds) - 1)
        return shuffled_batches(bounds, sentences, random, max_rows=size, max_items=size)

    def loss(batch: Batch) -> Tensor:
        outputs = network(to_device(network, features[batch[1]]))
        return tagging_loss(outputs.cpu(), targets, batch[1]) / size

    fit(name, network, schedule, batches, loss, score, work)


def tag(network: nn.Module, features: Ints, sentence_bounds: Ints) -> Floats:
    features = with_padding(features)
    outputs = np.zeros((len(features), heads.WIDTH), np.float32)
    batches = list(length_batches(sentence_bounds[:-1], np.diff(sentence_bounds), 1024))
    with torch.no_grad(), fast_arithmetic(device_of(network)):
        for _, indexes in steps(batches, "tagging"):
            answer = network.eval()(to_device(network, features[indexes]))
            outputs[indexes] = answer.float().cpu().numpy()
    return outputs[:-1]
