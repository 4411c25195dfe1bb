"""HCA: linear attention over the correlations, across points and then across classes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from coseg.head.bpc import Calibration


class LinearAttention(nn.Module):
    """Attention along the middle axis of (batch, length, width), in time linear in the length."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        query, key = functional.elu(query) + 1, functional.elu(key) + 1
        length = x.shape[1]
        if length <= query.shape[-1]:  # few classes: the same sums, in the cheaper order
            scores = (query[:, :, :, None] * key[:, :, None]).sum(dim=-1, keepdim=True)
            mixed = (scores * value[:, :, None]).sum(dim=3) / (scores.sum(dim=3) + 1e-6)
        else:  # means, not sums, which would overflow half precision
            mixed = query @ (key.mT @ (value / length)) / (query @ key.mean(dim=2)[..., None] + 1e-6 / length)
        return mixed.transpose(1, 2).flatten(2)


class SubLayer(nn.Module):
    """A pre-norm transformer layer on linear attention, with the paper's extra outer residual."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(width), LinearAttention(width, heads))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        attended = x + self.attend(x)
        return x + attended + self.mlp(attended)


class HCALayer(nn.Module):
    """One layer over (points, slots, width) correlations, background in slot 0."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.across_points = SubLayer(width, heads, hidden)
        self.calibration = Calibration(width)
        self.across_classes = SubLayer(width, heads, hidden)

    def forward(self, x: Tensor, guidance: Tensor | None) -> Tensor:
        """`guidance` is (points,), from `BasePrototypes`; None leaves the background uncalibrated."""
        x = self.across_points(x.transpose(0, 1)).transpose(0, 1)
        if guidance is not None:
            x = torch.cat([self.calibration(x[:, 0], guidance)[:, None], x[:, 1:]], dim=1)
        return self.across_classes(x)
