"""A whole scene through a network that knows only blocks.

Every point that the network keeps, at 1/4 resolution, becomes a superpoint of the rows nearest to it.
Working units are block widths.
"""

from collections.abc import Callable

import numpy as np
import torch

from coseg.encoders.cloud import make_cloud, samples
from coseg.encoders.encoded import EncodedScene
from coseg.encoders.geometry import describe
from coseg.encoders.superpoints import neighbour_edges
from coseg.pointops import group_mean, knn, to_tensor, unit_rows
from coseg.scene import Scene

VERSION = 1  # of everything that shapes an encoding; raising it retires cached ones

# From (N, 3) points and colours: the (n,) rows that are kept, and their (n, D) features.
Embed = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def encode(scene: Scene, block: float, embed: Embed, encoder: str) -> EncodedScene:
    """`block` is a block's width in metres."""
    points, colors = samples(scene)
    points = (points / np.float32(block)).clip(-1e5, 1e5)  # stray points would overflow the grids
    rows, features = embed(points, np.zeros_like(points) if colors is None else colors)
    cloud = make_cloud(Scene.from_arrays(points[rows], None if colors is None else colors[rows]), unit=1.0)
    means = unit_rows(group_mean(to_tensor(features), cloud.voxel_of_row))
    superpoints = describe(cloud, torch.arange(len(means)), neighbour_edges(cloud, 6), means)

    of_row = np.full(len(scene), -1, np.int32)
    nearest = knn(points[rows], points[: np.count_nonzero(scene.valid)], 1)[1][:, 0]
    of_row[scene.valid] = cloud.voxel_of_row.numpy()[nearest]
    return EncodedScene(scene, superpoints, of_row, encoder)
