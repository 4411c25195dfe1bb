"""One definition of each operation, for tensors on any device and for NumPy arrays."""

from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coseg.pointops import compiled, portable


def kernels(tensor: Tensor) -> ModuleType:
    """The implementation for this tensor's device."""
    return compiled if tensor.is_cpu else portable


def also_on_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a function of tensors take NumPy arrays too, and then answer with arrays."""

    @wraps(function)
    def either(first: np.ndarray | Tensor, *others: Any) -> Any:
        if isinstance(first, Tensor):
            return function(first, *others)
        result = function(*(to_tensor(x) if isinstance(x, np.ndarray) else x for x in (first, *others)))
        return result.numpy() if isinstance(result, Tensor) else tuple(part.numpy() for part in result)

    return either


def to_tensor(values: np.ndarray, device: torch.device | None = None) -> Tensor:
    """On the CPU it shares the array's memory, unless that is read-only or strided."""
    return torch.from_numpy(np.require(values, requirements=("C", "W"))).to(device)
