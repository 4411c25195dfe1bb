"""Geometric primitives, with nothing to compile at install time.

Those named here take one cloud as NumPy arrays. `batched`, `attention` and `kpconv` take torch tensors.
"""

from coseg.pointops.groups import group_mean, unit_rows, voxelize
from coseg.pointops.neighbours import geodesic_distance, knn, unique_edges
from coseg.pointops.sampling import farthest_points

__all__ = [
    "farthest_points",
    "geodesic_distance",
    "group_mean",
    "knn",
    "unique_edges",
    "unit_rows",
    "voxelize",
]
