"""What an encoder makes of a scene: a graph of superpoints with features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from coseg.pointops import to_tensor
from coseg.scene import Scene


@dataclass(frozen=True, eq=False)
class Superpoints:
    """S patches of surface. Lengths are in working units: metres, in a room.

    Attributes:
        positions: (S, 3) float32 centres, with the floor at z = 0.
        normals: (S, 3) float32, of arbitrary sign.
        areas: (S,) float32.
        features: (S, D) float32 of unit length.
        shapes: (S, G) float32 height and shape of the surroundings, scaled for Euclidean distance.
        colors: (S, 3) float32 lightness and two opponent axes; zero only without colour.
        neighbours: (S, K) int32 touching superpoints, padded with the superpoint itself.
        seams: (S, K, E) float32 measures of the break towards each neighbour.
        regions: (R, S) int32: R coarser partitions, as a group index per superpoint.
        kinds: (S, B) float32 of unit length: square roots of the chances of the kinds seen in training.
        object_features: (S, D) float32 of unit length: `features` averaged over each object.
        centres: (S, 3) float32: where each superpoint takes its object's centre to be.
        bonds: (S, K) float32 chance that a neighbour is of the same object; 0 for padding.
    """

    positions: np.ndarray
    normals: np.ndarray
    areas: np.ndarray
    features: np.ndarray
    shapes: np.ndarray
    colors: np.ndarray
    neighbours: np.ndarray
    seams: np.ndarray
    regions: np.ndarray
    kinds: np.ndarray
    object_features: np.ndarray
    centres: np.ndarray
    bonds: np.ndarray

    def __len__(self) -> int:
        return len(self.positions)

    def on(self, device: torch.device) -> "Tensors":
        """The same arrays on a device. Those of the last few scenes stay there for the next stroke."""
        return _resident(self, device)

    def graph(self, lengths: np.ndarray) -> csr_array:
        """The symmetric (S, S) graph with these (S, K) positive edge lengths."""
        count, degree = self.neighbours.shape
        starts = np.arange(0, count * degree + 1, degree, dtype=np.int32)
        directed = csr_array((lengths.ravel().astype(float), self.neighbours.ravel().copy(), starts))
        directed.resize(count, count)
        return directed.maximum(directed.T)

    @cached_property
    def paths(self) -> csr_array:
        """The graph in which a step is long if it crosses a crease or a change of look."""
        distance, look, color, crease = np.moveaxis(self.seams[..., :4], -1, 0)
        return self.graph(1e-3 + 0.15 * distance + 2 * look**2 + 2 * color**2 + 0.3 * crease**2)

    @cached_property
    def object_paths(self) -> csr_array:
        """The graph in which a step is long if it may leave an object."""
        return self.graph(1e-3 + 0.05 * self.seams[..., 0] + (1 - self.bonds) ** 2)

    def pieces(self, inside: np.ndarray) -> np.ndarray:
        """(S,) index of each superpoint's connected piece of an (S,) bool mask; -1 outside it."""
        piece = np.full(len(self), -1)
        if inside.any():
            piece[inside] = connected_components(self.paths[inside][:, inside], directed=False)[1]
        return piece


class Tensors:
    """Arrays as attributes, each copied to the device when it is first asked for. Indices become int64."""

    def __init__(self, arrays: Mapping[str, np.ndarray], device: torch.device) -> None:
        self._arrays, self._device = arrays, device

    @torch.inference_mode(False)  # so that training can use them too
    def __getattr__(self, name: str) -> torch.Tensor:
        if name not in self._arrays:
            raise AttributeError(name)
        values = to_tensor(self._arrays[name], self._device)
        return vars(self).setdefault(name, values if values.is_floating_point() else values.long())


@lru_cache(maxsize=4)
def _resident(scene: Superpoints, device: torch.device) -> Tensors:
    return Tensors(vars(scene), device)


@dataclass(frozen=True, eq=False)
class EncodedScene:
    """A scene, ready to be learned from or segmented.

    Attributes:
        superpoint_of_row: (N,) int32; -1 on invalid rows.
        encoder: Names the encoder and its settings. Only like encodings can be compared.
        is_draft: Whether it is a rough one, made on the way to the full encoding.
    """

    scene: Scene
    superpoints: Superpoints = field(repr=False)
    superpoint_of_row: np.ndarray = field(repr=False)
    encoder: str
    is_draft: bool = False

    def __len__(self) -> int:
        return len(self.superpoint_of_row)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """All but the scene, by name, for storing."""
        arrays = {f.name: getattr(self.superpoints, f.name) for f in fields(Superpoints)}
        arrays["superpoint_of_row"] = self.superpoint_of_row
        return {name: np.ascontiguousarray(values) for name, values in arrays.items()}

    @classmethod
    def from_arrays(cls, scene: Scene, arrays: Mapping[str, np.ndarray], encoder: str) -> "EncodedScene":
        superpoints = Superpoints(*(arrays[f.name] for f in fields(Superpoints)))
        return cls(scene, superpoints, arrays["superpoint_of_row"], encoder)

    @cached_property
    def row_counts(self) -> np.ndarray:
        """(S,) rows in each superpoint."""
        return self.count(slice(None))

    def count(self, rows: np.ndarray | slice) -> np.ndarray:
        """(S,) how many of these rows (a mask or indices) lie in each superpoint."""
        return np.bincount(self.superpoint_of_row[rows] + 1, minlength=len(self.superpoints) + 1)[1:]

    def connected(self, mask: np.ndarray, row: int) -> np.ndarray:
        """(N,) bool: the part of an (N,) bool mask that hangs together with one of its rows."""
        own = self.superpoint_of_row[row]
        if own < 0 or not mask[row]:
            return np.zeros(len(self), bool)
        piece = self.superpoints.pieces(self.count(mask) > 0)
        return mask & np.append(piece == piece[own], False)[self.superpoint_of_row]
