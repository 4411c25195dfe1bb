"""Geometric primitives on a batch of clouds as torch tensors, on any device.

The clouds of a batch lie end to end, so they may differ in size. Every index counts rows of the whole
batch and never leads from one cloud into another. Gradients reach values, never coordinates.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from coseg.pointops.dispatch import kernels
from coseg.pointops.groups import first_members, renumber, voxelize
from coseg.pointops.neighbours import knn


@dataclass(frozen=True, eq=False)
class Clouds:
    """(n, 3) float32 `points`: those of the first cloud, then the second's, and so on. None is empty."""

    points: Tensor
    sizes: Sequence[int]

    @classmethod
    def of(cls, clouds: Sequence[Tensor] | Tensor) -> "Clouds":
        """From (n_i, 3) tensors, or from one of (batch, n, 3)."""
        return cls(torch.cat(list(clouds)).float(), [len(cloud) for cloud in clouds])

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Iterator[tuple[int, Tensor]]:
        """Each cloud's first row and its points."""
        return zip(accumulate(self.sizes, initial=0), self.split(self.points.detach()), strict=False)

    def split(self, values: Tensor) -> Sequence[Tensor]:
        """(n, ...) values, cloud by cloud."""
        return values.split(list(self.sizes))

    def first(self, count: int) -> "Clouds":
        """The first few clouds."""
        return Clouds(self.points[: sum(self.sizes[:count])], self.sizes[:count])

    def heads(self, counts: Sequence[int]) -> Tensor:
        """The rows of each cloud's first `count` points."""
        rows = self.split(torch.arange(len(self), device=self.points.device))
        return torch.cat([own[:count] for own, count in zip(rows, counts, strict=True)])


def gather(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]` for (n, ...) values and rows of any shape, with a faster backward pass."""
    return values.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def farthest(clouds: Clouds, counts: Sequence[int]) -> Tensor:
    """Rows of min(count, size) points of each cloud, in the order chosen, starting from its first."""
    starts, points = zip(*clouds, strict=True)
    chosen = kernels(clouds.points).farthest(points, counts)
    return torch.cat([start + rows for start, rows in zip(starts, chosen, strict=True)])


def nearest(source: Clouds, queries: Clouds, k: int) -> tuple[Tensor, Tensor]:
    """(q, k) distances and rows of the nearest source points. With fewer than k, the last repeats."""
    distances, rows = [], []
    for (start, points), (_, asked) in zip(source, queries, strict=True):
        distance, index = knn(points, asked, k)
        distances.append(distance)
        rows.append(start + index)
    return torch.cat(distances), torch.cat(rows)


def ball(source: Clouds, queries: Clouds, radius: float, k: int) -> tuple[Tensor, Tensor]:
    """(q, k) rows of the first k source points within the radius, and (q, k) bool: which were found.

    The first, not the nearest: shuffled points give a sample of the whole ball. The other places
    repeat the first point found, or the cloud's first point if the ball is empty.
    """
    rows, found = [], []
    for (start, points), (_, asked) in zip(source, queries, strict=True):
        index = kernels(points).ball(points, asked, radius, k)
        found.append(index >= 0)
        rows.append(start + torch.where(found[-1], index, index[:, :1].clamp(min=0)))
    return torch.cat(rows), torch.cat(found)


def interpolate(source: Clouds, values: Tensor, targets: Clouds) -> Tensor:
    """(t, d) means of the (n, d) values at each target's 3 nearest source points, by inverse distance."""
    distances, rows = nearest(source, targets, 3)
    weights = 1 / (distances + 1e-8)
    return (gather(values, rows) * (weights / weights.sum(dim=1, keepdim=True))[..., None]).sum(dim=1)


def cells(clouds: Clouds, size: float, shift: float = 0.0) -> Tensor:
    """(n,) index, from 0, of each point's cube in a grid that starts `shift` before its cloud's corner."""
    cube = voxelize(torch.cat([points - points.amin(dim=0) + shift for _, points in clouds]), size)
    owner = torch.cat([cube.new_full((len(points),), start) for start, points in clouds])
    return renumber(owner * len(clouds) + cube)


def voxel_sample(clouds: Clouds, size: float) -> Tensor:
    """Ascending rows of the first point in each occupied voxel. Shuffle the points for a random one."""
    return first_members(cells(clouds, size)).sort().values
