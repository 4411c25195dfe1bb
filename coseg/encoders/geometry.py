"""Describing superpoints by their shape, their colour and how they meet their neighbours."""

import numpy as np

from coseg.encoders.cloud import Cloud, principal_axes
from coseg.encoders.encoded import Superpoints
from coseg.encoders.superpoints import orientation, ward_merge
from coseg.pointops import farthest_points, group_mean, knn, voxelize

DEGREE = 8
SHAPES = 17
SEAMS = 7
REGIONS = 5
_SCALES = (0.03, 0.08, 0.2)
_OPPONENT = np.array([[1, 1, 1], [3, -3, 0], [1.5, 1.5, -3]], np.float32).T / 3


def describe(cloud: Cloud, superpoint: np.ndarray, edges: np.ndarray, features: np.ndarray) -> Superpoints:
    """Build the graph from (n,) superpoint indices, (2, e) edges and (S, D) unit features.

    What the context network adds is left neutral: all is of one kind, and whatever touches is bonded.
    """
    positions = group_mean(cloud.points, superpoint)
    normals = mean_normals(cloud.normals, superpoint)
    areas = np.bincount(superpoint, 0.8 * np.minimum(cloud.spacing, 0.15) ** 2).astype(np.float32)
    colors = np.zeros_like(positions)
    if cloud.colors is not None:
        colors = group_mean(cloud.colors, superpoint).clip(1e-3) @ _OPPONENT

    regions = _regions(features, normals, colors, edges)
    grounded = np.column_stack([positions[:, :2], group_mean(cloud.heights, superpoint)])
    shapes = [
        2.5 * _height_scale(grounded[:, 2:]),
        _local_shape(cloud, positions, normals),
        _region_shape(grounded, regions[0]),
    ]
    neighbours = _neighbours(positions, edges)
    seams = _seams(positions, normals, features, colors, neighbours).astype(np.float32)
    return Superpoints(
        positions,
        normals,
        areas,
        features,
        np.hstack(shapes).astype(np.float32),
        colors,
        neighbours.astype(np.int32),
        seams,
        regions[[0, 1, 2, 1, 2]].astype(np.int32),
        kinds=np.ones((len(positions), 1), np.float32),
        object_features=features,
        centres=positions,
        bonds=seams[..., -1].copy(),
    )


def mean_normals(normals: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(g, 3) prevailing direction of (n, 3) normals of arbitrary sign in (n,) groups."""
    outer = (normals[:, :, None] * normals[:, None, :]).reshape(-1, 9)
    return np.ascontiguousarray(np.linalg.eigh(group_mean(outer, group).reshape(-1, 3, 3))[1][:, :, 2])


def _height_scale(heights: np.ndarray) -> np.ndarray:
    """Stretched near the floor, where a few centimetres tell things apart."""
    return np.sqrt(np.maximum(heights, 0) + 0.02)


def _local_shape(cloud: Cloud, positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
    columns = [np.abs(normals[:, 2])]
    for scale in _SCALES:
        coarse = group_mean(cloud.points, voxelize(cloud.points, scale))
        patches = coarse[knn(coarse, positions, 24)[1]]
        spread, axes = principal_axes(patches)
        low, middle, high = spread.T
        rise = (positions[:, 2] - patches[..., 2].mean(axis=1)) / (3 * scale)
        columns += [0.6 * middle / high, low / high, 0.6 * np.abs(axes[:, 2, 0]), 0.6 * rise.clip(-1, 1)]
    return np.column_stack(columns)


def _region_shape(positions: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Mean height, height range and width of the region that each superpoint lies in."""
    centres = group_mean(positions, region)
    variance = group_mean((positions - centres[region]) ** 2, region)
    width, rise = variance[:, :2].sum(axis=1) ** 0.25, variance[:, 2] ** 0.25
    return np.column_stack([1.5 * _height_scale(centres[:, 2]), 1.5 * rise, width])[region]


def _regions(features: np.ndarray, normals: np.ndarray, colors: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(3, S) partitions: smooth surfaces, object-sized pieces, and look-alikes anywhere in the scene."""
    look, ones = leading_components(features, 32), np.ones(len(features))
    surfaces = np.hstack([0.7 * look, orientation(normals), 2 * colors])
    objects = np.hstack([look, 0.15 * orientation(normals), colors])

    seeds = farthest_points(np.ascontiguousarray(look[:, :3]), 40)
    alike = (look @ look[seeds].T).argmax(axis=1)
    for _ in range(5):
        centres = group_mean(look, np.unique(alike, return_inverse=True)[1])
        alike = (look @ centres.T - 0.5 * (centres**2).sum(axis=1)).argmax(axis=1)
    return np.stack(
        [
            ward_merge(surfaces, ones, edges, len(ones) // 12 + 1)[0],
            ward_merge(objects, ones, edges, len(ones) // 40 + 1)[0],
            np.unique(alike, return_inverse=True)[1],
        ]
    )


def leading_components(values: np.ndarray, count: int) -> np.ndarray:
    """(n, count) coordinates of (n, d) values along their directions of most variance."""
    mean = values.mean(axis=0)
    sample = values[:: len(values) // 20_000 + 1] - mean
    axes = np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, : -count - 1 : -1])
    return values @ axes - mean @ axes


def _neighbours(positions: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(S, DEGREE) nearest touching superpoints. An islet is tied to what is closest, across its gap."""
    own = np.arange(len(positions))
    gap, closest = knn(positions, positions, 3)
    islets = (np.bincount(edges.ravel(), minlength=len(own)) < 2) & (gap[:, 2] < 0.3)
    bridges = np.stack([np.repeat(own[islets], 2), closest[islets, 1:].ravel()])
    a, b = np.unique(np.hstack([edges, edges[::-1], bridges, bridges[::-1]]), axis=1)
    order = np.lexsort([np.linalg.norm(positions[a] - positions[b], axis=1), a])
    a, b = a[order], b[order]
    rank = np.arange(len(a)) - np.searchsorted(a, a)
    neighbours = np.repeat(own[:, None], DEGREE, axis=1)
    neighbours[a[rank < DEGREE], rank[rank < DEGREE]] = b[rank < DEGREE]
    return neighbours


def _seams(
    positions: np.ndarray,
    normals: np.ndarray,
    features: np.ndarray,
    colors: np.ndarray,
    neighbours: np.ndarray,
) -> np.ndarray:
    """(S, DEGREE, SEAMS): distance, change of look and of colour, crease, step, rise, and 0 for padding."""
    offset = positions[neighbours] - positions[:, None]
    likeness = np.column_stack([np.einsum("ij,ij->i", features, features[other]) for other in neighbours.T])
    steps = [np.abs((offset * side).sum(axis=2)) for side in (normals[:, None], normals[neighbours])]
    measures = [
        np.linalg.norm(offset, axis=2).clip(max=1),
        np.sqrt((1 - likeness).clip(0)),
        np.linalg.norm(colors[neighbours] - colors[:, None], axis=2),
        np.sqrt((1 - np.abs((normals[neighbours] * normals[:, None]).sum(axis=2))).clip(0)),
        np.sqrt(np.minimum(*steps)).clip(max=1),
        offset[..., 2].clip(-1, 1),
        neighbours != np.arange(len(positions))[:, None],
    ]
    return np.stack(measures, axis=2)
