"""The `views` encoder: photograph the cloud, run an image model, and lift its features to the points."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array

from coseg.encoders.cloud import Cloud, make_cloud
from coseg.encoders.encoded import Superpoints
from coseg.encoders.geometry import describe, leading_components
from coseg.encoders.superpoints import oversegment
from coseg.encoders.views.cameras import choose_cameras
from coseg.encoders.views.image_model import ImageModel
from coseg.encoders.views.lift import lifting_matrix, view_weights
from coseg.encoders.views.pictures import finish, surface_colors
from coseg.encoders.views.render import render
from coseg.encoders.views.tiles import make_tiles
from coseg.pointops import group_mean, unit_rows
from coseg.scene import Scene

Progress = Callable[[float, str], None]

VERSION = 2  # of everything that shapes an encoding; raising it retires cached ones
_OWN_MEAN = 0.4  # how much of a scene's mean feature is its lighting and style rather than its content


@dataclass(frozen=True)
class Quality:
    """The number of views of a room, and their width in pixels."""

    views: int
    pixels: int


QUALITIES = {"standard": Quality(24, 280), "high": Quality(64, 336)}


@dataclass(frozen=True, eq=False)
class Projection:
    """Centres image features, (D,) `mean`, and reduces them, (D, d) `matrix`."""

    mean: np.ndarray
    matrix: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """One scene's (n, D) features as (n, d) unit vectors."""
        own = features.mean(axis=0)
        if features.shape[1] == len(self.mean):
            reduced = (features - _OWN_MEAN * own - (1 - _OWN_MEAN) * self.mean) @ self.matrix
        else:  # not the image model that this was fitted to; a random projection keeps angles too
            shape = features.shape[1], self.matrix.shape[1]
            reduced = (features - 0.8 * own) @ np.random.default_rng(0).standard_normal(shape, np.float32)
        return unit_rows(reduced)


@dataclass(frozen=True, eq=False)
class Lifted:
    """A cloud's (n,) superpoint indices, their (2, e) edges, and their (S, D) raw image features."""

    cloud: Cloud
    superpoint: np.ndarray
    edges: np.ndarray
    features: np.ndarray

    @property
    def superpoint_of_row(self) -> np.ndarray:
        return np.append(self.superpoint, -1).astype(np.int32)[self.cloud.voxel_of_row]

    def superpoints(self, projection: Projection) -> Superpoints:
        return describe(self.cloud, self.superpoint, self.edges, projection(self.features))


def lift(scene: Scene, image_model: ImageModel, quality: Quality, progress: Progress) -> Lifted:
    """All of an encoding that does not depend on trained weights."""
    progress(0.0, "Loading the image model")
    image_model.load()
    progress(0.03, "Choosing views")
    cloud = make_cloud(scene)
    tokens, weights = _look(cloud, image_model, quality, progress)

    progress(0.92, "Finding superpoints")
    appearance = leading_components(tokens, 16)
    appearance /= np.sqrt((appearance**2).sum(axis=1).mean()) + 1e-9
    superpoint, edges = oversegment(cloud, weights @ appearance)
    return Lifted(cloud, superpoint, edges, group_mean(weights @ tokens, superpoint))


def _look(
    cloud: Cloud, image_model: ImageModel, quality: Quality, progress: Progress
) -> tuple[np.ndarray, csr_array]:
    """(t, D) patch features of all views, and the (n, t) weights that lift them to the points."""
    tiles, colors = make_tiles(cloud, quality.views), surface_colors(cloud)
    radii, total = (0.8 * cloud.spacing).clip(max=0.15), sum(tile.views for tile in tiles)
    batch = 24 if image_model.device.type == "cuda" else 4
    tokens = []
    views: list[tuple[np.ndarray, coo_array]] = []
    for tile in tiles:
        discs = [values[tile.rows] for values in (cloud.points, cloud.normals, radii, colors)]
        poses = choose_cameras(cloud, tile)
        for some in np.split(poses, range(batch, len(poses), batch)):
            progress(0.05 + 0.87 * len(views) / total, f"Looking at view {len(views) + 1} of {total}")
            images, depths = map(
                np.stack, zip(*(render(*discs, pose, quality.pixels) for pose in some), strict=True)
            )
            pictures = finish(*(torch.from_numpy(part).to(image_model.device) for part in (images, depths)))
            grids = image_model(pictures)
            tokens.append(grids.flatten(0, 2).half().cpu().numpy())
            for pose, depth in zip(some, depths, strict=True):
                views.append((tile.rows, view_weights(discs[0], pose, depth, grids.shape[1])))
    return np.concatenate(tokens, dtype=np.float32), lifting_matrix(cloud.points, views)
