"""Nearest and farthest points, and graphs made of neighbours."""

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from torch import Tensor

from coseg.pointops.dispatch import also_on_arrays, kernels


@also_on_arrays
def knn(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """(q, k) distances and indices of each query's nearest points, in 2 or 3 dimensions, nearest first.

    With fewer than k points, the last repeats.
    """
    points = points.to(torch.promote_types(points.dtype, torch.float32))
    if len(queries) == 0:
        return points.new_empty(0, k), points.new_empty(0, k, dtype=torch.long)
    distances, rows = kernels(points).nearest(points, queries, min(k, len(points)))
    if k > len(points):
        ranks = torch.arange(k, device=points.device).clamp(max=len(points) - 1)
        return distances[:, ranks], rows[:, ranks]
    return distances, rows


@also_on_arrays
def farthest_points(points: Tensor, count: int) -> Tensor:
    """Indices of min(count, n) of (n, 3) points, in the order chosen, starting from the first."""
    return kernels(points).farthest([points], [count])[0]


@also_on_arrays
def unique_edges(first: Tensor, second: Tensor) -> Tensor:
    """(2, e) undirected edges between the given ends, each once, lower index first, without loops."""
    return kernels(first).unique_edges(*torch.broadcast_tensors(first.long(), second.long()))


def geodesic_distance(graph: csr_array, sources: np.ndarray) -> np.ndarray:
    """(n,) length of the shortest path to any source node in a symmetric graph; inf if there is none."""
    if len(sources) == 0:
        return np.full(graph.shape[0], np.inf)
    return dijkstra(graph, indices=sources, min_only=True)
