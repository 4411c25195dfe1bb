"""Carrying the image model's patch features back onto the points."""

import itertools

import numpy as np
from scipy.sparse import coo_array, csr_array, eye_array, hstack

from coseg.encoders.views.render import visible_points
from coseg.pointops import knn


def view_weights(points: np.ndarray, pose: np.ndarray, depth: np.ndarray, grid: int) -> coo_array:
    """(n, grid * grid) how much each patch of one view says about each point that the view sees."""
    seen, place, distance = visible_points(points, pose, depth, slack=0.06)
    patch = len(depth) // grid
    patch_depth = np.median(depth[: grid * patch, : grid * patch].reshape(grid, patch, grid, patch), (1, 3))
    corner, within = np.divmod((place * grid - 0.5).clip(0, grid - 1.001), 1)
    columns, weights = [], []
    for step in itertools.product((0, 1), repeat=2):
        row, column = (corner + step).astype(np.int32).T
        # A patch that mostly shows something nearer or farther says little about this point.
        agreement = 0.02 + np.exp(-(((patch_depth[row, column] / distance - 1) / 0.15).clip(max=5) ** 2))
        columns.append(row * grid + column)
        weights.append(np.where(step, within, 1 - within).prod(axis=1) * agreement)
    rows = np.tile(seen.astype(np.int32), 4)
    return coo_array((np.concatenate(weights), (rows, np.concatenate(columns))), (len(points), grid * grid))


def lifting_matrix(points: np.ndarray, views: list[tuple[np.ndarray, coo_array]]) -> csr_array:
    """(n, all views' patches) weights that average the views. An unseen point copies the nearest seen one.

    Each view is the (m,) indices of the points that it drew, and their `view_weights`.
    """
    matrix = hstack(
        [
            coo_array((w.data, (rows[w.row].astype(np.int32), w.col)), (len(points), w.shape[1]))
            for rows, w in views
        ],
        format="csr",
    )
    total = matrix.sum(axis=1)
    seen, source = total > 0, np.arange(len(points))
    if not seen.any():
        return eye_array(*matrix.shape, dtype=np.float32, format="csr")
    matrix.data /= np.repeat(total.clip(1e-9), np.diff(matrix.indptr))
    source[~seen] = np.flatnonzero(seen)[knn(points[seen], points[~seen], 1)[1][:, 0]]
    return matrix[source]
