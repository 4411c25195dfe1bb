"""Small patches of one surface. All work after encoding runs on these few thousand nodes."""

import torch
from torch import Tensor

from coseg.encoders.cloud import Cloud
from coseg.pointops import group_mean, unique_edges

_PER_SQUARE_METRE = 36
_FEWEST, _MOST = 200, 40_000


def oversegment(cloud: Cloud, appearance: Tensor) -> tuple[Tensor, Tensor]:
    """(n,) superpoint of each point, and the (2, e) edges between superpoints that touch.

    `appearance` is an (n, d) summary of the image features, of about unit length.
    """
    descriptor = [cloud.points * 4, orientation(cloud.normals) * 0.8, appearance]
    if cloud.colors is not None:
        descriptor.append(cloud.colors * 2.5)
    count = min(max(int(cloud.area * _PER_SQUARE_METRE), _FEWEST), _MOST)
    return ward_merge(torch.hstack(descriptor), neighbour_edges(cloud, 7), count)


def neighbour_edges(cloud: Cloud, count: int) -> Tensor:
    """(2, e) edges from each point to its `count` nearest."""
    own = torch.arange(len(cloud.points), device=cloud.points.device)
    return unique_edges(own.repeat_interleave(count), cloud.neighbours[:, 1 : count + 1].flatten().long())


def orientation(normals: Tensor) -> Tensor:
    """(n, 6) entries of each normal's outer product, which can be averaged whatever the signs."""
    x, y, z = normals.T
    return torch.column_stack([x * x, y * y, z * z, 2**0.5 * x * y, 2**0.5 * x * z, 2**0.5 * y * z])


def ward_merge(descriptor: Tensor, edges: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Merge (n, d) neighbours, least added variance first, until about `count` groups remain.

    Plain surfaces end up in large groups and detail in small ones. Each round merges many pairs at
    once: those that are each other's cheapest neighbour and among the cheaper merges overall.

    Returns:
        (n,) group of each node, and the (2, e) edges between groups.
    """
    group = firsts = torch.arange(len(descriptor), device=descriptor.device)
    sizes = descriptor.new_ones(len(descriptor))
    while len(descriptor) > count and edges.numel():
        a, b = edges
        cost = _squared_gaps(descriptor, edges) / (1 / sizes[a] + 1 / sizes[b])
        cost = (cost.double() + 1e-9) * _jitter(firsts[a], firsts[b])
        cheapest = cost.new_full([len(descriptor)], torch.inf)
        cheapest.scatter_reduce_(0, a, cost, "amin").scatter_reduce_(0, b, cost, "amin")
        limit = cheapest.kthvalue(int(0.6 * cheapest.isfinite().sum()) + 1).values
        mutual = (cost <= cheapest[a].minimum(cheapest[b]).minimum(limit)).nonzero()[:, 0]
        if len(mutual) > len(descriptor) - count:
            mutual = mutual[cost[mutual].argsort()[: len(descriptor) - count]]

        stays = torch.ones_like(firsts, dtype=torch.bool).index_fill_(0, b[mutual], False)
        merged = stays.cumsum(dim=0) - 1
        merged[b[mutual]] = merged[a[mutual]]
        descriptor, sizes = group_mean(descriptor, merged, sizes), torch.bincount(merged, sizes)
        group, firsts, edges = merged[group], firsts[stays], unique_edges(merged[a], merged[b])
    return group, edges


def _squared_gaps(values: Tensor, edges: Tensor) -> Tensor:
    """(e,) from (n, d) values. A processor takes as many edges at a time as fit its cache."""
    parts = edges.split(2**13 if values.is_cpu else 2**21, dim=1)
    return torch.cat(
        [values.index_select(0, a).sub_(values.index_select(0, b)).square_().sum(1) for a, b in parts]
    )


def _jitter(a: Tensor, b: Tensor) -> Tensor:
    """(e,) factors just above 1. They break the ties of regular grids, which would merge one pair a round.

    Each depends on its own two ends alone, so that a small change in a scene has no effect far away.
    """
    mixed = (a * 0x9E3779B1 ^ b * 0x85EBCA6B) & 0x7FFFFFFF
    return 1 + (mixed * mixed >> 16 & 0x7FFFFFFF).double() * (1e-3 / 2**31)
