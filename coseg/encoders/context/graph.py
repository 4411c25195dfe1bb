"""A scene as the context network reads it: superpoints, the surfaces they lie on, and links in each.

Every measure stays the same when the scene is turned about the vertical, mirrored or moved.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from coseg.encoders.axes import mean_normals
from coseg.encoders.encoded import Tensors
from coseg.pointops import group_mean, knn

LINK_MEASURES = 12
NODE_MEASURES = 10
_NEAR_SUPERPOINTS, _NEAR_SURFACES = 14, 28


@dataclass(frozen=True, eq=False)
class Level:
    """n nodes, each linked to its k nearest.

    Attributes:
        positions: (n, 3).
        measures: (n, NODE_MEASURES) size and posture.
        neighbours: (n, k) int64, the node itself first.
        links: (n, k, LINK_MEASURES) where each neighbour lies, and how it differs.
    """

    positions: Tensor
    measures: Tensor
    neighbours: Tensor
    links: Tensor


def levels(scene: Tensors) -> tuple[Level, Level]:
    """The superpoints, and the smooth surfaces of `scene.regions[0]`."""
    positions, surface, areas, heights = scene.positions, scene.regions[0], scene.areas, scene.shapes[:, 0]

    def by_surface(values: Tensor) -> Tensor:
        return group_mean(values, surface, areas)

    centres = by_surface(positions)
    near, around = knn(positions, positions, _NEAR_SUPERPOINTS)[1], knn(centres, centres, _NEAR_SURFACES)[1]
    # Normals have no sign. Most surfaces face upwards, or towards what stands around them.
    inward = centres[around].mean(dim=1) - centres
    inward[:, 2] = 0.3
    extent = positions[near].std(dim=1, correction=0)
    fine = _Nodes(positions, heights, scene.normals, inward[surface], areas, extent, scene.colors)
    coarse = _Nodes(
        centres,
        by_surface(heights),
        mean_normals(scene.normals, surface),
        inward,
        torch.bincount(surface, areas),
        by_surface((positions - centres[surface]) ** 2).sqrt(),
        by_surface(scene.colors),
    )
    return _link(fine, near, reach=0.2), _link(coarse, around, reach=0.8)


class _Nodes(NamedTuple):
    positions: Tensor
    heights: Tensor
    normals: Tensor
    inward: Tensor
    areas: Tensor
    spread: Tensor
    colors: Tensor


def _link(nodes: _Nodes, neighbours: Tensor, reach: float) -> Level:
    positions, heights, normals, inward, areas, spread, colors = nodes
    facing = (normals * inward).sum(dim=1)
    normals, size = normals.where(facing[:, None] >= 0, -normals), areas.log() / 2
    offset = (positions[neighbours] - positions[:, None]) / reach
    ahead, behind = ((offset * side).sum(dim=2) for side in (normals[:, None], normals[neighbours]))
    heights, level = heights.clamp(max=5) / 2.5, normals[:, 2].abs()
    links = [
        offset[..., :2].norm(dim=2).clamp(max=4),
        offset[..., 2].clamp(-4, 4),
        ahead.abs().clamp(max=4),
        behind.abs().clamp(max=4),
        torch.tanh(ahead * reach / 0.05),  # a few centimetres set a picture off from its wall
        torch.tanh(behind * reach / 0.05),
        2 * (normals[:, None] * normals[neighbours]).sum(dim=2).abs() - 1,
        level[:, None].expand_as(neighbours),
        level[neighbours],
        size[neighbours] - size[:, None],
        3 * (colors[neighbours] - colors[:, None]).norm(dim=2),
        heights[neighbours],
    ]
    measures = [
        size - math.log(reach),
        level,
        facing.abs().clamp(max=1.5),
        spread[:, :2].norm(dim=1).clamp(max=2) / reach,
        spread[:, 2].clamp(max=2) / reach,
        inward[:, :2].norm(dim=1).clamp(max=1.5),
        heights,
        2 * colors,
    ]
    return Level(positions, torch.column_stack(measures), neighbours, torch.stack(links, dim=2))
