"""Nearest neighbours, and graphs made of them."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree


def knn(points: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """(q, k) distances and indices of each query's nearest points. With fewer than k, the last repeats."""
    ranks = np.minimum(np.arange(1, k + 1), len(points))
    return KDTree(points, balanced_tree=False).query(
        queries, ranks, workers=-1 if len(queries) > 10_000 else 1
    )


def unique_edges(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(2, e) undirected edges between the given ends, each once, lower index first, without loops."""
    keys = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    keys = np.sort(keys[first != second])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return np.stack([keys >> 32, keys & 0xFFFFFFFF])


def geodesic_distance(graph: csr_array, sources: np.ndarray) -> np.ndarray:
    """(n,) length of the shortest path to any source node in a symmetric graph; inf if there is none."""
    if len(sources) == 0:
        return np.full(graph.shape[0], np.inf)
    return dijkstra(graph, indices=sources, min_only=True)
