"""The solver for the small convex problems."""

from collections.abc import Callable

import torch
from torch import Tensor


def minimise(parameters: Tensor, loss: Callable[[], Tensor], iterations: int) -> None:
    """L-BFGS. `loss` leaves its gradient in `parameters`."""
    optimiser = torch.optim.LBFGS(
        [parameters], max_iter=iterations, history_size=8, line_search_fn="strong_wolfe"
    )

    def step() -> Tensor:
        optimiser.zero_grad()
        return loss()

    optimiser.step(step)
