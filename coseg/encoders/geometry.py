"""Describing superpoints by their shape, their colour and how they meet their neighbours."""

import torch
from torch import Tensor

from coseg.encoders.axes import fit_planes, mean_normals
from coseg.encoders.cloud import Cloud
from coseg.encoders.encoded import Superpoints
from coseg.encoders.superpoints import orientation, ward_merge
from coseg.pointops import farthest_points, group_mean, knn, renumber, unique_edges, voxelize

DEGREE = 8
SHAPES = 17
SEAMS = 7
REGIONS = 5
_SCALES = (0.03, 0.08, 0.2)
_OPPONENT = [[1 / 3, 1, 0.5], [1 / 3, -1, 0.5], [1 / 3, 0, -1]]


def describe(cloud: Cloud, superpoint: Tensor, edges: Tensor, features: Tensor) -> Superpoints:
    """Build the graph from (n,) superpoint indices, (2, e) edges and (S, D) unit features.

    What the context network adds is left neutral: all is of one kind, and whatever touches is bonded.
    """
    positions = group_mean(cloud.points, superpoint)
    normals = mean_normals(cloud.normals, superpoint)
    areas = torch.bincount(superpoint, 0.8 * cloud.spacing.clamp(max=0.15).double() ** 2).float()
    colors = torch.zeros_like(positions)
    if cloud.colors is not None:
        colors = group_mean(cloud.colors, superpoint).clamp(min=1e-3) @ colors.new_tensor(_OPPONENT)

    regions = _regions(features, normals, colors, edges)
    grounded = torch.column_stack([positions[:, :2], group_mean(cloud.heights, superpoint)])
    shapes = [
        2.5 * _height_scale(grounded[:, 2:]),
        _local_shape(cloud, positions, normals),
        _region_shape(grounded, regions[0]),
    ]
    neighbours = _neighbours(positions, edges)
    seams = _seams(positions, normals, features, colors, neighbours)
    described = {
        "positions": positions,
        "normals": normals,
        "areas": areas,
        "features": features,
        "shapes": torch.hstack(shapes),
        "colors": colors,
        "neighbours": neighbours.int(),
        "seams": seams,
        "regions": torch.cat([regions, regions[1:]]).int(),
        "kinds": torch.ones_like(positions[:, :1]),
        "bonds": seams[..., -1],
    }
    arrays = {name: values.contiguous().cpu().numpy() for name, values in described.items()}
    return Superpoints(**arrays, object_features=arrays["features"], centres=arrays["positions"])


def leading_components(values: Tensor, count: int) -> Tensor:
    """(n, count) coordinates of (n, d) values along their directions of most variance."""
    mean = values.mean(dim=0)
    sample = values[:: len(values) // 20_000 + 1] - mean
    axes = torch.linalg.eigh(sample.T @ sample).eigenvectors[:, -count:].flip(1)
    return values @ axes - mean @ axes


def _height_scale(heights: Tensor) -> Tensor:
    """Stretched near the floor, where a few centimetres tell things apart."""
    return (heights.clamp(min=0) + 0.02).sqrt()


def _local_shape(cloud: Cloud, positions: Tensor, normals: Tensor) -> Tensor:
    columns = [normals[:, 2].abs()]
    for scale in _SCALES:
        coarse = group_mean(cloud.points, voxelize(cloud.points, scale))
        patches = coarse[knn(coarse, positions, 24)[1]]
        spread, facing = fit_planes(patches)
        low, middle, high = spread.T
        rise = (positions[:, 2] - patches[..., 2].mean(dim=1)) / (3 * scale)
        columns += [0.6 * middle / high, low / high, 0.6 * facing[:, 2].abs(), 0.6 * rise.clamp(-1, 1)]
    return torch.column_stack(columns)


def _region_shape(positions: Tensor, region: Tensor) -> Tensor:
    """Mean height, height range and width of the region that each superpoint lies in."""
    centres = group_mean(positions, region)
    variance = group_mean((positions - centres[region]) ** 2, region)
    width, rise = variance[:, :2].sum(dim=1) ** 0.25, variance[:, 2] ** 0.25
    return torch.column_stack([1.5 * _height_scale(centres[:, 2]), 1.5 * rise, width])[region]


def _regions(features: Tensor, normals: Tensor, colors: Tensor, edges: Tensor) -> Tensor:
    """(3, S) partitions: smooth surfaces, object-sized pieces, and look-alikes anywhere in the scene."""
    look = leading_components(features, 32)
    surfaces = torch.hstack([0.7 * look, orientation(normals), 2 * colors])
    objects = torch.hstack([look, 0.15 * orientation(normals), colors])

    alike = (look @ look[farthest_points(look[:, :3], 40)].T).argmax(dim=1)
    for _ in range(5):
        centres = group_mean(look, renumber(alike))
        alike = (look @ centres.T - 0.5 * centres.square().sum(dim=1)).argmax(dim=1)
    return torch.stack(
        [
            ward_merge(surfaces, edges, len(look) // 12 + 1)[0],
            ward_merge(objects, edges, len(look) // 40 + 1)[0],
            renumber(alike),
        ]
    )


def _neighbours(positions: Tensor, edges: Tensor) -> Tensor:
    """(S, DEGREE) nearest touching superpoints. An islet is tied to what is closest, across its gap."""
    own = torch.arange(len(positions), device=positions.device)
    gap, closest = knn(positions, positions, 3)
    islets = (torch.bincount(edges.flatten(), minlength=len(own)) < 2) & (gap[:, 2] < 0.3)
    bridges = torch.stack([own[islets].repeat_interleave(2), closest[islets, 1:].flatten()])
    edges = unique_edges(*torch.hstack([edges, bridges]))
    a, b = torch.hstack([edges, edges.flip(0)])
    by_length = (positions[a] - positions[b]).norm(dim=1).argsort(stable=True)
    a, by_end = a[by_length].sort(stable=True)
    b, rank = b[by_length][by_end], torch.arange(len(a), device=a.device) - torch.searchsorted(a, a)
    neighbours, near = own[:, None].repeat(1, DEGREE), rank < DEGREE
    neighbours[a[near], rank[near]] = b[near]
    return neighbours


def _seams(
    positions: Tensor, normals: Tensor, features: Tensor, colors: Tensor, neighbours: Tensor
) -> Tensor:
    """(S, DEGREE, SEAMS): distance, change of look and of colour, crease, step, rise, and 0 for padding."""
    offset = positions[neighbours] - positions[:, None]
    likeness = torch.column_stack([(features * features[other]).sum(dim=1) for other in neighbours.T])
    steps = [(offset * side).sum(dim=2).abs() for side in (normals[:, None], normals[neighbours])]
    measures = [
        offset.norm(dim=2).clamp(max=1),
        (1 - likeness).clamp(min=0).sqrt(),
        (colors[neighbours] - colors[:, None]).norm(dim=2),
        (1 - (normals[neighbours] * normals[:, None]).sum(dim=2).abs()).clamp(min=0).sqrt(),
        torch.minimum(*steps).sqrt().clamp(max=1),
        offset[..., 2].clamp(-1, 1),
        (neighbours != torch.arange(len(positions), device=positions.device)[:, None]).float(),
    ]
    return torch.stack(measures, dim=2)
