"""Float32 matrix products, which are half of a stroke's time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_HAS_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_WORTH_A_KERNEL = 2**22  # multiplications; oneDNN compiles one for each new shape


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As torch's, whose default library uses only half the width of an AMD processor's vectors."""
    if (
        _HAS_AVX512
        and x.is_cpu
        and torch.is_inference_mode_enabled()
        and x.numel() * len(weight) > _WORTH_A_KERNEL
    ):
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return functional.linear(x, weight, bias)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
