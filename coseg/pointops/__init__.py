"""Geometric primitives on one cloud, with nothing to compile at install time."""

from coseg.pointops.groups import group_mean, voxelize
from coseg.pointops.neighbours import geodesic_distance, knn, unique_edges
from coseg.pointops.sampling import farthest_points

__all__ = ["farthest_points", "geodesic_distance", "group_mean", "knn", "unique_edges", "voxelize"]
