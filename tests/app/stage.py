"""A scene simple enough to know by arithmetic which rows a tool should take.

A 4 m floor; a red table top of 1 m over its middle; a ceiling; and one row that is not a number.
"""

import numpy as np
from plyfile import PlyData, PlyElement


def _plane(half, height, step=0.04):
    ticks = np.arange(-half + step / 2, half, step)
    x, y = np.meshgrid(ticks, ticks)
    return np.column_stack([x.ravel(), y.ravel(), np.full(x.size, height)])


POINTS = np.concatenate([_plane(2, 0), _plane(0.52, 0.75), _plane(2, 2.5, 0.08), np.full((1, 3), np.nan)])
POINTS = np.random.default_rng(0).permutation(POINTS)
FLOOR, TABLE, CEILING = (POINTS[:, 2] == height for height in (0, 0.75, 2.5))


def within(x0, x1, y0, y1):
    """(N,) bool, at any height."""
    return (POINTS[:, 0] > x0) & (POINTS[:, 0] < x1) & (POINTS[:, 1] > y0) & (POINTS[:, 1] < y1)


def write_stage(path, points=POINTS, **more):
    """The stage, or other (n, 3) points, as a PLY with further fields."""
    is_table = points[:, 2] == 0.75
    colors = np.where(is_table[:, None], (255, 0, 0), (150, 150, 150)).astype(np.uint8)
    fields = dict(zip(("x", "y", "z", "red", "green", "blue"), (*points.T, *colors.T), strict=True)) | more
    rows = np.rec.fromarrays(list(fields.values()), names=list(fields))
    PlyData([PlyElement.describe(rows, "vertex")]).write(path)
    return path
