"""The one training loop."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from reviewpulse.arrays import Ints
from reviewpulse.scoring.batching import length_batches
from reviewpulse_train.fitting.work import WorkFolder
from reviewpulse_train.networks.devices import best_device, fast_arithmetic
from reviewpulse_train.progress import say, steps

Batch = tuple[Ints, Ints]
"""Row numbers, and the matrix of their items' indexes."""
Weights = dict[str, Tensor]

_WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Schedule:
    """How a network is trained: for how long, how fast, and when to stop early."""

    epochs: int
    learning_rate: float
    batch_size: int
    """Rows in a batch. The tagger counts units instead."""
    weight_decay: float = 0.01
    rmsprop: bool = False
    patience: int | None = None
    """Stop after this many epochs without a better score."""
    keeps_last: bool = False
    """Keep the last epoch, whatever its score."""

    def scaled(self, share: float) -> "Schedule":
        """That share of the epochs, and at least one."""
        return replace(self, epochs=math.ceil(self.epochs * share))


def shuffled_batches(
    bounds: Ints,
    rows: Ints,
    random: np.random.Generator,
    *,
    max_rows: int,
    max_items: int,
    pad: bool = True,
) -> list[Batch]:
    rows = random.permutation(rows)
    alike = length_batches(bounds[rows], np.diff(bounds)[rows], max_items, pad=pad)
    batches = [
        (rows[chosen[first : first + max_rows]], indexes[first : first + max_rows])
        for chosen, indexes in alike
        for first in range(0, len(chosen), max_rows)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def fit(
    name: str,
    network: nn.Module,
    schedule: Schedule,
    batches: Callable[[np.random.Generator], list[Batch]],
    loss: Callable[[Batch], Tensor],
    score: Callable[[], float],
    work: WorkFolder | None = None,
) -> None:
    """Train, and leave the network at its best epoch. That is its start, if no epoch is better.

    With `work`, each epoch is kept under `name`, and a run goes on from the last one kept.
    """
    device, seed = best_device(), torch.initial_seed()
    optimiser = _optimiser(network.to(device), schedule)

    def scored() -> float:
        network.eval()
        with torch.no_grad():
            return score()

    if kept := work.kept(name) if work else None:
        scores, losses = kept["scores"].tolist(), kept["losses"].tolist()
        best = _restore(kept, network, optimiser)
    else:
        scores, losses, best = [scored()], [], copy.deepcopy(network.state_dict())
    for epoch in range(len(losses), schedule.epochs):
        if schedule.patience and epoch - np.argmax(scores) >= schedule.patience:
            say(f"{name}: stopped early, since the held-out score no longer rises")
            break
        # An epoch's randomness must not depend on whether the run was stopped before it.
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(1 << 62)))
        network.train()
        epoch_batches, label = batches(random), f"{name}, epoch {epoch + 1} of {schedule.epochs}"
        total = 0.0
        for step, batch in enumerate(steps(epoch_batches, label)):
            done = (epoch + (step + 0.5) / len(epoch_batches)) / schedule.epochs
            for group in optimiser.param_groups:
                group["lr"] = schedule.learning_rate * min(done / _WARM_UP_SHARE, 1 - done)
            with fast_arithmetic(device):
                value = loss(batch)
            value.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            optimiser.zero_grad()
            total += value.item()
        scores.append(scored())
        losses.append(total / len(epoch_batches))
        if schedule.keeps_last or np.argmax(scores) == epoch + 1:
            best = copy.deepcopy(network.state_dict())
        if work:
            curves = {"scores": np.array(scores), "losses": np.array(losses)}
            work.keep(name, curves | _arrays(network, best, optimiser))
        say(f"{label}: held-out score {scores[-1]:.4f}")
    network.load_state_dict(best)
    network.cpu()
    torch.manual_seed(seed)


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    if schedule.rmsprop:
        return torch.optim.RMSprop(trained, alpha=0.9)
    return torch.optim.AdamW(
        trained, betas=(0.9, 0.99), weight_decay=schedule.weight_decay, fused=True
    )


def _arrays(
    network: nn.Module, best: Weights, optimiser: torch.optim.Optimizer
) -> dict[str, np.ndarray]:
    groups = {"last": network.state_dict(), "best": best} | optimiser.state_dict()["state"]
    return {
        f"{group}/{name}": tensor.cpu().numpy()
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }


def _restore(
    arrays: dict[str, np.ndarray], network: nn.Module, optimiser: torch.optim.Optimizer
) -> Weights:
    """The inverse of `_arrays`. Returns the best weights."""
    groups: dict[str, Weights] = defaultdict(dict)
    for key, array in arrays.items():
        group, _, name = key.partition("/")
        groups[group][name] = torch.from_numpy(array)
    network.load_state_dict(groups["last"])
    state = {int(group): tensors for group, tensors in groups.items() if group.isdecimal()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return groups["best"]
