"""The evenly thinned, room-scaled cloud that an encoder works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from coseg.encoders.axes import fit_planes
from coseg.encoders.ground import height_above_ground
from coseg.pointops import group_mean, knn, to_tensor, voxelize
from coseg.scene import Scene

VOXEL = 0.025
MAX_VOXELS = 1_000_000
_COARSEST_VOXEL = 0.15
_NEIGHBOURS = 12
_ROOM_WIDTH = 20.0
_SPARSE_SPACING = 0.1


@dataclass(frozen=True, eq=False)
class Cloud:
    """One point per occupied voxel, on one device. Lengths are in working units: metres, in a room.

    Attributes:
        unit: Metres per working unit.
        voxel_of_row: (N,) int32 index of each scene row's point; -1 on invalid rows.
        points: (n, 3) float32, with the floor at z = 0.
        colors: (n, 3) float32 in 0..1, or None.
        intensity: (n,) float32 in 0..1 where there is no colour, or None.
        normals: (n, 3) float32, of arbitrary sign.
        spacing: (n,) float32 distance to the fourth neighbour.
        neighbours: (n, 12) int32, nearest first, the point itself included.
    """

    unit: float
    voxel_of_row: Tensor
    points: Tensor
    colors: Tensor | None
    intensity: Tensor | None
    normals: Tensor
    spacing: Tensor
    neighbours: Tensor

    @property
    def is_survey(self) -> bool:
        """Whether this is a wide, sparse scene that was shrunk, such as airborne lidar gives."""
        return self.unit > 1

    @cached_property
    def area(self) -> float:
        return surface_area(self.points)

    @cached_property
    def heights(self) -> Tensor:
        """(n,) above the floor; outside a room, above the ground nearby, which may slope."""
        if _extent(self.points) <= _ROOM_WIDTH and not self.is_survey:
            return self.points[:, 2]
        return height_above_ground(self.points, 0.6 if self.is_survey else 1.0)


def surface_area(points: Tensor) -> float:
    """In square working units; about the same however densely the (n, 3) points were scanned."""
    return float(voxelize(points, 0.1).max() + 1) / 100


def make_cloud(scene: Scene, device: torch.device | None = None, *, unit: float | None = None) -> Cloud:
    """Thin a scene. `unit`, in metres, is by default chosen from the scene's size and spacing."""
    rows, row_colors = samples(scene)
    points = to_tensor(rows, device)
    fixed, unit = unit is not None, unit or _choose_unit(points)
    size = VOXEL * unit
    voxel = voxelize(points, size)
    # A large scene gets coarser voxels but keeps its scale, so that it still compares with small ones.
    while (count := int(voxel.max()) + 1) > MAX_VOXELS:
        size *= max(1.1, (count / MAX_VOXELS) ** 0.5)
        voxel = voxelize(points, size)
    while size / unit > _COARSEST_VOXEL and not fixed:
        unit *= 10
    points = (group_mean(points, voxel) * (1 / unit)).clamp(-1e5, 1e5)
    points[:, 2] -= _floor_height(points[:, 2])

    voxel_of_row = voxel.new_full([len(scene)], -1, dtype=torch.int32)
    voxel_of_row.masked_scatter_(to_tensor(scene.valid, device), voxel.int())
    colors = intensity = None
    if row_colors is not None:
        colors = group_mean(to_tensor(row_colors, device), voxel) / 255
    elif scene.intensity is not None and not scene.surface:
        intensity = group_mean(to_tensor(scene.intensity[scene.valid], device), voxel)
    distances, neighbours = knn(points, points, _NEIGHBOURS)
    normals, spacing = fit_planes(points[neighbours])[1], distances[:, 4].clamp(min=VOXEL)
    return Cloud(unit, voxel_of_row, points, colors, intensity, normals, spacing, neighbours.int())


def samples(scene: Scene) -> tuple[np.ndarray, np.ndarray | None]:
    """(m, 3) points and uint8 colours: the valid rows, then any points on a coarse mesh's faces."""
    valid = slice(None) if scene.valid.all() else scene.valid
    points, colors = scene.points[valid], None if scene.colors is None else scene.colors[valid]
    if surface := scene.surface:
        points = np.vstack([points, surface.points], dtype=np.float32)
        colors = None if colors is None or surface.colors is None else np.vstack([colors, surface.colors])
    return points, colors


def bounds(points: Tensor, strays: float) -> Tensor:
    """(2, 3) corners of the box round (n, 3) points, less this share of them at each side."""
    sample = points[:: len(points) // 100_000 + 1]
    return sample.quantile(sample.new_tensor([strays, 1 - strays]), dim=0)


def _choose_unit(points: Tensor) -> float:
    """A power of ten, so that like scenes agree: 1 for rooms, 10 for a wide and sparse survey tile."""
    extent, unit = _extent(points), 1.0
    if extent > _ROOM_WIDTH:
        thinned = group_mean(points, voxelize(points, VOXEL))
        spacing = float(knn(thinned, thinned[:: len(thinned) // 2000 + 1], 5)[0][:, 4].median())
        while extent / unit > _ROOM_WIDTH and spacing / unit > _SPARSE_SPACING:
            unit *= 10
    while 0 < extent / unit < 0.5:
        unit /= 10
    return unit


def _extent(points: Tensor) -> float:
    return float(bounds(points, 0.01).diff(dim=0).max())


def _floor_height(heights: Tensor) -> Tensor:
    """The middle of the lowest well-filled layer, which reflections below the floor do not move."""
    lowest = heights.kthvalue(len(heights) // 100 + 1).values
    return heights[(heights - lowest).abs() <= 0.1].median()
