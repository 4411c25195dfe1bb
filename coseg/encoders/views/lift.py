"""Carrying the image model's patch features back onto the points."""

import itertools

import numpy as np
from scipy.sparse import csr_array, eye_array

from coseg.encoders.views.render import visible_points
from coseg.pointops import knn


def lifting_matrix(points: np.ndarray, poses: np.ndarray, depths: np.ndarray, grid: int) -> csr_array:
    """(n, views * grid * grid) weights that turn all views' patch features into each point's feature.

    A point averages the patches around its place in each view that sees it; an unseen point copies
    the nearest seen one.
    """
    rows, columns, weights = [], [], []
    for view, (pose, depth) in enumerate(zip(poses, depths, strict=True)):
        seen, place, distance = visible_points(points, pose, depth, slack=0.06)
        patch = len(depth) // grid
        patch_depth = np.median(
            depth[: grid * patch, : grid * patch].reshape(grid, patch, grid, patch), (1, 3)
        )
        corner, within = np.divmod((place * grid - 0.5).clip(0, grid - 1.001), 1)
        for step in itertools.product((0, 1), repeat=2):
            row, column = (corner + step).astype(np.int32).T
            rows.append(seen.astype(np.int32))
            columns.append((view * grid + row) * grid + column)
            # A patch that mostly shows something nearer or farther says little about this point.
            agreement = 0.02 + np.exp(-(((patch_depth[row, column] / distance - 1) / 0.15).clip(max=5) ** 2))
            weights.append(np.where(step, within, 1 - within).prod(axis=1) * agreement)
    shape = len(points), len(poses) * grid * grid
    matrix = csr_array((np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns))), shape)

    total = matrix.sum(axis=1)
    seen, source = total > 0, np.arange(len(points))
    if not seen.any():
        return eye_array(*shape, dtype=np.float32, format="csr")
    source[~seen] = np.flatnonzero(seen)[knn(points[seen], points[~seen], 1)[1][:, 0]]
    return (matrix * (1 / total.clip(1e-9))[:, None]).tocsr()[source]
