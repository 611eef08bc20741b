"""The one training loop."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from reviewpulse.arrays import Ints
from reviewpulse.scoring.batching import length_batches
from reviewpulse_train.progress import say, steps

Batch = tuple[Ints, Ints]
"""Row numbers, and the matrix of their items' indexes."""

_WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    batch_size: int
    """Rows in a batch. The tagger counts units instead."""
    weight_decay: float = 0.01
    rmsprop: bool = False


def fast_arithmetic() -> torch.autocast:
    """bfloat16 where the processor has it, which about halves the time."""
    native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def shuffled_batches(
    bounds: Ints, rows: Ints, random: np.random.Generator, *, max_rows: int, max_items: int
) -> list[Batch]:
    rows = random.permutation(rows)
    batches = [
        (rows[chosen[first : first + max_rows]], indexes[first : first + max_rows])
        for chosen, indexes in length_batches(bounds[rows], np.diff(bounds)[rows], max_items)
        for first in range(0, len(chosen), max_rows)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def fit(
    name: str,
    network: nn.Module,
    schedule: Schedule,
    batches: Callable[[], list[Batch]],
    loss: Callable[[Batch], Tensor],
    score: Callable[[], float],
) -> None:
    """Train, and leave the network at its best epoch. That is its start, if no epoch is better."""
    optimiser = _optimiser(network, schedule)

    def checkpoint() -> tuple[float, dict[str, Tensor]]:
        network.eval()
        with torch.no_grad():
            return score(), copy.deepcopy(network.state_dict())

    best = checkpoint()
    for epoch in range(schedule.epochs):
        network.train()
        epoch_batches, label = batches(), f"{name}, epoch {epoch + 1} of {schedule.epochs}"
        for step, batch in enumerate(steps(epoch_batches, label)):
            done = (epoch + (step + 0.5) / len(epoch_batches)) / schedule.epochs
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * min(done / _WARM_UP_SHARE, 1 - done)
            with fast_arithmetic():
                value = loss(batch)
            value.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            optimiser.zero_grad()
        latest = checkpoint()
        say(f"{label}: held-out score {latest[0]:.4f}")
        best = max(best, latest, key=lambda point: point[0])
    network.load_state_dict(best[1])


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if schedule.rmsprop:
        return torch.optim.RMSprop(trained, alpha=0.9)
    return torch.optim.AdamW(
        trained, betas=(0.9, 0.99), weight_decay=schedule.weight_decay, fused=True
    )
