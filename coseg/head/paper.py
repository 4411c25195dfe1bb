"""The paper's head: correlations with ordered prototypes (CMC), HCA with BPC, and a KPConv decoder."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from coseg.head.correlation import cosine
from coseg.head.hca import HCALayer
from coseg.head.prototypes import cluster
from coseg.pointops.batched import Clouds
from coseg.pointops.kpconv import KPConv

_HEADS = 4


class PaperHeadConfig(BaseModel, frozen=True, extra="forbid"):
    """The paper's for S3DIS, unless changed. The kinds but `correlations` are in `baselines`."""

    kind: Literal["correlations", "features", "prototype", "propagation"] = "correlations"
    width: int = Field(default=192, gt=0, multiple_of=_HEADS)
    prototypes: PositiveInt = 100
    layers: NonNegativeInt = 2
    calibration: bool = True
    momentum: float = Field(default=0.995, ge=0, le=1)
    own_statistics: bool = False
    spread: float = Field(default=0.99, gt=0, lt=1)


class Region(NamedTuple):
    """One shot's class, or its background: (n, 3) points and (n, D) features. It may be empty."""

    points: Tensor
    features: Tensor


class FewShotHead(nn.Module):
    """Sums up regions as prototypes, and labels queries by them."""

    def __init__(self, prototypes: int) -> None:
        super().__init__()
        self.prototypes = prototypes

    def summarise(self, shots: Sequence[Region]) -> Tensor:
        """(P, D): an equal share of rows for each shot, zero where a region has too few points."""
        rows = torch.cat([_cluster_means(region, self.prototypes // len(shots)) for region in shots])
        return functional.pad(rows, (0, 0, 0, self.prototypes - len(rows)))

    def forward(
        self, classes: Tensor, background: Tensor, queries: Clouds, features: Tensor, guidance: Tensor | None
    ) -> Tensor:
        """(n, 1 + N) logits, background first, for (n, D) features.

        `classes` and `background` are (N, P, D), from each way's shots; `guidance` is (n,), for BPC.
        """
        raise NotImplementedError


def _cluster_means(region: Region, count: int) -> Tensor:
    features = region.features.float()
    if len(features) <= count:
        return functional.pad(features, (0, 0, 0, count - len(features)))
    with torch.autocast("cpu", enabled=False):
        groups = cluster(region.points.cpu().numpy(), features.detach().cpu().numpy(), count)
    group = torch.from_numpy(groups).to(features.device)
    sums = features.new_zeros(count, features.shape[1]).index_add(0, group, features)
    return sums / torch.bincount(group)[:, None]


class CorrelationHead(FewShotHead):
    """Its weights are tied to the number of ways. `influence` and `neighbours` are the decoder's."""

    def __init__(self, config: PaperHeadConfig, ways: int, influence: float, neighbours: int) -> None:
        super().__init__(config.prototypes)
        width, count = config.width, config.prototypes
        self.merge_backgrounds = _mlp(ways * count, count) if ways > 1 else nn.Identity()
        self.project = nn.Sequential(nn.Linear(count, width), nn.ReLU())
        self.augment = nn.ModuleList(HCALayer(width, _HEADS, 4 * width) for _ in range(config.layers))
        self.collapse = (
            nn.Sequential(nn.Flatten(), _mlp((ways + 1) * width, width)) if ways > 1 else _SlotSum(width)
        )
        norm = _OwnNorm if config.own_statistics else nn.BatchNorm1d
        self.narrow, self.widen = _unary(width, width // 4, norm), _unary(width // 4, width, norm)
        self.convolve = KPConv(width // 4, width // 4, influence, neighbours)
        self.classify = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Dropout(0.1), nn.Linear(width, ways + 1)
        )

    def forward(
        self, classes: Tensor, background: Tensor, queries: Clouds, features: Tensor, guidance: Tensor | None
    ) -> Tensor:
        prototypes = torch.cat([self.merge_backgrounds(background.flatten(0, 1).T).T, *classes])
        with torch.autocast(features.device.type, enabled=False):  # half precision would round them off
            correlations = cosine(features.float(), prototypes).unflatten(1, (-1, self.prototypes))
        parts = list(queries.split(self.project(correlations).float()))
        guides = [None] * len(parts) if guidance is None else queries.split(guidance)
        for layer in self.augment:
            parts = [layer(part, guide) for part, guide in zip(parts, guides, strict=True)]
        x = self.collapse(torch.cat(parts))
        return self.classify(x + self.widen(self.convolve(queries, self.narrow(x))))


class _SlotSum(nn.Module):
    """Collapses (n, 2, width) to (n, width)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.mix = nn.LayerNorm(width), nn.Linear(2, 1)

    def forward(self, x: Tensor) -> Tensor:
        return ((self.norm(x) * self.mix.weight.T).sum(dim=1) + self.mix.bias).relu()


def _mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 4 * inputs), nn.ReLU(), nn.Linear(4 * inputs, outputs))


class _OwnNorm(nn.BatchNorm1d):
    """Normalises a test's queries by their own statistics, as training does.

    A training batch is one episode, so the head learns to rely on each episode's being centred.
    """

    def forward(self, x: Tensor) -> Tensor:
        if self.training or len(x) == 1:
            return super().forward(x)
        return functional.batch_norm(x, None, None, self.weight, self.bias, training=True)


def _unary(inputs: int, outputs: int, norm: type[nn.BatchNorm1d]) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, outputs, bias=False), norm(outputs, momentum=0.02), nn.LeakyReLU(0.2)
    )
