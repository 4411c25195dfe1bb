"""Cutting a large cloud into room-sized tiles that overlap.

Only the cameras belong to a tile. Its views also draw, and describe, the margin around it, so features
blend across borders; and superpoints are found afterwards on the whole cloud. That leaves no seam.
"""

from dataclasses import dataclass

import numpy as np

from coseg.encoders.cloud import Cloud, surface_area

_TILE_AREA = 200.0  # square working units: a large room
_MARGIN = 4.0
_MOST_TILES = 20  # with all their views; more tiles share that many


@dataclass(frozen=True, eq=False)
class Tile:
    """(m,) indices of the points in and around a tile, (m,) bool for those within, and its share of views."""

    rows: np.ndarray
    within: np.ndarray
    views: int


def make_tiles(cloud: Cloud, views: int) -> list[Tile]:
    """A tile of 40 square units or more gets `views`; a smaller one, a share of them."""
    parts = _split(cloud.points, np.arange(len(cloud.points)))
    most = int(np.clip(views * _MOST_TILES // len(parts), 2, views))
    tiles = []
    for own, area in parts:
        low, high = cloud.points[own].min(axis=0) - _MARGIN, cloud.points[own].max(axis=0) + _MARGIN
        rows = np.flatnonzero(((cloud.points >= low) & (cloud.points <= high)).all(axis=1))
        tiles.append(Tile(rows, np.isin(rows, own), min(most, max(views // 3, int(views * area / 40)))))
    return tiles


def _split(points: np.ndarray, rows: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Halve along the widest axis, storeys included, until each part has the surface of a room."""
    area = surface_area(points[rows])
    if area <= _TILE_AREA:
        return [(rows, area)]
    low, high = np.percentile(points[rows], [5, 95], axis=0)
    order = np.argsort(points[rows, np.argmax(high - low)], kind="stable")
    return [part for half in np.array_split(rows[order], 2) for part in _split(points, half)]
