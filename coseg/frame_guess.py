"""Guessing units and the up axis from the geometry, where the file does not state them.

A wrong guess spoils results silently, so metres and z up stand unless the scene is plainly a room in
another frame: a level floor under much of it, walls on that floor, and a room's height between them.
"""

from dataclasses import dataclass

import numpy as np

from coseg.frame import UNITS, Frame

SAMPLE = 30_000  # points that are enough for a guess
_ROOM_HEIGHTS = {"m": (0.8, 8.0), "cm": (1.0, 8.0), "mm": (0.8, 30.0)}  # metres
_GEOREFERENCED = 1e5
_MARGIN = 1.2


@dataclass(frozen=True)
class _Reading:
    """How a scene looks with one of its axes taken for up.

    Attributes:
        height: In the file's units.
        floor, ceiling: The share of the footprint with a level surface at the bottom, and at the top.
        walls, slopes: The share of flat surface that is upright, and that is neither upright nor level.
        contents: The mean height, 0..1, of what is away from the outer faces.
    """

    height: float
    floor: float
    ceiling: float
    walls: float
    slopes: float
    contents: float

    def is_room(self, units: str) -> bool:
        lowest, highest = _ROOM_HEIGHTS[units]
        shaped = self.floor >= 0.08 and self.walls >= 0.12 and self.slopes < 0.35
        return shaped and lowest <= self.height * UNITS[units] < highest

    def likeness(self, units: str) -> float:
        """Higher the more this looks like the right way up: things stand low, and the top may be open."""
        height = self.height * UNITS[units]
        odd_height = 4 * max(0, np.log(height / 3.2)) + 3 * max(0, np.log(2 / height))
        layout = 10 * (min(self.floor, 0.4) - self.slopes) - 20 * self.contents
        return layout + 2 * (self.ceiling < 0.15) - odd_height


def complete_frame(frame: Frame, points: np.ndarray) -> Frame:
    """The frame with a guess, from (n, 3) finite file coordinates, for what is neither given nor stated."""
    axes = np.ascontiguousarray(points.T)
    ordered = np.sort(axes)
    if not (readings := _readings(axes, _quantile(ordered, 0.01), _quantile(ordered, 0.99))):
        return frame
    candidates = [units for units in _ROOM_HEIGHTS if frame.units_from == "default" or units == frame.units]
    if frame.units_from == "default" and np.abs(_quantile(ordered, 0.5)).max() > _GEOREFERENCED:
        candidates.remove("cm")  # a city centre in metres has the proportions of a room in centimetres
    if frame.up_from == "default":
        found = (_up_axis(readings, units) for units in candidates)
        frame = frame.updated("geometry", up=next(filter(None, found), None))
    if frame.units_from == "default":
        upright = readings["xyz".index(frame.up[-1])]
        frame = frame.updated("geometry", next(filter(upright.is_room, candidates), None))
    return frame


def _up_axis(readings: list[_Reading], units: str) -> str | None:
    """A wall along an axis passes for a floor, so y has to beat z clearly, on a scene of some width."""
    x, y, z = readings
    if z.is_room(units) and z.likeness(units) > y.likeness(units) + 2 * _MARGIN:
        return "z"
    width, depth = x.height * UNITS[units], z.height * UNITS[units]
    if not y.is_room(units) or min(width, depth) < 2 or width * depth < 6.5:
        return None
    if z.is_room(units) and depth < 4.5 and (z.ceiling > max(0.7, y.ceiling) or y.contents > 0.49):
        return None  # a cut through a room that is open on one side, or a corridor with nothing in it
    return "y" if y.likeness(units) > z.likeness(units) + _MARGIN else None


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """(3,) quantiles of (3, n) sorted values. `np.quantile` would take longer than the sorting."""
    below, fraction = divmod(share * (ordered.shape[1] - 1), 1)
    low, high = ordered[:, int(below)], ordered[:, int(below) + bool(fraction)]
    return low + (high - low) * fraction if fraction < 0.5 else high - (high - low) * (1 - fraction)


def _readings(points: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[_Reading] | None:
    """For (3, n) points and their (3,) bounds, a reading with each axis up; None if too few or too flat."""
    extent = high - low
    if not 0 < extent.max() < 1000 * extent.min() < 1e12:
        return None
    near = (points > (low - 0.1 * extent)[:, None]) & (points < (high + 0.1 * extent)[:, None])
    points = points.compress(near.all(axis=0), axis=1) - low[:, None]
    # Cells of about 30 cm in a room, and wider where they would otherwise hold too few points.
    area = extent @ np.roll(extent, 1)
    size = np.sqrt(area / min(500, points.shape[1] / 40))
    cells, centres, normals, flat = _patches(points / size + 0.5)
    if flat.sum() < 20:
        return None
    heights = (centres - 0.5) * size / extent
    readings = []
    for axis in range(3):
        height, upright = heights[:, axis], np.abs(normals[:, axis])
        column = np.delete(cells, axis, axis=1) @ (1, cells.max() + 1)
        level, footprint = flat & (upright > 0.94), _distinct(column)
        inside = (height > 0.08) & (height < 0.92) & ~(flat & (upright < 0.3))
        readings.append(
            _Reading(
                height=float(extent[axis]),
                floor=_distinct(column[level & (height < 0.1)]) / footprint,
                ceiling=_distinct(column[level & (height > 0.9)]) / footprint,
                walls=float(np.mean(upright[flat] < 0.3)),
                slopes=float(np.mean((upright[flat] > 0.3) & (upright[flat] < 0.94))),
                contents=float((height[inside].sum() + 5) / (inside.sum() + 10)),
            )
        )
    return readings


def _distinct(values: np.ndarray) -> int:
    return len(set(values.tolist()))


def _patches(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Of the m unit cells with several of (3, n) points: (m, 3) index, centre and normal, (m,) is it flat."""
    x, y, z = cells = (np.floor(points) - np.floor(points.min(axis=1, keepdims=True))).astype(np.intp)
    grid = cells.max(axis=1) + 1  # a few thousand cells, so all are counted
    cell = x + grid[0] * (y + grid[1] * z)
    counts = np.bincount(cell)
    kept = np.flatnonzero(counts >= 6)
    centres = np.stack([np.bincount(cell, values) for values in points]) / counts.clip(1)
    offsets = points - centres.take(cell, axis=1)
    scatter = np.zeros((len(kept), 3, 3))
    for row, column in zip(*np.tril_indices(3), strict=True):
        scatter[:, row, column] = np.bincount(cell, offsets[row] * offsets[column])[kept]
    spreads, axes = np.linalg.eigh(scatter)
    index = np.column_stack(np.unravel_index(kept, grid, order="F"))
    return index, centres.T[kept], axes[:, :, 0], spreads[:, 0] < 0.1 * spreads[:, 1]
