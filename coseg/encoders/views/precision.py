"""The image model's linear layers, where its time goes, in the fastest precision that a device has."""

from collections.abc import Callable
from functools import partial

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

Layer = Callable[[Tensor], Tensor]
MakeLinear = Callable[[Tensor, Tensor], Layer]  # from a float32 weight and bias

_LARGEST_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which a full byte would overflow


def fastest_linear(device: torch.device) -> MakeLinear:
    if device.type != "cpu":
        return partial(float_linear, torch.float16)
    vectors = torch.backends.cpu.get_cpu_capability()
    if not (vectors.startswith("AVX") and torch.backends.mkldnn.is_available()):
        return partial(float_linear, torch.float32)
    return bfloat16_linear if vectors == "AVX512" and torch.cpu._is_avx512_bf16_supported() else IntegerLinear


def float_linear(dtype: torch.dtype, weight: Tensor, bias: Tensor) -> Layer:
    weight, bias = weight.to(dtype), bias.to(dtype)
    return lambda x: functional.linear(x.to(dtype), weight, bias)


def bfloat16_linear(weight: Tensor, bias: Tensor) -> Layer:
    """With the weight laid out for oneDNN once, and not at every call."""
    weight, bias = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), 800), bias.bfloat16()
    return lambda x: torch.ops.mkldnn._linear_pointwise(x.bfloat16(), weight, bias, "none", [], "")


class IntegerLinear:
    """In 8 bits: twice as fast as float32 on x86. Its first input, answered in float32, must be typical.

    A few of a transformer's channels are far larger than the rest and would use up the steps, so half of
    the range that this input shows moves into the weights.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._weight: Tensor | None = weight
        self._bias, self._zeros = bias, torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        if (weight := self._weight) is not None:
            self._pack(weight, x.flatten(0, -2).square().mean(dim=0).sqrt())
            return functional.linear(x, weight, self._bias)
        rows, steps = map(torch.from_numpy, _to_bytes(x.reshape(-1, x.shape[-1]).numpy(), self._shrink))
        y = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 128, self._packed, self._steps, self._zeros, None, 1.0, 0, x.dtype, "none", [], ""
        )
        return torch.addcmul(self._bias, y, steps, out=y).unflatten(0, x.shape[:-1])

    def _pack(self, weight: Tensor, sizes: Tensor) -> None:
        balance = ((sizes + sizes.median()).clamp(min=1e-6) / weight.abs().amax(dim=0).clamp(min=1e-6)).sqrt()
        weight, self._weight = weight * balance, None
        self._shrink = (1 / balance).numpy()
        self._steps = weight.abs().amax(dim=1).clamp(min=1e-12) / _LARGEST_WEIGHT
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._steps[:, None]).round_().char(), None)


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
