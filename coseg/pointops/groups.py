"""Grouping points, and averaging over groups."""

import torch
from torch import Tensor
from torch.nn import functional

from coseg.pointops.dispatch import also_on_arrays


@also_on_arrays
def voxelize(points: Tensor, size: float) -> Tensor:
    """(n,) index of the occupied voxel that each of (n, 3) finite points lies in, counted from 0."""
    # 21 bits an axis. Points more than a million voxels from the origin share the outermost ones.
    cell = (points * (1 / size)).clamp_(-(2**20), 2**20 - 1).floor_().long().add_(2**20)
    return renumber(cell[:, 0] << 42 | cell[:, 1] << 21 | cell[:, 2])


@also_on_arrays
def renumber(keys: Tensor) -> Tensor:
    """(n,) whole numbers replaced by 0, 1, 2... in the same order."""
    return keys.unique(return_inverse=True)[1]


@also_on_arrays
def first_members(group: Tensor) -> Tensor:
    """(g,) lowest row in each group, for (n,) group indices 0..g-1."""
    rows = torch.arange(len(group), device=group.device)
    return rows.new_empty(int(group.max()) + 1).scatter_reduce_(0, group, rows, "amin", include_self=False)


@also_on_arrays
def group_mean(values: Tensor, group: Tensor, weights: Tensor | None = None) -> Tensor:
    """(g, ...) weighted mean of (n, ...) values, for (n,) group indices 0..g-1. An empty group gets 0.

    Sums are in float64, so that the order in which a GPU adds hardly shows in a float32 result.
    """
    flat, group = values.reshape(len(values), -1).double(), group.long()
    if weights is not None:
        weights = weights.double()
        flat = flat * weights[:, None]
    totals = torch.bincount(group, weights).double().clamp(min=1e-300)[:, None]
    means = flat.new_zeros(len(totals), flat.shape[1]).index_add_(0, group, flat).div_(totals)
    return means.view(-1, *values.shape[1:]).to(torch.promote_types(values.dtype, torch.float32))


@also_on_arrays
def unit_rows(values: Tensor) -> Tensor:
    """(n, d) values with each row scaled to unit length. A row of zeros stays as it is."""
    return functional.normalize(values, dim=1, eps=1e-9)
