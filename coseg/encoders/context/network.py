"""A small U-shaped graph network: what each superpoint is, and which object it belongs to."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from coseg.encoders.context.graph import LINK_MEASURES, NODE_MEASURES, Level
from coseg.encoders.encoded import Tensors
from coseg.encoders.geometry import SEAMS, SHAPES
from coseg.pointops.batched import gather

_HEADS = 4


@dataclass(frozen=True)
class ContextConfig:
    kinds: int
    feature_width: int = 192
    width: int = 96
    surface_layers: int = 3


class Reading(NamedTuple):
    """For S superpoints with K touching neighbours each.

    Attributes:
        kinds: (S, kinds) logits over the generator's kinds of object.
        votes: (S, 3) offset to the centre of the superpoint's object.
        bonds: (S, K) logit that a neighbour is of the same object.
    """

    kinds: Tensor
    votes: Tensor
    bonds: Tensor


class ContextNetwork(nn.Module):
    def __init__(self, config: ContextConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.dropout, self.look = nn.Dropout(0.25), nn.Linear(config.feature_width, width)
        self.shape = _mlp(SHAPES + NODE_MEASURES, width, width)
        self.down, self.up = Stage(width, 1), Stage(width, 2)
        self.surface, self.across = (
            _mlp(width + NODE_MEASURES, width, width),
            Stage(width, config.surface_layers),
        )
        self.back = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.norm = nn.LayerNorm(width)
        self.kinds = nn.Linear(width, config.kinds)
        self.identity, self.bond = nn.Linear(width, 24), _mlp(24 + SEAMS, 24, 1)
        self.pull = _mlp(24 + LINK_MEASURES, 24, 1)
        self.surface_identity = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 24))
        self.trust = nn.Linear(width, 1)

    def forward(self, scene: Tensors, fine: Level, coarse: Level) -> Reading:
        """`fine` and `coarse` are the scene's `levels`. It also copes with features that are all zero."""
        features, shapes, seams = scene.features, scene.shapes, scene.seams
        surface, touching = scene.regions[0], scene.neighbours
        x = self.look(self.dropout(6 * features)) + self.shape(torch.cat([shapes - 0.7, fine.measures], 1))
        x = self.down(x, fine)
        sizes = torch.bincount(surface)[:, None]
        pooled = x.new_zeros(len(sizes), x.shape[1]).index_add_(0, surface, x) / sizes
        pooled = self.across(pooled + self.surface(torch.cat([pooled, coarse.measures], dim=1)), coarse)
        x = self.norm(self.up(x + self.back(pooled).index_select(0, surface), fine))

        bonds = self.bond(torch.cat([_contrast(self.identity(x), touching), seams], dim=2))[..., 0]
        # A centre is a weighted mean of surfaces nearby, so it turns with the scene.
        pull = self.pull(
            torch.cat([_contrast(self.surface_identity(pooled), coarse.neighbours), coarse.links], dim=2)
        )
        centres = (pull.softmax(dim=1) * coarse.positions[coarse.neighbours]).sum(dim=1)
        votes = self.trust(x).sigmoid() * (centres[surface] - fine.positions)
        return Reading(self.kinds(x), votes, bonds)


class Stage(nn.Module):
    """Layers of attention over one level's links, weighted by their geometry."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.link = nn.Sequential(nn.Linear(LINK_MEASURES, 32), nn.ReLU())
        self.weigh, self.layout = nn.Linear(32, layers * _HEADS), nn.Linear(32, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.mix = nn.ModuleList(_mlp(2 * width, 2 * width, width) for _ in range(layers))
        self.values = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))

    def forward(self, x: Tensor, level: Level) -> Tensor:
        links = self.link(level.links)
        weights = (self.weigh(links).sigmoid() * (3 / links.shape[1])).mT.split(_HEADS, dim=1)
        rows = (level.neighbours[:, None] * _HEADS + torch.arange(_HEADS, device=x.device)[:, None]).flatten(
            0, 1
        )
        x = x + self.layout(links.mean(dim=1))
        for norm, value, mix, weight in zip(self.norms, self.values, self.mix, weights, strict=True):
            own = norm(x)
            values = value(own).view(len(x) * _HEADS, -1)
            near = functional.embedding_bag(rows, values, mode="sum", per_sample_weights=weight.flatten(0, 1))
            x = x + mix(torch.cat([own, near.view_as(own)], dim=1))
        return x


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def _contrast(values: Tensor, neighbours: Tensor) -> Tensor:
    """(n, k, d) how far (n, d) values differ from those of (n, k) neighbours."""
    return (gather(values, neighbours) - values[:, None]).abs()
