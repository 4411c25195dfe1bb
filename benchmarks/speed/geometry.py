"""Reading and our geometric primitives, each beside Open3D's fastest call for the same work.

Open3D's legacy API is its faster one for both kinds of sampling, and its tensor API for neighbours. Its
points are converted before the clock starts; both sides build their search tree on the clock.
"""

from collections.abc import Callable, Iterator

import numpy as np
import open3d
from inputs import BUILDINGS, ROOMS
from measuring import measure, report

import coseg
from coseg import pointops

VOXEL, SAMPLES, NEIGHBOURS = 0.05, 512, 12  # metres, points, points


def rows(folder):
    for title, name in [*ROOMS.items(), *BUILDINGS.items()][:3]:
        path = folder / f"{name}.ply"
        for what, ours, theirs in [reading(path), *cases(coseg.read_scene(path).points)]:
            report(what, title, measure(ours), "Open3D", measure(theirs))


def reading(path):
    """To arrays of positions and colours. Open3D's tensor API is its faster one here."""

    def ours():
        scene = coseg.read_scene(path)
        return scene.vectors(*"xyz"), scene.colors

    return "Read a binary PLY", ours, lambda: open3d.t.io.read_point_cloud(str(path))


def cases(points: np.ndarray) -> Iterator[tuple[str, Callable[[], object], Callable[[], object]]]:
    """A name, our call and Open3D's, for (n, 3) float32 points in metres."""
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(np.float64)))
    tensor = open3d.core.Tensor(points)

    def their_neighbours() -> object:
        search = open3d.core.nns.NearestNeighborSearch(tensor)
        search.knn_index()
        return search.knn_search(tensor, NEIGHBOURS)

    yield (
        "Voxel sampling",
        lambda: pointops.group_mean(points, pointops.voxelize(points, VOXEL)),
        lambda: cloud.voxel_down_sample(VOXEL),
    )
    yield (
        "Farthest point sampling",
        lambda: points[pointops.farthest_points(points, SAMPLES)],
        lambda: cloud.farthest_point_down_sample(SAMPLES),
    )
    yield "Neighbours", lambda: pointops.knn(points, points, NEIGHBOURS), their_neighbours
