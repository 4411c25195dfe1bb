"""HCA: linear attention over the correlations, across points and then across classes."""

import math

import torch
from torch import Tensor, nn

from coseg.head.bpc import Calibration
from coseg.head.linear import Linear, linear

_LOG2_E = math.log2(math.e)


class LinearAttention(nn.Module):
    """Attention along the middle axis of (batch, length, width), in time linear in the length."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width)

    def forward(self, x: Tensor) -> Tensor:
        length, width = x.shape[1:]
        if length <= width // self.heads:  # few classes: the same sums, in the cheaper order
            query, key, value = self._parts(x.transpose(0, 1))
            scores = torch.stack([(query * one).sum(dim=2, keepdim=True) for one in key])
            scores = scores / (scores.sum(dim=0) + 1e-6)
            mixed = scores[0] * value[0]
            for score, one in zip(scores[1:], value[1:], strict=True):
                mixed = mixed.addcmul(score, one)
            return mixed.flatten(1, 2).permute(2, 0, 1)
        query, key, value = self._parts(x)
        # Means, not sums, which would overflow half precision.
        total = key.mean(dim=3)[:, :, None] @ query + 1e-6 / length
        return (((value / length) @ key.mT @ query) / total).flatten(1, 2).mT

    def _parts(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Three of (a, heads, d, b) from (a, b, width). With the long axis last, every step vectorises."""
        parts = linear(self.project.weight, x.flatten(0, 1)).add_(self.project.bias[:, None])
        parts = parts.view(3, self.heads, -1, *x.shape[:2]).movedim(3, 1)
        query, key = parts[:2].relu() + parts[:2].clamp(max=0).mul_(_LOG2_E).exp2_()  # elu + 1, twice as fast
        return query, key, parts[2]


class SubLayer(nn.Module):
    """A pre-norm transformer layer on linear attention, with the paper's extra outer residual."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.LayerNorm(width), LinearAttention(width, heads))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), Linear(width, hidden), nn.ReLU(inplace=True), Linear(hidden, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        attended = x + self.attend(x)
        return self.mlp(attended) + attended + x


class HCALayer(nn.Module):
    """One layer over (points, slots, width) correlations, background in slot 0."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.across_points = SubLayer(width, heads, hidden)
        self.calibration = Calibration(width)
        self.across_classes = SubLayer(width, heads, hidden)

    def forward(self, x: Tensor, guidance: Tensor | None) -> Tensor:
        """`guidance` is (points,), from `BasePrototypes`; None leaves the background uncalibrated."""
        x = self.across_points(x.transpose(0, 1).contiguous())
        if guidance is not None:
            x = torch.cat([self.calibration(x[0], guidance)[None], x[1:]])
        return self.across_classes(x.transpose(0, 1).contiguous())
