"""Finding the ground under whatever stands on it."""

import torch
from torch import Tensor
from torch.nn import functional

from coseg.pointops import group_mean, knn, voxelize


def height_above_ground(points: Tensor, cell: float) -> Tensor:
    """(n,) heights of (n, 3) points. Things up to about four cells wide are not taken for ground."""
    plan, heights = points[:, :2], points[:, 2]
    column = voxelize(functional.pad(plan, (0, 1)), cell)
    centres = group_mean(plan, column)

    def lowest(values: Tensor) -> Tensor:
        return values.new_full([len(centres)], torch.inf).scatter_reduce_(0, column, values, "amin")

    # On a hillside a column's lowest point is at its edge, so the overall slope comes off first.
    level = heights - plan @ _slope(centres, lowest(heights))
    # Eroding and then dilating takes off what stands on the ground and leaves slopes as they are.
    around = knn(centres, centres, 25)[1]
    ground = lowest(level)[around].kthvalue(2, dim=1).values[around].amax(dim=1)
    distances, nearest = knn(centres, plan, 4)
    weights = (distances + 0.1 * cell) ** -2
    return level - (ground[nearest] * weights).sum(dim=1) / weights.sum(dim=1)


def _slope(centres: Tensor, lowest: Tensor) -> Tensor:
    """(2,) gradient of the plane through the lower of (m,) heights: the higher ones may be roofs."""
    design = functional.pad(centres - centres.median(dim=0).values, (0, 1), value=1).double()
    heights, weighted = lowest.double(), design.T
    for _ in range(20):
        plane = torch.linalg.pinv(weighted @ design, hermitian=True) @ (weighted @ heights)
        error = heights - design @ plane
        weighted = design.T * (0.75 - 0.5 * (error > 0)) / (error.abs() + 0.01)
    return plane[:2].float()
