"""Carrying the image model's patch features back onto the points."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from coseg.encoders.views.render import Seen
from coseg.pointops import knn, list_places


@dataclass(frozen=True, eq=False)
class Sightings:
    """Each time that a view sees a point, between four of its patches.

    Attributes:
        point: (m,) int32.
        patch: (m,) int32: the upper left of the four, counted through the views row by row.
        weights: (m, 4) how much each of them says about the point.
        grid: Patches along a view's side.
    """

    point: Tensor
    patch: Tensor
    weights: Tensor
    grid: int

    @classmethod
    def of(cls, seen: Seen, rows: Tensor, depths: Tensor, grid: int, earlier: int) -> "Sightings":
        """From views of the cloud's `rows`, with (V, H, H) depths, that follow `earlier` others."""
        side = depths.shape[1] // grid
        patch_depth = depths.unfold(1, side, side).unfold(2, side, side).flatten(3).median(dim=3).values
        place = (seen.place * grid - 0.5).clamp(0, grid - 1.001)
        (column, row), (across, down) = place.long().T, place.frac().T
        patch = (seen.view * grid + row) * grid + column
        # A patch that mostly shows something nearer or farther says little about this point.
        mismatch = (patch_depth.flatten()[_four(patch, grid)] / seen.depth[:, None] - 1) / 0.15
        nearness = torch.column_stack([y * x for y in (1 - down, down) for x in (1 - across, across)])
        weights = nearness * (0.02 + (-mismatch.clamp(max=5).square()).exp())
        return cls(rows[seen.disc].int(), (patch + earlier * grid * grid).int(), weights, grid)

    @classmethod
    def joined(cls, parts: list["Sightings"], points: Tensor) -> "Sightings":
        """Of all (n, 3) points, each with weights that sum to 1. An unseen one copies the nearest seen."""
        point, patch, weights = map(
            torch.cat, zip(*((p.point, p.patch, p.weights) for p in parts), strict=True)
        )
        counts = torch.bincount(point, minlength=len(points))
        source, seen = torch.arange(len(points), device=points.device), counts > 0
        if not len(point):
            return cls(
                source, source.new_zeros(len(source)), weights.new_full((len(source), 4), 0.25), parts[0].grid
            )
        source[~seen] = source[seen][knn(points[seen], points[~seen], 1)[1][:, 0]]
        owner, nth = list_places(counts[source])
        firsts = (counts.cumsum(dim=0) - counts)[source]
        copied = point.argsort(stable=True)[firsts[owner] + nth]
        weights /= torch.bincount(point, weights.sum(dim=1))[point, None]
        return cls(owner.int(), patch[copied], weights.index_select(0, copied), parts[0].grid)

    def on_groups(self, features: Tensor, group: Tensor) -> Tensor:
        """(g, D) mean over (n,) groups of points of what each sees of (patches, D) features."""
        pairs, pair = (group[self.point] * len(features) + self.patch).unique(return_inverse=True)
        weights = self.weights.new_zeros(len(pairs), 4).index_add_(0, pair, self.weights)
        sizes = torch.bincount(group)
        starts = torch.searchsorted(pairs, torch.arange(len(sizes), device=group.device) * len(features))
        patches = _four(pairs % len(features), self.grid).flatten()
        sums = functional.embedding_bag(
            patches, features, 4 * starts, mode="sum", per_sample_weights=weights.flatten()
        )
        return sums / sizes[:, None]


def _four(patch: Tensor, grid: int) -> Tensor:
    """(m, 4) patches of which each of (m,) is the upper left."""
    return torch.column_stack([patch, patch + 1, patch + grid, patch + grid + 1])
