"""The evenly thinned, room-scaled cloud that an encoder works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coseg.encoders.ground import height_above_ground
from coseg.pointops import group_mean, knn, voxelize
from coseg.scene import Scene

VOXEL = 0.025
MAX_VOXELS = 1_000_000
_COARSEST_VOXEL = 0.15
_NEIGHBOURS = 12
_ROOM_WIDTH = 20.0
_SPARSE_SPACING = 0.1


@dataclass(frozen=True, eq=False)
class Cloud:
    """One point per occupied voxel. Lengths are in working units: metres, in a room.

    Attributes:
        unit: Metres per working unit.
        voxel_of_row: (N,) index of each scene row's point; -1 on invalid rows.
        points: (n, 3) float32, with the floor at z = 0.
        colors: (n, 3) float32 in 0..1, or None.
        intensity: (n,) float32 in 0..1 where there is no colour, or None.
        normals: (n, 3) float32, of arbitrary sign.
        spacing: (n,) float32 distance to the fourth neighbour.
        neighbours: (n, 12) indices, nearest first, the point itself included.
    """

    unit: float
    voxel_of_row: np.ndarray
    points: np.ndarray
    colors: np.ndarray | None
    intensity: np.ndarray | None
    normals: np.ndarray
    spacing: np.ndarray
    neighbours: np.ndarray

    @property
    def is_survey(self) -> bool:
        """Whether this is a wide, sparse scene that was shrunk, such as airborne lidar gives."""
        return self.unit > 1

    @cached_property
    def heights(self) -> np.ndarray:
        """(n,) above the floor; outside a room, above the ground nearby, which may slope."""
        if _extent(self.points) <= _ROOM_WIDTH and not self.is_survey:
            return self.points[:, 2]
        return height_above_ground(self.points, 0.6 if self.is_survey else 1.0)


def surface_area(points: np.ndarray) -> float:
    """In square working units; about the same however densely the (n, 3) points were scanned."""
    return float(voxelize(points, 0.1).max() + 1) / 100


def make_cloud(scene: Scene, unit: float | None = None) -> Cloud:
    """Thin a scene. `unit`, in metres, is by default chosen from the scene's size and spacing."""
    rows, colors = samples(scene)
    fixed, unit = unit is not None, unit or _choose_unit(rows)
    size = VOXEL * unit
    voxel = voxelize(rows, size)
    # A large scene gets coarser voxels but keeps its scale, so that it still compares with small ones.
    while (count := voxel.max() + 1) > MAX_VOXELS:
        size *= max(1.1, (count / MAX_VOXELS) ** 0.5)
        voxel = voxelize(rows, size)
    while size / unit > _COARSEST_VOXEL and not fixed:
        unit *= 10
    points = (group_mean(rows, voxel) / unit).clip(-1e5, 1e5).astype(np.float32)
    points[:, 2] -= _floor_height(points[:, 2])

    voxel_of_row = np.full(len(scene), -1, np.int32)
    voxel_of_row[scene.valid] = voxel[: np.count_nonzero(scene.valid)]
    intensity = None
    if colors is not None:
        colors = group_mean(colors.astype(np.float32), voxel) / 255
    elif scene.intensity is not None and not scene.surface:
        intensity = group_mean(scene.intensity[scene.valid], voxel)
    distances, neighbours = knn(points, points, _NEIGHBOURS)
    neighbours = neighbours.astype(np.int32)
    normals = principal_axes(points[neighbours])[1][:, :, 0]
    spacing = np.maximum(distances[:, 4], VOXEL).astype(np.float32)
    normals = np.ascontiguousarray(normals)
    return Cloud(unit, voxel_of_row, points, colors, intensity, normals, spacing, neighbours)


def principal_axes(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (n, k, 3) patches: (n, 3) standard deviations, ascending, and (n, 3, 3) axes as columns."""
    centred = patches - patches.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / patches.shape[1])
    return np.sqrt(variances.clip(1e-10)), axes


def samples(scene: Scene) -> tuple[np.ndarray, np.ndarray | None]:
    """(m, 3) points and uint8 colours: the valid rows, then any points on a coarse mesh's faces."""
    points, colors = scene.points[scene.valid], None if scene.colors is None else scene.colors[scene.valid]
    if surface := scene.surface:
        points = np.vstack([points, surface.points])
        colors = None if colors is None or surface.colors is None else np.vstack([colors, surface.colors])
    return points, colors


def _choose_unit(points: np.ndarray) -> float:
    """A power of ten, so that like scenes agree: 1 for rooms, 10 for a wide and sparse survey tile."""
    extent, unit = _extent(points), 1.0
    if extent > _ROOM_WIDTH:
        thinned = group_mean(points, voxelize(points, VOXEL))
        spacing = np.median(knn(thinned, thinned[:: len(thinned) // 2000 + 1], 5)[0][:, 4])
        while extent / unit > _ROOM_WIDTH and spacing / unit > _SPARSE_SPACING:
            unit *= 10
    while 0 < extent / unit < 0.5:
        unit /= 10
    return unit


def _extent(points: np.ndarray) -> float:
    """The longest side of the bounding box, stray points aside."""
    low, high = np.percentile(points[:: len(points) // 100_000 + 1], [1, 99], axis=0)
    return float((high - low).max())


def _floor_height(heights: np.ndarray) -> float:
    """The middle of the lowest well-filled layer, which reflections below the floor do not move."""
    lowest = np.percentile(heights, 1)
    return float(np.median(heights[np.abs(heights - lowest) <= 0.1 + np.abs(heights - lowest).min()]))
