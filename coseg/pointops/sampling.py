"""Farthest point sampling."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True, fastmath=True)
def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices of min(count, n) of (n, 3) points, in the order chosen, starting from the first."""
    chosen = np.zeros(min(count, len(points)), np.int64)
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    gap = np.full(len(points), 1e30, np.float32)
    bits = gap.view(np.int32)  # which order as the distances do
    for step in range(1, len(chosen)):
        last = chosen[step - 1]
        px, py, pz = x[last], y[last], z[last]
        for i in range(len(gap)):
            gap[i] = min(gap[i], (x[i] - px) ** 2 + (y[i] - py) ** 2 + (z[i] - pz) ** 2)
        gap[last] = -1  # never twice, even among coincident points
        best = np.int64(0)
        for i in range(len(gap)):  # an argmax that vectorises: each distance carries its index
            best = max(best, np.int64(bits[i]) << 32 | (len(gap) - i))
        chosen[step] = len(gap) - (best & 0xFFFFFFFF)
    return chosen
