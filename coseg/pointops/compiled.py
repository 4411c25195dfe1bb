"""The CPU's kernels behind `batched`, on numba and SciPy. `portable` has the same ones in plain torch."""

from collections.abc import Sequence

import numba
import numpy as np
import torch
from torch import Tensor

from coseg.pointops.neighbours import knn
from coseg.pointops.sampling import farthest_points


def farthest(clouds: Sequence[Tensor], counts: Sequence[int]) -> list[Tensor]:
    return [
        torch.from_numpy(farthest_points(points.contiguous().numpy(), count))
        for points, count in zip(clouds, counts, strict=True)
    ]


def nearest(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    distances, index = knn(points.numpy(), queries.numpy(), k)
    return torch.from_numpy(distances).float(), torch.from_numpy(index)


def ball(points: Tensor, queries: Tensor, radius: float, k: int) -> Tensor:
    return torch.from_numpy(_ball(points.contiguous().numpy(), queries.contiguous().numpy(), radius, k))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _ball(points: np.ndarray, queries: np.ndarray, radius: float, k: int) -> np.ndarray:
    """A search in order beats a tree here: it is vectorised, and stops once the ball is full."""
    index = np.full((len(queries), k), -1, np.int64)
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    limit, inside = np.float32(radius * radius), np.zeros(1024, np.uint8)
    words = inside.view(np.uint64)  # eight answers at a glance, since most are no
    for query in range(len(queries)):
        qx, qy, qz = queries[query]
        found = 0
        for start in range(0, len(points), 1024):
            xs, ys, zs = x[start : start + 1024], y[start : start + 1024], z[start : start + 1024]
            for i in range(len(xs)):
                inside[i] = (xs[i] - qx) ** 2 + (ys[i] - qy) ** 2 + (zs[i] - qz) ** 2 <= limit
            for word in range((len(xs) + 7) // 8):
                if words[word]:
                    for i in range(8 * word, min(8 * word + 8, len(xs))):
                        if inside[i] and found < k:
                            index[query, found] = start + i
                            found += 1
            if found == k:
                break
    return index
