"""The first three stages of the Stratified Transformer (Lai et al. 2022)."""

from itertools import pairwise
from typing import Annotated, NamedTuple

import torch
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from coseg.pointops.attention import Pairs, window_attention, window_pairs
from coseg.pointops.batched import Clouds, farthest, gather, nearest
from coseg.pointops.kpconv import KPConv

_HEAD_WIDTH = 16
_POOLED = 16
Width = Annotated[int, Field(gt=0, multiple_of=_HEAD_WIDTH)]


class BackboneConfig(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The paper's, unless changed. `reach`, in block widths, scales every radius and window."""

    widths: tuple[Width, Width, Width] = (48, 96, 192)
    depths: tuple[PositiveInt, PositiveInt, PositiveInt] = (2, 2, 6)
    reach: PositiveFloat = Field(default=0.04, ge=1e-3)
    bins: int = Field(default=64, ge=1, le=85)
    neighbours: PositiveInt = 34
    drop_path: float = Field(default=0.3, ge=0, lt=1)


class Level(NamedTuple):
    """The points that a stage keeps, their `rows` among the input's, and their features."""

    clouds: Clouds
    rows: Tensor
    features: Tensor


class Backbone(nn.Module):
    """`classifier` tells the base classes from the last level's features; its label 0 is all else."""

    def __init__(self, config: BackboneConfig, base_classes: int) -> None:
        super().__init__()
        self.config, widths = config, config.widths
        self.stem = KPConv(6, widths[0], config.reach, config.neighbours)
        self.stem_output = nn.Sequential(nn.BatchNorm1d(widths[0], momentum=0.02), nn.LeakyReLU(0.2))
        # The rates rise as if the two blocks of the fourth stage were still there.
        rates = iter(torch.linspace(0, config.drop_path, sum(config.depths) + 2).tolist())
        self.stages = nn.ModuleList(
            Stage(_Block(width, config.bins, next(rates)) for _ in range(depth))
            for width, depth in zip(widths, config.depths, strict=True)
        )
        self.widen = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(narrow), nn.Linear(narrow, wide, bias=False))
            for narrow, wide in pairwise(widths)
        )
        last = widths[-1]
        self.classifier = nn.Sequential(
            nn.Linear(last, last), nn.BatchNorm1d(last), nn.ReLU(), nn.Linear(last, base_classes + 1)
        )
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.trunc_normal_(module.weight, std=0.02)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def forward(self, clouds: Clouds, inputs: Tensor) -> list[Level]:
        """The levels at full, 1/4 and 1/16 resolution, from (n, 6) colours and coordinates."""
        levels, x = [], self.stem_output(self.stem(clouds, inputs))
        rows = torch.arange(len(clouds), device=x.device)
        for index, stage in enumerate(self.stages):
            sizes = [size // 4 + 1 for size in clouds.sizes]
            # Sampling a farthest point sample again gives its first points, so one search serves all.
            kept = clouds.heads(sizes) if index else farthest(clouds, sizes)
            fewer = Clouds(clouds.points[kept], sizes)
            sparse = kept[fewer.heads([size // 8 + 1 for size in clouds.sizes])]
            x = stage(x, clouds, sparse, 4 * self.config.reach * 2**index, self.config.bins)
            levels.append(Level(clouds, rows, x))
            if index < len(self.widen):
                x = gather(self.widen[index](x), nearest(clouds, fewer, _POOLED)[1]).max(dim=1).values
                clouds, rows = fewer, rows[kept]
        return levels


class Stage(nn.ModuleList):
    """Blocks at one resolution. Every other one shifts its windows."""

    def forward(self, x: Tensor, clouds: Clouds, sparse: Tensor, window: float, bins: int) -> Tensor:
        pairs = [window_pairs(clouds, sparse, window, bins, shifted=s) for s in (False, True)[: len(self)]]
        for index, block in enumerate(self):
            x = block(x, pairs[index % 2])
        return x


class _Block(nn.Module):
    def __init__(self, width: int, bins: int, drop_path: float) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        tables = torch.empty(3, bins, width // _HEAD_WIDTH, _HEAD_WIDTH, 3)
        self.tables = nn.Parameter(nn.init.trunc_normal_(tables, std=0.02))
        self.merge = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.drop = nn.Dropout1d(drop_path)  # on (n, width), this drops whole points

    def forward(self, x: Tensor, pairs: Pairs) -> Tensor:
        query, key, value = self.project(x).unflatten(1, (3, -1, _HEAD_WIDTH)).unbind(dim=1)
        attended = window_attention(query * _HEAD_WIDTH**-0.5, key, value, self.tables, pairs)
        x = x.float() + self.drop(self.merge(attended.flatten(1)))
        return x + self.drop(self.mlp(x))
