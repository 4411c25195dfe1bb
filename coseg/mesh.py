"""Triangles over a scene's rows, and points on them for a model that vertices alone would starve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_SPACING = 0.015
_MOST_SAMPLES = 1_000_000


class Samples(NamedTuple):
    """(M, 3) float32 points in the frame of `Scene.points`; (M, 3) uint8 colours if the scene has any."""

    points: np.ndarray
    colors: np.ndarray | None


class Texture(NamedTuple):
    """An (H, W, 3) uint8 image on (t,) triangles by index, with (t, 3, 2) uv at their corners, v upwards."""

    image: np.ndarray
    triangles: np.ndarray
    uv: np.ndarray

    def at(self, uv: np.ndarray) -> np.ndarray:
        """(..., 3) uint8 colours at (..., 2) uv. The image repeats outside 0..1."""
        uv = np.nan_to_num(uv, posinf=0, neginf=0)
        u, v = np.moveaxis(np.where((uv < 0) | (uv > 1), uv % 1, uv), -1, 0)
        height, width = self.image.shape[:2]
        return self.image[np.rint((1 - v) * (height - 1)).astype(int), np.rint(u * (width - 1)).astype(int)]


@dataclass(frozen=True, eq=False)
class Mesh:
    """`triangles` is (T, 3) row indices."""

    triangles: np.ndarray
    textures: Sequence[Texture] = ()

    @property
    def has_images(self) -> bool:
        """Whether any texture is more than a material's plain colour."""
        return any(texture.image.size > 3 for texture in self.textures)

    def painted(self, colors: np.ndarray) -> np.ndarray:
        """(N, 3) uint8 vertex colours, with the textures' in place of these where there are any."""
        colors = colors.copy()
        for texture in self.textures:
            colors[self.triangles[texture.triangles]] = texture.at(texture.uv)
        return colors

    def sample(self, points: np.ndarray, colors: np.ndarray | None) -> Samples | None:
        """Points spread over the triangles that are wide, or None if those are little of the surface."""
        areas = self._areas(points)
        total = areas.sum()
        # Closer on a small object, which the model enlarges, and wider on a site.
        spacing = max(min(_SPACING, np.sqrt(total / 50_000)), np.sqrt(total / _MOST_SAMPLES))
        areas[areas < 12 * spacing**2] = 0
        if areas.sum() <= 0.2 * total:
            return None
        spread, chosen, weights = self._spread(points, areas / spacing**2)
        if colors is None:
            return Samples(spread, None)
        blended = np.rint((weights * colors[self.triangles[chosen]]).sum(axis=1)).astype(np.uint8)
        for texture in self.textures:
            own = np.isin(chosen, texture.triangles)
            corners = texture.uv[np.searchsorted(texture.triangles, chosen[own])]
            blended[own] = texture.at((weights[own] * corners).sum(axis=1))
        return Samples(spread, blended)

    def scatter(self, points: np.ndarray, count: int) -> np.ndarray:
        """About (count, 3) points, evenly over the surface that has these (N, 3) vertices."""
        areas = self._areas(points)
        return self._spread(points, count * areas / (areas.sum() or 1))[0]

    def _areas(self, points: np.ndarray) -> np.ndarray:
        a, b, c = self.triangles.T
        with np.errstate(all="ignore"):
            doubled = np.linalg.norm(np.cross(points[b] - points[a], points[c] - points[a]), axis=1)
        return np.nan_to_num(doubled.astype(float) / 2, posinf=0)

    def _spread(self, points: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For (T,) expected counts: (M, 3) points, their (M,) triangles and (M, 3, 1) corner weights."""
        rng = np.random.default_rng(0)
        chosen = np.repeat(np.arange(len(counts)), (counts + rng.random(len(counts))).astype(int))
        weights = rng.dirichlet(np.ones(3), len(chosen))[:, :, None]
        return (weights * points[self.triangles[chosen]]).sum(axis=1).astype(points.dtype), chosen, weights


def triangulate(polygons: Sequence[Sequence[int]] | np.ndarray) -> np.ndarray:
    """(T, 3) fans over polygons, given as lists of indices or as one (F, corners) array."""
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        fan = np.array([(0, i, i + 1) for i in range(1, polygons.shape[1] - 1)], int)
        return polygons[:, fan].reshape(-1, 3)
    fans = [(face[0], face[i], face[i + 1]) for face in polygons for i in range(1, len(face) - 1)]
    return np.array(fans, np.int64).reshape(-1, 3)
