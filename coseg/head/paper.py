"""The paper's head: correlations with ordered prototypes (CMC), HCA with BPC, and a KPConv decoder."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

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
    width: int = Field(192, gt=0, multiple_of=_HEADS)
    prototypes: PositiveInt = 100
    layers: NonNegativeInt = 2
    calibration: bool = True
    momentum: float = Field(0.995, ge=0, le=1)
    own_statistics: bool = False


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
        """(n, 1 + N) logits, background first, for (n, D) features. Each query cloud is on its own.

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
        self.narrow = _Unary(width, width // 4, config.own_statistics)
        self.widen = _Unary(width // 4, width, config.own_statistics)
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
        return self.classify(x + self.widen(self.convolve(queries, self.narrow(x, queries)), queries))


class _SlotSum(nn.Module):
    """Collapses (n, 2, width) to (n, width)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.mix = nn.LayerNorm(width), nn.Linear(2, 1)

    def forward(self, x: Tensor) -> Tensor:
        return ((self.norm(x) * self.mix.weight.T).sum(dim=1) + self.mix.bias).relu()


def _mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 4 * inputs), nn.ReLU(), nn.Linear(4 * inputs, outputs))


class _Unary(nn.ModuleList):
    """A linear map, batch norm and activation.

    A training batch is one episode's queries, so the norm centres each episode's correlations. Running
    statistics cannot do that in a test; with `own_statistics`, each cloud is normalised by its own.
    """

    def __init__(self, inputs: int, outputs: int, own_statistics: bool) -> None:
        super().__init__([nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs, momentum=0.02)])
        self.own_statistics = own_statistics

    def forward(self, x: Tensor, clouds: Clouds) -> Tensor:
        linear, norm = self
        parts = clouds.split(linear(x)) if self.own_statistics else [linear(x)]
        return functional.leaky_relu(torch.cat([self._normalise(norm, part) for part in parts]), 0.2)

    def _normalise(self, norm: Any, x: Tensor) -> Tensor:
        if self.own_statistics and not self.training and len(x) > 1:
            return functional.batch_norm(x, None, None, norm.weight, norm.bias, training=True)
        return norm(x)
