"""From discs before a camera to pixels: by a loop on the CPU, and all pixels at once on a GPU.

Both cast each pixel's ray at the disc's plane, keep the nearest hit, and blend the hits close behind it.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from coseg.pointops import list_places

FOCAL = 0.65  # in image widths: a 75 degree field of view
_LAYER = 0.05  # discs within this depth of the nearest one are the same surface, and blend
_NOTHING = 1e9


class Splats(NamedTuple):
    """m discs, each in its camera's frame.

    Attributes:
        view: (m,) ascending.
        centres, normals, radii, colors: (m, 3), (m, 3), (m,) and (m, c). With no colours, nothing is blended.
        boxes: (m, 4) int32 pixels that each may cover: left, top, and one past right and bottom.
    """

    view: Tensor
    centres: Tensor
    normals: Tensor
    radii: Tensor
    colors: Tensor
    boxes: Tensor


def rasterise(splats: Splats, views: int, size: int) -> tuple[Tensor, Tensor]:
    """(views, size, size, c + 1) sums of weighted colours and of the weights; (views, size, size) depths."""
    sums = splats.colors.new_zeros(views, size, size, splats.colors.shape[1] + 1)
    depths = sums.new_full((views, size, size), _NOTHING)
    rays = (torch.arange(size, device=sums.device) + (0.5 - size / 2)) / (FOCAL * size)
    (_on_threads if sums.is_cpu else _all_at_once)(splats, rays, sums, depths)
    return sums, depths


def _all_at_once(splats: Splats, rays: Tensor, sums: Tensor, depths: Tensor) -> None:
    left, top, right, bottom = splats.boxes.long().T
    owner, nth = list_places((right - left) * (bottom - top))
    width = (right - left)[owner]
    row, column = top[owner] + nth // width, left[owner] + nth % width

    ray = functional.pad(torch.stack([rays[column], rays[row]], dim=1), (0, 1), value=1)
    hit = (splats.normals * splats.centres).sum(dim=1)[owner] / (splats.normals[owner] * ray).sum(dim=1)
    off = (ray * hit[:, None] - splats.centres[owner]).square_().sum(dim=1) / splats.radii[owner] ** 2
    pixel, on = (splats.view[owner] * len(rays) + row) * len(rays) + column, (off < 1).nonzero()[:, 0]
    owner, pixel, hit, off = owner[on], pixel[on], hit[on], off[on]
    nearest = depths.view(-1).scatter_reduce_(0, pixel, hit, "amin")
    if splats.colors.shape[1]:
        weights = ((1 - off) ** 4 + 1e-6) * (hit < nearest[pixel] + _LAYER)
        weighted = functional.pad(splats.colors, (0, 1), value=1)[owner] * weights[:, None]
        sums.flatten(0, 2).index_add_(0, pixel, weighted)


def _on_threads(splats: Splats, rays: Tensor, sums: Tensor, depths: Tensor) -> None:
    threads = min(torch.get_num_threads(), len(depths))
    ends = torch.searchsorted(splats.view, torch.arange(threads + 1) * len(depths) // threads).tolist()
    arrays, targets = [part.numpy() for part in splats], [part.numpy() for part in (rays, sums, depths)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda first, end: _draw(*(x[first:end] for x in arrays), *targets), ends, ends[1:]))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    view: np.ndarray,
    centres: np.ndarray,
    normals: np.ndarray,
    radii: np.ndarray,
    colors: np.ndarray,
    boxes: np.ndarray,
    rays: np.ndarray,
    sums: np.ndarray,
    depths: np.ndarray,
) -> None:
    one, layer = np.float32(1), np.float32(_LAYER)
    for blending in range(2 if colors.shape[1] else 1):
        for i in range(np.uint64(len(view))):  # unsigned: no check for wrapping
            x, y, z = centres[i, 0], centres[i, 1], centres[i, 2]
            nx, ny, nz = normals[i, 0], normals[i, 1], normals[i, 2]
            v, plane, scale = np.uint64(view[i]), nx * x + ny * y + nz * z, one / (radii[i] * radii[i])
            front = z - radii[i] - (layer if blending else np.float32(0))
            for row in range(np.uint64(boxes[i, 1]), np.uint64(boxes[i, 3])):
                for column in range(np.uint64(boxes[i, 0]), np.uint64(boxes[i, 2])):
                    nearest = depths[v, row, column]
                    if front > nearest:
                        continue
                    hit = plane / (nx * rays[column] + ny * rays[row] + nz)
                    dx, dy, dz = hit * rays[column] - x, hit * rays[row] - y, hit - z
                    inside = one - (dx * dx + dy * dy + dz * dz) * scale
                    if not blending:
                        depths[v, row, column] = hit if inside > 0 and hit < nearest else nearest
                    elif inside > 0 and hit < nearest + layer:
                        weight = inside * inside * inside * inside + np.float32(1e-6)
                        for channel in range(3):
                            sums[v, row, column, channel] += weight * colors[i, channel]
                        sums[v, row, column, 3] += weight
