"""Geometric primitives, with nothing to compile at install time.

Those named here take one cloud, as tensors on any device or as NumPy arrays. `batched`, `attention` and
`kpconv` take several clouds at once. Both layers run on the same kernels: `compiled` and `kdtree` on the CPU,
`portable` and `boxtree` on any other device.
"""

from coseg.pointops.dispatch import to_tensor
from coseg.pointops.groups import first_members, group_mean, list_places, renumber, unit_rows, voxelize
from coseg.pointops.neighbours import farthest_points, geodesic_distance, knn, unique_edges

__all__ = [
    "farthest_points",
    "first_members",
    "geodesic_distance",
    "group_mean",
    "knn",
    "list_places",
    "renumber",
    "to_tensor",
    "unique_edges",
    "unit_rows",
    "voxelize",
]
