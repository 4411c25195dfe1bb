"""The geometric kernels in plain torch, for any device. Indices count within one cloud."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from coseg.pointops.boxtree import BoxTree, squared_lengths

_PAIRS_AT_ONCE = 2**24
_FEW_POINTS = 256  # a tree would look at as many


def farthest(clouds: Sequence[Tensor], counts: Sequence[int]) -> list[Tensor]:
    """All clouds step together, and no step waits for the device."""
    counts = [min(count, len(points)) for points, count in zip(clouds, counts, strict=True)]
    distances_from = _distance_finder(
        pad_sequence(list(clouds), batch_first=True).permute(2, 0, 1).contiguous()
    )
    gap = pad_sequence([torch.full_like(p[:, 0], 1e30) for p in clouds], batch_first=True, padding_value=-2)
    chosen = [gap.new_zeros(len(clouds), dtype=torch.long)]
    for _ in range(1, max(counts)):
        gap = gap.minimum(distances_from(chosen[-1]))
        chosen.append(gap.argmax(dim=1))
    return [rows[:count] for rows, count in zip(torch.stack(chosen, dim=1), counts, strict=True)]


def _distance_finder(axes: Tensor) -> Callable[[Tensor], Tensor]:
    """For (3, clouds, n) points: from one row of each cloud, (clouds, n) squared distances, and -1 to itself.

    On small clouds a step costs what its launches do, so there all the distances are found in advance.
    """
    cloud = torch.arange(axes.shape[1], device=axes.device)
    if axes.shape[1] * axes.shape[2] ** 2 > _PAIRS_AT_ONCE:
        return lambda rows: squared_lengths(axes - axes[:, cloud, rows, None]).scatter_(1, rows[:, None], -1)
    table = squared_lengths(axes[..., None] - axes[:, :, None])
    table.diagonal(dim1=1, dim2=2).fill_(-1)
    return lambda rows: table[cloud, rows]


def nearest(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    if len(points) * len(queries) <= _PAIRS_AT_ONCE or len(points) <= _FEW_POINTS:
        found = [part.topk(k, largest=False) for part in _squared_distances(points, queries)]
        squared, index = (torch.cat(parts) for parts in zip(*found, strict=True))
    else:
        squared, index = BoxTree(points).nearest(queries, k, _PAIRS_AT_ONCE)
    return squared.sqrt_().to(points.dtype), index


def ball(points: Tensor, queries: Tensor, radius: float, k: int) -> Tensor:
    """(q, k) lowest indices within the radius, then -1."""
    ranks = torch.arange(1, k + 1, device=points.device)
    index = torch.cat(
        [
            torch.searchsorted((part <= radius * radius).cumsum(dim=1), ranks.repeat(len(part), 1))
            for part in _squared_distances(points, queries)
        ]
    )
    return index.masked_fill(index == len(points), -1)


def _squared_distances(points: Tensor, queries: Tensor) -> Iterator[Tensor]:
    """A few queries at a time. By differences: a matrix product would lose the small distances."""
    axes = points.T.contiguous()
    for some in queries.split(max(_PAIRS_AT_ONCE // len(points), 1)):
        yield squared_lengths(some.T.contiguous()[:, :, None] - axes[:, None])


def voxel_keys(points: Tensor, size: float) -> Tensor:
    """21 bits an axis. Points more than a million voxels from the origin share the outermost ones."""
    cell = (points * (1 / size)).clamp_(-(2**20), 2**20 - 1).floor_().long().add_(2**20)
    return cell[:, 0] << 42 | cell[:, 1] << 21 | cell[:, 2]


def renumber(keys: Tensor) -> Tensor:
    return keys.unique(return_inverse=True)[1]


def unique_edges(first: Tensor, second: Tensor) -> Tensor:
    keys = (first.minimum(second) << 32 | first.maximum(second))[first != second].unique()
    return torch.stack([keys >> 32, keys & 0xFFFFFFFF])


def group_mean(values: Tensor, group: Tensor, weights: Tensor | None) -> Tensor:
    terms = values.double() if weights is None else values * weights[:, None]
    totals = torch.bincount(group, weights).double().clamp(min=1e-300)[:, None]
    return (
        terms.new_zeros(len(totals), terms.shape[1]).index_add_(0, group, terms).div_(totals).to(values.dtype)
    )
