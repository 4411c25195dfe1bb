"""Drawing a cloud as overlapping oriented discs, so that it looks like a photograph of surfaces."""

from typing import NamedTuple

import torch
from torch import Tensor

from coseg.encoders.views.raster import FOCAL, Splats, rasterise

_NEAR = 0.25


class Discs(NamedTuple):
    """(n, 3) points and normals, (n,) radii, and (n, 3) colours in 0..1, or (n, 0) for depth alone."""

    points: Tensor
    normals: Tensor
    radii: Tensor
    colors: Tensor

    def take(self, rows: Tensor) -> "Discs":
        return Discs(*(values.index_select(0, rows) for values in self))


class Seen(NamedTuple):
    """Each time that a view sees a disc: (m,) view and disc, (m, 2) column and row in 0..1, (m,) depth."""

    view: Tensor
    disc: Tensor
    place: Tensor
    depth: Tensor


def render(discs: Discs, poses: Tensor, size: int, slack: float) -> tuple[Tensor, Tensor, Seen]:
    """Draw from (V, 4, 3) poses: right, down, forward, position.

    Returns:
        (V, size, size, colours + 1) images, whose last channel is 1 where something was drawn;
        (V, size, size) depths; and the discs that lie at most `slack` behind the drawn surface.
    """
    axes, count = poses[:, :3], len(discs.points)
    local = axes @ (discs.points.T - poses[:, 3, :, None])  # (V, 3, n)
    off_axis, z = local[:, :2].abs().amax(dim=1), local[:, 2]
    in_view = ((z > _NEAR) & (off_axis - discs.radii <= z * (0.5 / FOCAL))).flatten().nonzero()[:, 0]
    view, disc = in_view // count, in_view % count
    centres, normals = (x.mT.flatten(0, 1).index_select(0, in_view) for x in (local, axes @ discs.normals.T))
    radii, colors = discs.radii[disc], discs.colors.index_select(0, disc)
    if colors.shape[1]:
        colors *= 0.75 + 0.25 * torch.cosine_similarity(centres, normals).abs()[:, None]
    depth = centres[:, 2]
    place, reach = FOCAL * centres[:, :2] / depth[:, None] + 0.5, (1.2 * FOCAL * radii / depth)[:, None]
    boxes = (torch.hstack([place - reach, place + reach + 1 / size]) * size).clamp_(0, size).int()
    sums, depths = rasterise(Splats(view, centres, normals, radii, colors, boxes), len(poses), size)

    column, row = (place * size).long().clamp_(0, size - 1).T
    inside = (place - 0.5).abs().amax(dim=1) < 0.499
    seen = (inside & (depth < depths[view, row, column] + slack)).nonzero()[:, 0]
    images = sums / sums[..., -1:].clamp(min=1e-9)
    return images, depths, Seen(*(values.index_select(0, seen) for values in (view, disc, place, depth)))
