"""Grouping points, and averaging over groups."""

import numpy as np
from scipy.sparse import csr_array


def voxelize(points: np.ndarray, size: float) -> np.ndarray:
    """(n,) index of the occupied voxel that each of (n, 3) finite points lies in, counted from 0."""
    # 21 bits an axis. Points more than a million voxels from the origin share the outermost ones.
    cell = np.floor(np.clip(points / size, -(2**20), 2**20 - 1)).astype(np.int64) + 2**20
    return np.unique(cell[:, 0] << 42 | cell[:, 1] << 21 | cell[:, 2], return_inverse=True)[1]


def group_mean(values: np.ndarray, group: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """(g, d) weighted mean of (n, d) values, dense or sparse, for (n,) group indices 0..g-1."""
    weights = np.ones(len(group)) if weights is None else weights
    share = (weights / np.bincount(group, weights)[group]).astype(np.float32)
    return csr_array((share, (group, np.arange(len(group))))) @ values


def unit_rows(values: np.ndarray) -> np.ndarray:
    """(n, d) values with each row scaled to unit length. A row of zeros stays as it is."""
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(1e-9)
