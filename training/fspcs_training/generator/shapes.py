"""Triangle meshes from which objects are assembled. Lengths are in metres and angles in radians."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from .chance import noise

Point = tuple[float, float, float]


def rotation(axis: int, angle: float) -> np.ndarray:
    """The (3, 3) right-handed rotation about axis 0, 1 or 2."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[i, i] = matrix[j, j] = np.cos(angle)
    matrix[j, i] = np.sin(angle)
    matrix[i, j] = -matrix[j, i]
    return matrix


@dataclass(frozen=True)
class Mesh:
    """Vertices (V, 3) and faces (F, 3). Winding is free: the scanner turns normals towards itself."""

    vertices: np.ndarray
    faces: np.ndarray

    def moved(self, x: float = 0, y: float = 0, z: float = 0) -> Mesh:
        return Mesh(self.vertices + np.array([x, y, z]), self.faces)

    def scaled(self, x: float = 1, y: float = 1, z: float = 1) -> Mesh:
        return Mesh(self.vertices * (x, y, z), self.faces)

    def turned(self, angle: float) -> Mesh:
        return Mesh(self.vertices @ rotation(2, angle).T, self.faces)

    def leaned(self, angle: float) -> Mesh:
        """Tip the top backwards, towards -y."""
        return Mesh(self.vertices @ rotation(0, angle).T, self.faces)

    def crumpled(self, depth: float, wavelength: float, seed: int) -> Mesh:
        offsets = [noise(self.vertices / wavelength, seed + axis) for axis in range(3)]
        return Mesh(self.vertices + depth * np.stack(offsets, axis=1), self.faces)

    def pair(self) -> tuple[Mesh, Mesh]:
        """This mesh and its left-right mirror image."""
        return self, self.scaled(x=-1)

    def four(self) -> tuple[Mesh, ...]:
        """This mesh mirrored into all four corners."""
        return *self.pair(), *self.scaled(y=-1).pair()


def merged(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


@cache
def _grid_faces(rows: int, columns: int) -> np.ndarray:
    corner = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (corner + np.array([0, 1, columns, 1, columns + 1, columns])).reshape(-1, 3)


def sheet(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Mesh:
    """The surface through a grid of points, whose coordinates broadcast to (rows, columns)."""
    grid = np.stack(np.broadcast_arrays(x, y, z), axis=-1)
    return Mesh(grid.reshape(-1, 3), _grid_faces(*grid.shape[:2]))


_CUBE = Mesh(
    np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0, 1)]),
    np.array([(0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5)])[
        :, [0, 1, 2, 0, 2, 3]
    ].reshape(-1, 3),
)


def box(width: float, depth: float, height: float, x: float = 0, y: float = 0, z: float = 0) -> Mesh:
    """A box whose underside is centred on (x, y, z)."""
    return _CUBE.scaled(width, depth, height).moved(x, y, z)


def _signed_power(values: np.ndarray, exponent: float) -> np.ndarray:
    return np.sign(values) * np.abs(values) ** exponent


@cache
def _superellipsoid(outline: float, profile: float) -> Mesh:
    around, up = np.linspace(0, 2 * np.pi, 25), np.linspace(-np.pi / 2, np.pi / 2, 11)[:, None]
    radius = _signed_power(np.cos(up).round(9), profile) / 2
    return sheet(
        radius * _signed_power(np.cos(around).round(9), outline),
        radius * _signed_power(np.sin(around).round(9), outline),
        (1 + _signed_power(np.sin(up).round(9), profile)) / 2,
    )


def pad(
    width: float,
    depth: float,
    height: float,
    x: float = 0,
    y: float = 0,
    z: float = 0,
    *,
    outline: float = 0.25,
    profile: float = 0.35,
) -> Mesh:
    """A soft box, placed like `box`. `outline` (in plan) and `profile` go from 0, square, to 1, round."""
    return _superellipsoid(outline, profile).scaled(width, depth, height).moved(x, y, z)


def lathe(*profile: tuple[float, float], outline: float = 1) -> Mesh:
    """Revolve (radius, height) pairs about z. An `outline` below 1 squares the circle off."""
    radius, height = np.array(profile).T[:, :, None]
    around = np.linspace(0, 2 * np.pi, 17)
    x, y = (_signed_power(wave(around).round(9), outline) for wave in (np.cos, np.sin))
    return sheet(radius * x, radius * y, height)


def cylinder(radius: float, height: float, x: float = 0, y: float = 0, z: float = 0) -> Mesh:
    return lathe((0, 0), (radius, 0), (radius, height), (0, height)).moved(x, y, z)


def tube(radius: float, *path: Point) -> Mesh:
    """An open-ended pipe along a polyline."""
    centres = np.array(path, dtype=float)
    tangents = np.gradient(centres, axis=0)
    # Any reference direction will do, as long as no pipe runs along it.
    side = np.cross(tangents, (0.83, 0.47, 0.3))
    axes = np.stack([side, np.cross(tangents, side)])
    axes *= radius / np.linalg.norm(axes, axis=2, keepdims=True)
    around = np.linspace(0, 2 * np.pi, 7)[:, None, None]
    return sheet(*(centres + np.cos(around) * axes[0] + np.sin(around) * axes[1]).T)


def bowed(width: float, height: float, bow: float, thickness: float, taper: float) -> Mesh:
    """An upright slab with rounded corners, whose sides curve forward by `bow`, like a backrest."""
    x, z, y = pad(width, height, thickness, y=height / 2, outline=0.35, profile=0.6).vertices.T
    curved = [x * (1 - taper * z / height), y + bow * (2 * x / width) ** 2, z]
    return Mesh(np.stack(curved, axis=1), _superellipsoid(0.35, 0.6).faces)


def drape(width: float, height: float, folds: float, depth: float, seed: int) -> Mesh:
    """Cloth hanging in the x-z plane down to z = 0, with `folds` uneven folds per metre."""
    x = np.linspace(-width / 2, width / 2, int(width * folds * 6) + 4)
    z = np.linspace(0, height, 8)[:, None]
    phase = 2 * np.pi * folds * x + 1.5 * np.sin(5 * x + seed) + 0.6 * np.sin(2 * z + 9 * x)
    return sheet(x, depth * np.sin(phase) * (1 - 0.4 * z / height), z).crumpled(0.012, 0.2, seed)


def frame(width: float, height: float, bar: float, depth: float, y: float = 0) -> Sequence[Mesh]:
    """Four bars lining an upright rectangle that stands on z = 0."""
    rail = box(width, depth, bar, y=y)
    return rail, rail.moved(z=height - bar), *box(bar, depth, height, (width - bar) / 2, y).pair()


def centres(length: float, count: int) -> list[float]:
    """The middles of `count` equal divisions of a length centred on zero."""
    return [length * ((index + 0.5) / count - 0.5) for index in range(count)]
