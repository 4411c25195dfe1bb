"""Bringing a scene into the pose and size of the rooms that a detector was trained on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_FLOOR_PERCENTILE = 0.99
_WALL_THICKNESS = 0.05  # metres
_OVERLAP = 0.25  # of a piece's side, all round it


@dataclass(frozen=True, eq=False)
class Piece:
    """(n, 3) `points` of a scene, moved from `origin` to zero, then turned back by the walls' `angle`.

    `bounds` are the (2, 2) lowest and highest x and y in the scene whose objects it reports.
    """

    points: np.ndarray
    origin: np.ndarray
    angle: float
    bounds: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, bounds: np.ndarray) -> "Piece":
        origin = np.array([*np.median(points[:, :2], axis=0), floor_height(points)])
        points = (points - origin).astype(np.float32)
        angle = wall_angle(points)
        return cls(turned(points, -angle), origin, angle, bounds)

    def sampled(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.points[sample(len(self.points), count, rng)]

    def in_scene(self, points: np.ndarray) -> np.ndarray:
        return turned(points, self.angle) + self.origin

    def restore(self, boxes: np.ndarray) -> np.ndarray:
        """(n, 7) boxes in the scene's frame."""
        return np.column_stack([self.in_scene(boxes[:, :3]), boxes[:, 3:6], boxes[:, 6] + self.angle])

    def answers_for(self, places: np.ndarray) -> np.ndarray:
        """(...) bool, for (..., 3) places in the scene's frame."""
        return ((self.bounds[0] <= places[..., :2]) & (places[..., :2] < self.bounds[1])).all(axis=-1)


def floor_height(points: np.ndarray) -> float:
    return float(np.percentile(points[:, 2], _FLOOR_PERCENTILE))


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    """(n, 3) points turned anticlockwise about the z axis."""
    cos, sin = np.cos(angle), np.sin(angle)
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], points.dtype)


def wall_angle(points: np.ndarray) -> float:
    """The direction of the walls among (n, 3) points, to a degree, in -pi/4..pi/4.

    Seen along a wall, its points pile up. Walls at right angles both count.
    """
    points = points[:: len(points) // 5000 + 1]

    def piling(angle: float) -> int:
        slabs = np.floor(turned(points, -angle)[:, :2] / _WALL_THICKNESS)
        return sum(int(np.square(np.unique(axis, return_counts=True)[1]).sum()) for axis in slabs.T)

    return float(max(np.radians(np.arange(-45, 45)), key=piling))


def sample(count: int, wanted: int, rng: np.random.Generator) -> np.ndarray:
    """(wanted,) of `count` rows in random order, repeated only if there are too few."""
    return np.resize(rng.permutation(count), wanted)


def cut(points: np.ndarray, span: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Cut (n, 3) points into overlapping pieces at most `span` metres long and wide.

    Yields:
        A piece's rows, and the (2, 2) lowest and highest x and y that it answers for. These
        rectangles tile the plane.
    """
    todo = [(np.arange(len(points)), np.array([[-np.inf] * 2, [np.inf] * 2]))] if len(points) else []
    while todo:
        rows, bounds = todo.pop()
        flat = points[rows, :2].astype(np.float64)
        axis = np.ptp(flat, axis=0).argmax()
        along = flat[:, axis]
        if np.ptp(along) <= span:
            yield rows, bounds
            continue
        middle, margin = (along.min() + along.max()) / 2, _OVERLAP * span
        for side, near in enumerate((along >= middle - margin, along <= middle + margin)):
            half = bounds.copy()
            half[side, axis] = middle
            todo.append((rows[near], half))
