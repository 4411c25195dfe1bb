"""Upright, oriented boxes.

A box is seven numbers: its centre x, y, z; its length, width and height; and its yaw, the angle in
radians from the x axis to its length, anticlockwise seen from above.
"""

import numpy as np
from scipy.spatial import ConvexHull

_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_CUBE = np.array([[*corner, z] for z in (-0.5, 0.5) for corner in _SQUARE])
_ON_FACE = 1e-6  # metres; working points are rounded to this


def fit_box(points: np.ndarray) -> np.ndarray:
    """(7,) float64 box round (n, 3) finite points, n >= 1, with length >= width and yaw in -pi/2..pi/2.

    It has the least perimeter. The least area would lie along the diagonal of an object that was
    scanned from two sides only.
    """
    points = np.asarray(points, np.float64)
    outline = points[:, :2] - points[0, :2]
    if len(outline) > 3:
        outline = outline[ConvexHull(outline, qhull_options="QJ").vertices]  # QJ allows points in a line
    sides = np.roll(outline, 1, axis=0) - outline
    yaws = np.arctan2(sides[:, 1], sides[:, 0])
    turned = _turn(outline, -yaws[:, None])
    best = np.ptp(turned, axis=1).sum(axis=1).argmin()
    low, high, yaw = turned[best].min(axis=0), turned[best].max(axis=0), yaws[best]
    centre = points[0, :2] + _turn((low + high) / 2, yaw)
    length, width = high - low
    if width > length:
        length, width, yaw = width, length, yaw + np.pi / 2
    bottom, top = points[:, 2].min(), points[:, 2].max()
    yaw = (yaw + np.pi / 2) % np.pi - np.pi / 2
    return np.array([*centre, (bottom + top) / 2, length, width, top - bottom, yaw])


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """(..., 8, 3) corners of (..., 7) boxes: the bottom four anticlockwise, then those above them."""
    offsets = _CUBE * boxes[..., None, 3:6]
    offsets[..., :2] = _turn(offsets[..., :2], boxes[..., 6:])
    return boxes[..., None, :3] + offsets


def box_contains(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., n) bool: which of (n, 3) points lie in or on each of (..., 7) boxes."""
    offsets = points - boxes[..., None, :3]
    offsets[..., :2] = _turn(offsets[..., :2], -boxes[..., 6:])
    return (np.abs(offsets) <= boxes[..., None, 3:6] / 2 + _ON_FACE).all(axis=-1)


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n, m) exact intersection over union of (n, 7) and (m, 7) boxes; 0 for a box with no volume."""
    a, b = np.asarray(first, np.float64)[:, None], np.asarray(second, np.float64)[None]
    top = np.minimum(a[..., 2] + a[..., 5] / 2, b[..., 2] + b[..., 5] / 2)
    bottom = np.maximum(a[..., 2] - a[..., 5] / 2, b[..., 2] - b[..., 5] / 2)
    shared = _shared_area(a, b) * (top - bottom).clip(0)
    volumes = a[..., 3:6].prod(axis=-1), b[..., 3:6].prod(axis=-1)
    shared = np.minimum(shared, np.minimum(*volumes))  # rounding must not make something of nothing
    return np.divide(shared, sum(volumes) - shared, out=np.zeros_like(shared), where=shared > 0)


def _shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(n, m) area common to the footprints of (n, 1, 7) and (1, m, 7) boxes.

    Pressing every point of a's outline to the nearest point of b leaves an outline that encloses just
    their intersection. Unlike polygon clipping, this has no special case where sides coincide.
    """
    starts = _turn(box_corners(a)[..., :4, :2] - b[..., None, :2], -b[..., 6:])
    steps = np.roll(starts, -1, axis=-2) - starts
    half = b[..., None, 3:5] / 2
    # A side stays straight when pressed, except where it crosses the line through one of b's sides.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        bends = np.concatenate([0 * starts[..., :1], (half - starts) / steps, (-half - starts) / steps], -1)
    bends = np.sort(np.nan_to_num(bends).clip(0, 1), axis=-1)
    outline = starts[..., None, :] + bends[..., None] * steps[..., None, :]
    outline = outline.clip(-half[..., None, :], half[..., None, :]).reshape(*starts.shape[:2], 20, 2)
    x, y = outline[..., 0], outline[..., 1]
    return (x * np.roll(y, -1, axis=-1) - y * np.roll(x, -1, axis=-1)).sum(axis=-1).clip(0) / 2


def _turn(flat: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """(..., 2) points turned anticlockwise about zero, by angles that broadcast against (...)."""
    cos, sin, x, y = np.cos(angle), np.sin(angle), flat[..., 0], flat[..., 1]
    return np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)
