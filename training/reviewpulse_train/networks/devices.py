"""Where the networks are trained. Their inputs, losses and exports stay on the CPU."""

import numpy as np
import torch
from torch import Tensor, nn


def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda")


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def to_device(network: nn.Module, array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device_of(network))


def fast_arithmetic(device: torch.device) -> torch.autocast:
    """bfloat16 where the processor has it, which about halves the time."""
    native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native)
