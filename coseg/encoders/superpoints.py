"""Small patches of one surface. All work after encoding runs on these few thousand nodes."""

import numpy as np

from coseg.encoders.cloud import Cloud, surface_area
from coseg.pointops import group_mean, unique_edges

_PER_SQUARE_METRE = 36
_MOST = 40_000


def oversegment(cloud: Cloud, appearance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n,) superpoint of each point, and the (2, e) edges between superpoints that touch.

    `appearance` is an (n, d) summary of the image features, of about unit length.
    """
    descriptor = [cloud.points * 4, orientation(cloud.normals) * 0.8, appearance]
    if cloud.colors is not None:
        descriptor.append(cloud.colors * 2.5)
    near = cloud.neighbours[:, 1:8]
    edges = unique_edges(np.repeat(np.arange(len(near)), near.shape[1]), near.ravel())
    count = int(np.clip(surface_area(cloud.points) * _PER_SQUARE_METRE, 200, _MOST))
    return ward_merge(np.hstack(descriptor), np.ones(len(near)), edges, count)


def orientation(normals: np.ndarray) -> np.ndarray:
    """(n, 6) entries of each normal's outer product, which can be averaged whatever the signs."""
    x, y, z = normals.T
    return np.column_stack([x * x, y * y, z * z, 2**0.5 * x * y, 2**0.5 * x * z, 2**0.5 * y * z])


def ward_merge(
    descriptor: np.ndarray, sizes: np.ndarray, edges: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Merge neighbours, least added variance first, until about `count` groups remain.

    Plain surfaces end up in large groups and detail in small ones. Each round merges many pairs at
    once: those that are each other's cheapest neighbour and among the cheaper merges overall.

    Returns:
        (n,) group of each node, and the (2, e) edges between groups.
    """
    group = np.arange(len(descriptor))
    descriptor = descriptor.astype(np.float32)
    while len(descriptor) > count and edges.size:
        a, b = edges
        gaps = (descriptor[i] - descriptor[j] for i, j in np.array_split(edges, len(a) // 20_000 + 1, axis=1))
        cost = np.concatenate([np.einsum("ij,ij->i", gap, gap) for gap in gaps])
        cost = cost * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        # Faint noise breaks the ties of regular grids, which would merge one pair a round.
        cost = (cost + 1e-9) * (1 + 1e-3 * np.random.default_rng(0).random(len(cost)))
        cheapest = np.full(len(descriptor), np.inf)
        np.minimum.at(cheapest, a, cost)
        np.minimum.at(cheapest, b, cost)
        mutual = np.flatnonzero((cost == cheapest[a]) & (cost == cheapest[b]))
        mutual = mutual[cost[mutual] <= np.quantile(cheapest[np.isfinite(cheapest)], 0.6)]
        mutual = mutual[np.argsort(cost[mutual])[: len(descriptor) - count]]

        parent = np.arange(len(descriptor))
        parent[b[mutual]] = a[mutual]
        merged = np.unique(parent, return_inverse=True)[1]
        descriptor, sizes = group_mean(descriptor, merged, sizes), np.bincount(merged, sizes)
        group, edges = merged[group], unique_edges(merged[a], merged[b])
    return group, edges
