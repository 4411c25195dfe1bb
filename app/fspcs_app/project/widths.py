"""How wide to draw each point, so that surfaces look closed where a scan is sparse and sharp where dense."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

import coseg
from coseg.io.atomic import atomic_write

STEPS_PER_SPACING = 64
MOST_POINTS = 3_000_000


def point_widths(scene: coseg.Scene, spacing: float, folder: Path) -> np.ndarray:
    """(N,) uint8 widths in 64ths of `spacing`, kept in `folder` once measured."""
    path = folder / scene.working_hash
    if path.exists():
        return np.fromfile(path, np.uint8)
    widths = np.full(len(scene), STEPS_PER_SPACING, np.uint8)
    if len(scene) > MOST_POINTS:
        return widths  # Measuring would take long, and points this dense are a pixel wide anyway.
    points = scene.points[scene.valid]
    tree = KDTree(points, leafsize=32, balanced_tree=False)
    gaps = tree.query(points, k=[min(7, len(points))], eps=0.5, workers=-1)[0][:, 0]
    relative = 1.6 * gaps / spacing
    relative[relative > 6] = 1  # A stray point has no surface to close.
    widths[scene.valid] = STEPS_PER_SPACING * relative.clip(0.3, 2.5)
    with suppress(coseg.FileError), atomic_write(path) as file:  # A full disk must not hide the scene.
        file.write(widths.tobytes())
    return widths
