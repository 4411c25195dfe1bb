"""Rigid kernel point convolution (KPConv, Thomas et al. 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from coseg.pointops.batched import Clouds, ball, gather

_KERNEL_POINTS = 15


class KPConv(nn.Module):
    """Each kernel point weighs the neighbours within `influence` of it, among those of a ball query."""

    kernel: Tensor

    def __init__(self, inputs: int, outputs: int, influence: float, neighbours: int) -> None:
        super().__init__()
        self.influence, self.neighbours = influence, neighbours
        self.register_buffer("kernel", _layout())
        self.weight = nn.Parameter(nn.init.xavier_normal_(torch.empty(_KERNEL_POINTS, inputs, outputs)))

    def forward(self, clouds: Clouds, features: Tensor) -> Tensor:
        """(n, outputs) from (n, inputs)."""
        rows, found = ball(clouds, clouds, 2.5 * self.influence, self.neighbours)
        with torch.autocast(features.device.type, enabled=False):
            offsets = (gather(clouds.points, rows) - clouds.points[:, None]) / self.influence
            distances = torch.cdist(offsets.flatten(0, 1), self.kernel).unflatten(0, rows.shape)
            weights = distances.neg_().add_(1).clamp_(min=0).mul_(found[..., None])
            summed = weights.mT @ gather(features.float(), rows)
        return summed.flatten(1) @ self.weight.flatten(0, 1)


def _layout() -> Tensor:
    """(15, 3), in units of the influence: the centre, and points that repel each other at radius 1.5."""
    shell = functional.normalize(torch.randn(_KERNEL_POINTS - 1, 3), dim=1)
    for _ in range(100):
        apart = shell[:, None] - shell
        push = (apart / (apart.norm(dim=2, keepdim=True) + 0.1) ** 3).sum(dim=1)
        shell = functional.normalize(shell + 0.2 * push, dim=1)
    return 1.5 * (functional.pad(shell, (0, 0, 1, 0)) + 0.01 * torch.randn(_KERNEL_POINTS, 3))
