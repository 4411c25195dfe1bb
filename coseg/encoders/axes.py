"""Principal axes of many small patches, in closed form: a general solver is ten times slower on 3 x 3."""

import math

import torch
from torch import Tensor

from coseg.pointops import group_mean


def fit_planes(patches: Tensor) -> tuple[Tensor, Tensor]:
    """For (n, k, 3) patches: (n, 3) standard deviations, ascending, and (n, 3) normals of arbitrary sign."""
    centred = patches - patches.mean(dim=1, keepdim=True)
    variances, normals = _least_axis(centred.mT @ centred / patches.shape[1])
    return variances.clamp(min=1e-10).sqrt(), normals


def mean_normals(normals: Tensor, group: Tensor) -> Tensor:
    """(g, 3) prevailing direction of (n, 3) normals of arbitrary sign in (n,) groups."""
    return _least_axis(-group_mean(normals[:, :, None] * normals[:, None], group))[1]


def _least_axis(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """(n, 3) eigenvalues of (n, 3, 3) symmetric matrices, ascending, and the (n, 3) vector of the first."""
    xx, xy, xz, _, yy, yz, _, _, zz = matrices.flatten(1).T.contiguous().double()
    nudge = 1e-6 * (xx + yy + zz).abs() + 1e-18  # gives a line, or a single point, one least axis
    xx, yy = xx + 2 * nudge, yy + nudge
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    radius = ((xx * xx + yy * yy + zz * zz) / 6 + (xy * xy + xz * xz + yz * yz) / 3).sqrt()
    determinant = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    angle = (determinant / (2 * radius**3)).clamp(-1, 1).acos() / 3
    values = torch.stack([2 * radius * (angle + turn * 2 * math.pi / 3).cos() for turn in (1, 2, 0)], dim=1)

    # With the least value taken off the diagonal, every column of the adjugate lies along its vector.
    xx, yy, zz = (entry - values[:, 0] for entry in (xx, yy, zz))
    ax, ay, az = yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy
    axy, axz, ayz = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - yz * xx
    columns = [torch.stack(column, dim=1) for column in ((ax, axy, axz), (axy, ay, ayz), (axz, ayz, az))]
    longest = columns[0].where(
        (ax > ay.maximum(az))[:, None], columns[1].where((ay > az)[:, None], columns[2])
    )
    return (values + mean[:, None]).float(), (longest / longest.norm(dim=1, keepdim=True)).float()
