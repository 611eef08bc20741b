"""The solver for the small convex problems."""

from collections.abc import Callable

import torch
from torch import Tensor

_HISTORY_NUMBERS = 100_000_000


def minimise(parameters: Tensor, loss: Callable[[], Tensor], iterations: int) -> None:
    """L-BFGS. `loss` leaves its gradient in `parameters`."""
    # Each step of history is two copies of the parameters, which a hundred categories make large.
    history = min(8, max(2, _HISTORY_NUMBERS // (2 * max(1, parameters.numel()))))
    optimiser = torch.optim.LBFGS(
        [parameters], max_iter=iterations, history_size=history, line_search_fn="strong_wolfe"
    )

    def step() -> Tensor:
        optimiser.zero_grad()
        return loss()

    optimiser.step(step)
