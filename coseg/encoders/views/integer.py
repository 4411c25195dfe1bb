"""Linear layers in 8-bit integers: twice as fast as float32 on x86 processors without bfloat16."""

import numba
import numpy as np
import torch
from torch import Tensor, nn

_LARGEST_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which a full byte would overflow


class IntegerLinear(nn.Module):
    """Stands in for a linear layer at inference.

    `typical` is (inputs,): how large each input tends to get. A few of a transformer's channels are far
    larger than the rest and would use up the steps, so half of that range moves into the weights.
    """

    def __init__(self, linear: nn.Linear, typical: Tensor) -> None:
        super().__init__()
        weight = linear.weight.detach()
        balance = (typical.clamp(min=1e-6) / weight.abs().amax(dim=0).clamp(min=1e-6)).sqrt()
        weight = weight * balance
        self._shrink = (1 / balance).numpy()
        self._steps = weight.abs().amax(dim=1).clamp(min=1e-12) / _LARGEST_WEIGHT
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._steps[:, None]).round().char(), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()

    def forward(self, x: Tensor) -> Tensor:
        rows, steps = map(torch.from_numpy, _to_bytes(x.reshape(-1, x.shape[-1]).numpy(), self._shrink))
        y = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 128, self._packed, self._steps, self._zeros, None, 1.0, 0, x.dtype, "none", [], ""
        )
        return torch.addcmul(self._bias, y, steps, out=y).unflatten(0, x.shape[:-1])


@torch.no_grad()
def use_integers(network: nn.Module, images: Tensor) -> None:
    """Replace a float32 network's linear layers, given (B, 3, H, H) inputs to see their ranges on."""
    linears = {name: layer for name, layer in network.named_modules() if isinstance(layer, nn.Linear)}
    typical: dict[nn.Module, Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        size = inputs[0].flatten(0, -2).square().mean(dim=0).sqrt()
        typical[layer] = size + size.median()

    for layer in linears.values():
        layer.register_forward_pre_hook(note)
    network(images)
    for name, layer in linears.items():
        network.set_submodule(name, IntegerLinear(layer, typical[layer]))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _to_bytes(x: np.ndarray, shrink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, d) values times (d,) `shrink`, as bytes about 128, and each row's (n, 1) step."""
    rows, steps = np.empty(x.shape, np.uint8), np.empty((len(x), 1), np.float32)
    scaled = np.empty(x.shape[1], np.float32)
    bits = scaled.view(np.int32)
    for i in range(len(x)):
        for j in range(len(scaled)):
            scaled[j] = x[i, j] * shrink[j]
        # Magnitudes order as their bits do, and a maximum of integers is vectorised.
        largest = np.int32(0x00800000)
        for j in range(len(bits)):
            largest = max(largest, np.int32(bits[j] & 0x7FFFFFFF))
        steps[i, 0] = np.int32(largest).view(np.float32) / 126
        per_step = np.float32(1) / max(steps[i, 0], np.float32(1e-30))
        for j in range(len(scaled)):
            rows[i, j] = np.int32(scaled[j] * per_step + np.float32(128.5))
    return rows, steps
