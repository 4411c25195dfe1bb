"""How wide to draw each point, so that surfaces look closed where a scan is sparse and sharp where dense."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import coseg
from coseg.io.atomic import atomic_write

STEPS_PER_SPACING = 64
MOST_POINTS = 3_000_000


def typical_width(sample: np.ndarray, count: int) -> float:
    """The scene's spacing in metres, from an (n, 3) random sample of its `count` points."""
    distinct = np.unique(sample, axis=0)
    # Scans are surfaces, so gaps shrink with the square root of the number of points.
    return float(1.5 * np.median(_gaps(distinct, 4, every=8)) * np.sqrt(len(sample) / count)) or 0.01


def point_widths(scene: coseg.Scene, spacing: float, folder: Path) -> np.ndarray:
    """(N,) uint8 widths in 64ths of `spacing`, kept in `folder` once measured."""
    path = folder / scene.working_hash
    if path.exists():
        return np.fromfile(path, np.uint8)
    widths = np.full(len(scene), STEPS_PER_SPACING, np.uint8)
    if len(scene) > MOST_POINTS:
        return widths  # Measuring would take long, and points this dense are a pixel wide anyway.
    relative = 1.6 * _gaps(scene.points[scene.valid], 6) / spacing
    relative[relative > 6] = 1  # A stray point has no surface to close.
    widths[scene.valid] = STEPS_PER_SPACING * relative.clip(0.3, 2.5)
    with suppress(coseg.FileError), atomic_write(path) as file:  # A full disk must not hide the scene.
        file.write(widths.tobytes())
    return widths


def _gaps(points: np.ndarray, neighbour: int, every: int = 1) -> np.ndarray:
    """How far each of (n, 3) points, or every so many, is from that neighbour, roughly.

    By SciPy, since `coseg.pointops` loads torch.
    """
    tree = KDTree(points, leafsize=32, balanced_tree=False)
    return tree.query(points[::every], k=[min(neighbour + 1, len(points))], eps=0.5, workers=-1)[0][:, 0]
