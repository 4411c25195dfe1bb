"""An object as labelled meshes, with the objects that stand on or around it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .kinds import PARTS
from .materials import Material
from .shapes import Mesh, rotation


class Pose(NamedTuple):
    """A position in metres and a turn about z in radians."""

    x: float = 0
    y: float = 0
    z: float = 0
    yaw: float = 0

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Carry points (N, 3) from the posed frame to its parent's."""
        return points @ rotation(2, self.yaw).T + self[:3]

    def compose(self, inner: Pose) -> Pose:
        x, y, z = self.apply(np.array(inner[:3]))
        return Pose(x, y, z, self.yaw + inner.yaw)

    def enclose(self, bounds: np.ndarray) -> np.ndarray:
        """The axis-aligned bounds (2, 3), in the parent frame, of bounds (2, 3) in the posed frame."""
        half = np.abs(rotation(2, self.yaw)) @ (bounds[1] - bounds[0]) / 2
        return self.apply((bounds[0] + bounds[1]) / 2) + np.array([-half, half])


class Piece(NamedTuple):
    mesh: Mesh
    material: Material
    part: int


class Ledge(NamedTuple):
    """A level rectangle on which things may be put, in its model's frame."""

    width: float
    depth: float
    z: float
    y: float = 0
    headroom: float = 0.7


@dataclass
class Model:
    """One object. It stands on z = 0 around the origin, with its width along x and its front facing +y."""

    kind: str
    pieces: list[Piece] = field(default_factory=list)
    ledges: list[Ledge] = field(default_factory=list)
    children: list[tuple[Model, Pose]] = field(default_factory=list)
    _bounds: np.ndarray | None = None

    def add(self, part: str, material: Material, *meshes: Mesh) -> Model:
        self.pieces += [Piece(mesh, material, PARTS[self.kind].index(part)) for mesh in meshes]
        self._bounds = None
        return self

    def join(self, addition: Model, at: Pose) -> None:
        """Make the pieces of a model with the same parts its own, where `attach` would keep two objects."""
        for piece in addition.pieces:
            self.pieces.append(piece._replace(mesh=Mesh(at.apply(piece.mesh.vertices), piece.mesh.faces)))
        self._bounds = None

    def attach(self, child: Model, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> Model:
        self.children.append((child, Pose(x, y, z, yaw)))
        return self

    @property
    def bounds(self) -> np.ndarray:
        """Lowest and highest corner (2, 3), without the children."""
        if self._bounds is None:
            vertices = np.concatenate([piece.mesh.vertices for piece in self.pieces])
            self._bounds = np.stack([vertices.min(axis=0), vertices.max(axis=0)])
        return self._bounds

    @property
    def size(self) -> np.ndarray:
        """Width, depth and height (3,)."""
        return self.bounds[1] - self.bounds[0]

    def walk(self, pose: Pose) -> Iterator[tuple[Model, Pose]]:
        """This model and all its descendants, each with its pose once this one is put at `pose`."""
        yield self, pose
        for child, inner in self.children:
            yield from child.walk(pose.compose(inner))

    def group_bounds(self) -> np.ndarray:
        """Lowest and highest corner (2, 3), with the children."""
        corners = np.concatenate([pose.enclose(model.bounds) for model, pose in self.walk(Pose())])
        return np.stack([corners.min(axis=0), corners.max(axis=0)])


def overlaps(bounds: np.ndarray, others: np.ndarray) -> bool:
    """Whether bounds (2, 3) cut more than a centimetre into any of the others (M, 2, 3)."""
    return bool(((bounds[0] < others[:, 1] - 0.01) & (bounds[1] > others[:, 0] + 0.01)).all(axis=1).any())
