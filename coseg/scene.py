"""A point cloud as its file has it, plus the working copy that the model and the viewer use."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

_COLOR_FIELDS = [
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
]


@dataclass(frozen=True, eq=False)
class Scene:
    """Row i of every array is row i of the file.

    Attributes:
        path: Where the scene came from.
        fields: (N,) structured array of the file's values, untouched. It has x, y and z.
        extras: The rest of the file (faces, comments), which only its format's writer reads.
    """

    path: Path
    fields: np.ndarray = field(repr=False)
    extras: Any = field(default=None, repr=False)

    @classmethod
    def from_arrays(cls, points: np.ndarray, colors: np.ndarray | None = None) -> "Scene":
        """A scene from (N, 3) coordinates in metres, z up, and optional (N, 3) uint8 colours."""
        columns = [*points.T] if colors is None else [*points.T, *colors.T]
        names = ["x", "y", "z", *_COLOR_FIELDS[0]][: len(columns)]
        return cls(Path("<arrays>"), np.asarray(np.rec.fromarrays(columns, names=names)))

    def __len__(self) -> int:
        return len(self.fields)

    def column(self, *names: str) -> np.ndarray | None:
        """(N,) values of the first of these fields that the scene has, in any letter case."""
        spelling = {name.lower(): name for name in self.fields.dtype.names or ()}
        return next((self.fields[spelling[name]] for name in names if name in spelling), None)

    def take(self, rows: np.ndarray) -> "Scene":
        """A scene of these rows alone. Faces do not carry over."""
        return replace(self, fields=self.fields[rows], extras=None)

    @cached_property
    def valid(self) -> np.ndarray:
        """(N,) bool: rows whose coordinates are finite. The others are never drawn or labelled."""
        return np.isfinite(self._coordinates()).all(axis=1)

    @cached_property
    def origin(self) -> np.ndarray:
        """(3,) float64: the file coordinates of the working copy's zero."""
        # A median, so that stray far points cannot drag the rest away from float32's fine steps.
        return np.median(self._coordinates()[self.valid], axis=0) if self.valid.any() else np.zeros(3)

    @cached_property
    def points(self) -> np.ndarray:
        """(N, 3) float32, metres, z up, near the origin; NaN on invalid rows."""
        return np.where(self.valid[:, None], self._coordinates() - self.origin, np.nan).astype(np.float32)

    @cached_property
    def colors(self) -> np.ndarray | None:
        """(N, 3) uint8, or None where the file has no colour or one colour throughout."""
        for names in _COLOR_FIELDS:
            channels = [values for name in names if (values := self.column(name)) is not None]
            if len(channels) == 3:
                colors = _to_bytes(np.column_stack(channels))
                return colors if (colors != colors[0]).any() else None
        return None

    @cached_property
    def intensity(self) -> np.ndarray | None:
        """(N,) float32 in 0..1 between the 1st and 99th percentile, or None."""
        values = self.column("intensity", "scalar_intensity")
        if values is None:
            return None
        values = np.nan_to_num(values.astype(np.float32))
        low, high = np.percentile(values, [1, 99])
        return ((values - low) / (high - low)).clip(0, 1).astype(np.float32) if high > low else None

    @cached_property
    def content_hash(self) -> str:
        """Hex digest of coordinates and colours, so a copy with labels added is the same scene."""
        digest = hashlib.sha256(self._coordinates())
        if self.colors is not None:
            digest.update(self.colors)
        return digest.hexdigest()[:32]

    def _coordinates(self) -> np.ndarray:
        return np.stack([np.asarray(self.column(axis), np.float64) for axis in "xyz"], axis=1)


def _to_bytes(colors: np.ndarray) -> np.ndarray:
    """Colours of any depth as uint8. The depth is judged once, from the brightest value."""
    colors = np.nan_to_num(colors)
    brightest = colors.max()
    if colors.dtype.kind == "f" and brightest < 2:
        colors = np.round(colors * 255)
    elif brightest > 255:
        colors = colors // 256
    return colors.clip(0, 255).astype(np.uint8)
