"""The `views` encoder: photograph the cloud, run an image model, and lift its features to the points."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from coseg.devices import in_batches
from coseg.encoders import Progress
from coseg.encoders.cloud import Cloud
from coseg.encoders.encoded import Superpoints
from coseg.encoders.geometry import describe, leading_components
from coseg.encoders.superpoints import oversegment
from coseg.encoders.views.cameras import choose_cameras
from coseg.encoders.views.image_model import ImageModel
from coseg.encoders.views.lift import Sightings
from coseg.encoders.views.pictures import finish, surface_colors
from coseg.encoders.views.render import Discs, render
from coseg.encoders.views.tiles import Tile, make_tiles
from coseg.pointops import to_tensor, unit_rows

VERSION = 2  # of what an encoding means; raising it retires cached ones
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

    def __call__(self, features: Tensor) -> Tensor:
        """One scene's (n, D) features as (n, d) unit vectors."""
        own, width = features.mean(dim=0), features.shape[1]
        if width == len(self.mean):
            centre, matrix = to_tensor(self.mean, own.device).lerp(own, _OWN_MEAN), self.matrix
        else:  # not the image model that this was fitted to; a random projection keeps angles too
            centre = 0.8 * own
            matrix = np.random.default_rng(0).standard_normal((width, self.matrix.shape[1]), np.float32)
        return unit_rows((features - centre) @ to_tensor(matrix, own.device))


@dataclass(frozen=True, eq=False)
class Lifted:
    """A cloud's (n,) superpoint indices, their (2, e) edges, and their (S, D) raw image features."""

    cloud: Cloud
    superpoint: Tensor
    edges: Tensor
    features: Tensor

    @property
    def superpoint_of_row(self) -> np.ndarray:
        voxel = self.cloud.voxel_of_row
        return self.superpoint.int()[voxel].masked_fill_(voxel < 0, -1).cpu().numpy()

    def superpoints(self, projection: Projection) -> Superpoints:
        return describe(self.cloud, self.superpoint, self.edges, projection(self.features))


class Viewing:
    """All of an encoding that does not depend on trained weights. It runs on the cloud's device."""

    def __init__(self, cloud: Cloud, image_model: ImageModel, quality: Quality) -> None:
        self._cloud, self._image_model, self._pixels = cloud, image_model, quality.pixels
        radii = (0.8 * cloud.spacing).clamp(max=0.15)
        self._discs = Discs(cloud.points, cloud.normals, radii, surface_colors(cloud))
        self._tiles = make_tiles(cloud, quality.views)
        self._poses: dict[Tile, Tensor] = {}
        self._features: list[Tensor] = []
        self._sightings: list[Sightings] = []

    def look(self, start: float, stop: float, progress: Progress) -> None:
        """Take each tile's views from one fraction of them to another. The first ones see the most."""
        total = sum(tile.views for tile in self._tiles)
        for tile in self._tiles:
            if tile not in self._poses:
                self._poses[tile] = choose_cameras(self._cloud, tile)
            poses = self._poses[tile][math.ceil(start * tile.views) : math.ceil(stop * tile.views)]
            take = partial(self._take, self._discs.take(tile.rows), tile.rows)
            for features, sightings in in_batches(poses, take, self._image_model.batch):
                self._features.append(features)
                self._sightings.append(sightings)
                progress(0.05 + 0.85 * self._taken / total, f"Looked at {self._taken} of {total} views")

    def lifted(self) -> Lifted:
        """From the views taken so far."""
        cloud, features = self._cloud, torch.cat(self._features).flatten(0, 2).float()
        sightings = Sightings.joined(self._sightings, cloud.points)
        appearance = leading_components(features, 16)
        appearance /= appearance.square().sum(dim=1).mean().sqrt() + 1e-9
        each = torch.arange(len(cloud.points), device=features.device)
        superpoint, edges = oversegment(cloud, sightings.on_groups(appearance, each))
        return Lifted(cloud, superpoint, edges, sightings.on_groups(features, superpoint))

    @property
    def _taken(self) -> int:
        return sum(map(len, self._features))

    def _take(self, discs: Discs, rows: Tensor, poses: Tensor) -> tuple[Tensor, Sightings]:
        images, depths, seen = render(discs, poses, self._pixels, slack=0.06)
        features = self._image_model(finish(images, depths)).to(poses.device)
        return features, Sightings.of(seen, rows, depths, features.shape[1], self._taken)
