"""Cutting a large cloud into room-sized tiles that overlap.

Only the cameras belong to a tile. Its views also draw, and describe, the margin around it, so features
blend across borders; and superpoints are found afterwards on the whole cloud. That leaves no seam.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from coseg.encoders.cloud import Cloud, bounds, surface_area

_TILE_AREA = 200.0  # square working units: a large room
_MARGIN = 4.0
_MOST_TILES = 20  # with all their views; more tiles share that many


@dataclass(frozen=True, eq=False)
class Tile:
    """(m,) indices of the points in and around a tile, (m,) bool for those within, and its share of views."""

    rows: Tensor
    within: Tensor
    views: int


def make_tiles(cloud: Cloud, views: int) -> list[Tile]:
    """A tile of 40 square units or more gets `views`; a smaller one, a share of them."""
    points = cloud.points
    parts = _split(points, torch.arange(len(points), device=points.device), cloud.area)
    most = min(max(views * _MOST_TILES // len(parts), 2), views)
    tiles = []
    for own, area in parts:
        low, high = points[own].aminmax(dim=0)
        rows = ((points >= low - _MARGIN) & (points <= high + _MARGIN)).all(dim=1).nonzero()[:, 0]
        within = points.new_zeros(len(points), dtype=torch.bool).index_fill_(0, own, True)[rows]
        tiles.append(Tile(rows, within, min(most, max(views // 3, int(views * area / 40)))))
    return tiles


def _split(points: Tensor, rows: Tensor, area: float) -> list[tuple[Tensor, float]]:
    """Halve along the widest axis, storeys included, until each part has the surface of a room."""
    if area <= _TILE_AREA:
        return [(rows, area)]
    order = points[rows, int(bounds(points[rows], 0.05).diff(dim=0).argmax())].argsort(stable=True)
    return [
        part for half in rows[order].chunk(2) for part in _split(points, half, surface_area(points[half]))
    ]
