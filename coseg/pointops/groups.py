"""Grouping points, and averaging over groups."""

import torch
from torch import Tensor
from torch.nn import functional

from coseg.pointops import portable
from coseg.pointops.dispatch import also_on_arrays, kernels


@also_on_arrays
def voxelize(points: Tensor, size: float) -> Tensor:
    """(n,) index of the occupied voxel that each of (n, 3) finite points lies in, counted from 0."""
    return renumber(kernels(points).voxel_keys(points.to(_float_type(points)), size))


@also_on_arrays
def renumber(keys: Tensor) -> Tensor:
    """(n,) whole numbers replaced by 0, 1, 2... in the same order."""
    return kernels(keys).renumber(keys.long())


@also_on_arrays
def first_members(group: Tensor) -> Tensor:
    """(g,) lowest row in each group, for (n,) group indices 0..g-1."""
    rows = torch.arange(len(group), device=group.device)
    count = int(group.max()) + 1 if len(group) else 0
    return rows.new_empty(count).scatter_reduce_(0, group, rows, "amin", include_self=False)


def list_places(counts: Tensor) -> tuple[Tensor, Tensor]:
    """For lists of (n,) lengths laid end to end: each item's list, and its place in that list."""
    owner = torch.repeat_interleave(counts)
    return owner, torch.arange(len(owner), device=owner.device) - (counts.cumsum(dim=0) - counts)[owner]


@also_on_arrays
def group_mean(values: Tensor, group: Tensor, weights: Tensor | None = None) -> Tensor:
    """(g, ...) weighted mean of (n, ...) values, for (n,) group indices 0..g-1. An empty group gets 0.

    Sums are in float64, so that the order in which a GPU adds hardly shows in a float32 result.
    """
    flat = values.reshape(len(values), -1).to(_float_type(values))
    learning = values.requires_grad or (weights is not None and weights.requires_grad)
    mean = (portable if learning else kernels(values)).group_mean
    return mean(flat, group.long(), None if weights is None else weights.double()).view(-1, *values.shape[1:])


@also_on_arrays
def unit_rows(values: Tensor) -> Tensor:
    """(n, d) values with each row scaled to unit length. A row of zeros stays as it is."""
    return functional.normalize(values, dim=1, eps=1e-9)


def _float_type(values: Tensor) -> torch.dtype:
    return torch.promote_types(values.dtype, torch.float32)
