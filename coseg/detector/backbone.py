"""Single-scale PointNet++."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from coseg.detector.config import Level
from coseg.detector.layers import MLP
from coseg.pointops.batched import Clouds, ball, farthest, gather, interpolate


@dataclass(frozen=True, eq=False)
class Seeds:
    positions: Tensor  # (B, S, 3) metres; any first few are a farthest point sample of them all
    features: Tensor  # (B, S, width)
    rows: Tensor  # (B, S) which of the B x N input points they are


class SetAbstraction(nn.Module):
    def __init__(self, level: Level, width: int) -> None:
        super().__init__()
        self.level = level
        self.layers = MLP(3 + width, *level.widths)

    def forward(self, source: Clouds, features: Tensor, centres: Clouds) -> tuple[Tensor, Tensor]:
        """(q, k, width) features of each centre's neighbours, not yet pooled, and their (q, k) rows."""
        rows, _ = ball(source, centres, self.level.radius, self.level.neighbours)
        offsets = (gather(source.points, rows) - centres.points[:, None]) / self.level.radius
        return self.layers(torch.cat([offsets.to(features.dtype), gather(features, rows)], dim=-1)), rows


def pool(grouped: Tensor) -> Tensor:
    """(q, width) maxima of (q, k, width) features. On a CPU this is several times as fast as `max`."""
    return max_pool2d(grouped[None].permute(0, 3, 1, 2), (1, grouped.shape[1])).permute(0, 2, 3, 1)[0, :, 0]


class Backbone(nn.Module):
    def __init__(self, levels: tuple[Level, ...], width: int) -> None:
        super().__init__()
        self.counts = [level.centres for level in levels]
        widths = [1, *(level.widths[-1] for level in levels)]
        self.down = nn.ModuleList(map(SetAbstraction, levels, widths))
        self.up = nn.ModuleList(
            [MLP(widths[-1] + widths[-2], width, width), MLP(width + widths[-3], width, width)]
        )

    def forward(self, points: Tensor) -> Seeds:
        """The seeds of (B, N, 3) points in random order, in metres, with the floor at z = 0."""
        clouds = Clouds.of(points)
        # Farthest points come in the order chosen, so one sampling serves every level.
        rows = farthest(clouds, [self.counts[0]] * len(points)).view(len(points), -1)
        sampled, features = gather(clouds.points, rows), clouds.points[:, 2:]
        stages = []
        for count, abstraction in zip(self.counts, self.down, strict=True):
            centres = Clouds.of(sampled[:, :count])
            clouds, features = centres, pool(abstraction(clouds, features, centres)[0])
            stages.append((clouds, features))
        for layers, (finer, skipped) in zip(self.up, (stages[-2], stages[-3]), strict=True):
            spread = interpolate(clouds, features, finer).to(skipped.dtype)
            clouds, features = finer, layers(torch.cat([spread, skipped], dim=-1))
        count = self.counts[-3]
        return Seeds(sampled[:, :count], features.unflatten(0, (len(points), -1)), rows[:, :count])
