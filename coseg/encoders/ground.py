"""Finding the ground under whatever stands on it."""

import numpy as np

from coseg.pointops import group_mean, knn, voxelize


def height_above_ground(points: np.ndarray, cell: float) -> np.ndarray:
    """(n,) float32 heights of (n, 3) points. Things up to about four cells wide are not taken for ground."""
    column = voxelize(points * np.array([1, 1, 0], np.float32), cell)
    centres = group_mean(points[:, :2], column)
    # On a hillside a column's lowest point is at its edge, so the overall slope comes off first.
    level = points[:, 2] - np.einsum("ij,j->i", points[:, :2], _slope(centres, _lowest(points[:, 2], column)))
    # Eroding and then dilating takes off what stands on the ground and leaves slopes as they are.
    around = knn(centres, centres, 25)[1]
    ground = np.sort(_lowest(level, column)[around], axis=1)[:, 1][around].max(axis=1)
    distances, nearest = knn(centres, points[:, :2], 4)
    ground = np.average(ground[nearest], axis=1, weights=1 / (distances + 0.1 * cell) ** 2)
    return (level - ground).astype(np.float32)


def _lowest(heights: np.ndarray, column: np.ndarray) -> np.ndarray:
    lowest = np.full(column.max() + 1, np.inf, np.float32)
    np.minimum.at(lowest, column, heights)
    return lowest


def _slope(centres: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """(2,) gradient of the plane through the lower of (m,) heights: the higher ones may be roofs."""
    design = np.column_stack([centres - np.median(centres, axis=0), np.ones(len(centres))])
    weights = np.ones(len(centres))
    for _ in range(20):
        plane = np.linalg.lstsq(design * weights[:, None], lowest * weights)[0]
        error = lowest - design @ plane
        weights = np.sqrt(np.where(error > 0, 0.25, 0.75) / (np.abs(error) + 0.01))
    return plane[:2]
