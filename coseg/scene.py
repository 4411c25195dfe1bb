"""A point cloud as its file has it, plus the working copy that the model and the viewer use."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from coseg.frame import UP_AXES, Frame
from coseg.frame_guess import SAMPLE, complete_frame
from coseg.mesh import Mesh, Samples
from coseg.notes import Notes

RGB = ("red", "green", "blue")
_COLOR_FIELDS = [
    RGB,
    ("r", "g", "b"),
    *(tuple(f"{kind}_{name}" for name in RGB) for kind in ("diffuse", "scalar")),
]
_SPLAT_FIELDS = ("f_dc_0", "f_dc_1", "f_dc_2")
_SPHERICAL_HARMONIC_0 = 0.28209479177387814
_FARTHEST = 1e9  # metres; squared distances stay within float32
_CHUNK = 2**14


@dataclass(frozen=True, eq=False)
class Scene:
    """Row i of every array is row i of the file.

    Attributes:
        path: Where the scene came from.
        fields: (N,) structured array of the file's values, untouched. It has x, y and z.
        extras: The rest of the file (faces, comments), which only its format's writer reads.
        known_frame: The units and up axis as far as they are stated or given. `frame` has the rest.
        mesh: The faces, if the file has any.
        notes: What fspcs recorded when it wrote the file, or the class names that the format defines.
        format: The module of `coseg.io` that read it; empty if these are not all the rows of a file.
        attachments: Other files that were read for it, such as textures, or those in a scene's folder.
        remarks: What a user should know of how it was read, such as guessed columns.
        guess_frame: Whether what is not known of the frame is guessed, rather than assumed.
    """

    path: Path
    fields: np.ndarray = field(repr=False)
    extras: Any = field(default=None, repr=False)
    known_frame: Frame = field(default_factory=Frame)
    mesh: Mesh | None = field(default=None, repr=False)
    notes: Notes = field(default_factory=Notes, repr=False)
    format: str = ""
    attachments: tuple[Path, ...] = ()
    remarks: tuple[str, ...] = ()
    guess_frame: bool = False

    @classmethod
    def from_arrays(
        cls, points: np.ndarray, colors: np.ndarray | None = None, intensity: np.ndarray | None = None
    ) -> "Scene":
        """From (N, 3) coordinates in metres, z up, and optional (N, 3) uint8 colours and (N,) intensity."""
        columns = dict(zip("xyz", points.T, strict=True))
        if colors is not None:
            columns |= dict(zip(RGB, colors.T, strict=True))
        if intensity is not None:
            columns["intensity"] = intensity
        kinds = [(name, values.dtype) for name, values in columns.items()]
        return cls(Path("<arrays>"), np.asarray(np.rec.fromarrays(list(columns.values()), kinds)))

    def __len__(self) -> int:
        return len(self.fields)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """(N,) views of the fields, by name."""
        return {name: self.fields[name] for name in self.fields.dtype.names or ()}

    def column(self, *names: str) -> np.ndarray | None:
        """(N,) values of the first of these fields that the scene has, in any letter case."""
        spelled = {name.lower(): name for name in self.fields.dtype.names or ()}
        return next((self.fields[spelled[name.lower()]] for name in names if name.lower() in spelled), None)

    def vectors(self, *names: str, rows: np.ndarray | slice = slice(None)) -> np.ndarray | None:
        """(n, len(names)) values of these fields side by side; None unless the scene has them all."""
        found = [values[rows] for name in names if (values := self.column(name)) is not None]
        return np.stack(found, axis=1) if len(found) == len(names) else None

    def coordinates(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(n, 3) float64 as the file has them."""
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return np.stack([values[rows] for values in self._axes], axis=1, dtype=np.float64)

    def take(self, rows: np.ndarray) -> "Scene":
        """A scene of these rows alone, in the same frame. Faces do not carry over."""
        return replace(self.with_frame(), fields=self.fields[rows], extras=None, mesh=None, format="")

    def with_frame(self, *, units: str | None = None, up: str | None = None) -> "Scene":
        """The same rows with the units or the up axis overridden."""
        return replace(self, known_frame=self.frame.updated("given", units, up), guess_frame=False)

    @cached_property
    def frame(self) -> Frame:
        """The units and up axis of x, y and z. Guessed only when asked for: that is slower than reading."""
        known = self.known_frame
        is_open = self.guess_frame and "default" in (known.units_from, known.up_from)
        return complete_frame(known, self._sample()) if is_open else known

    @cached_property
    def valid(self) -> np.ndarray:
        """(N,) bool: rows whose coordinates are finite. The others are never drawn or labelled."""
        valid, axes = np.ones(len(self), bool), self._axes
        for rows in chunks(len(self)):
            for values in axes:
                valid[rows] &= np.isfinite(values[rows].copy())  # adjacent values are tested many at once
        return valid

    @cached_property
    def origin(self) -> np.ndarray:
        """(3,) float64: the file coordinates of the working copy's zero."""
        if not self.valid.any():
            return np.zeros(3)
        # A median, so that stray far points cannot drag the rest away from float32's fine steps.
        return np.array([_median(values[self.valid]) for values in self._axes])

    @cached_property
    def points(self) -> np.ndarray:
        """(N, 3) float32, metres, z up, near the origin; NaN on invalid rows."""
        columns, scales = self._axes, self.frame.scales(self.origin)
        points = np.empty((len(self), 3), np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for rows in chunks(len(self)):
                for working, (axis, sign) in enumerate(UP_AXES[self.frame.up]):
                    metres = (columns[axis][rows].astype(np.float64) - self.origin[axis]) * (
                        sign * scales[axis]
                    )
                    # Whole micrometres, so that a change of units or offset leaves no rounding error
                    # to tip a point over a voxel's border. Adding zero makes -0.0 the same as 0.0.
                    points[rows, working] = metres.clip(-_FARTHEST, _FARTHEST).round(6) + 0.0
        points[~self.valid] = np.nan
        return points

    @cached_property
    def colors(self) -> np.ndarray | None:
        """(N, 3) uint8, or None where the file has no colour or one colour throughout."""
        colors = self._stored_colors()
        # The vertices of a textured mesh may all fall on one colour of a colourful image.
        return colors if _varies(colors) or (self.mesh and self.mesh.has_images) else None

    @cached_property
    def intensity(self) -> np.ndarray | None:
        """(N,) float32 in 0..1 between the 1st and 99th percentile, or None."""
        values = self.column("intensity", "scalar_intensity", "remission", "reflectance", "strength")
        if values is None or values.dtype.kind not in "iuf":
            return None
        values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
        low, high = np.percentile(values, [1, 99])
        return ((values - low) / (high - low)).clip(0, 1).astype(np.float32) if high > low else None

    @cached_property
    def surface(self) -> Samples | None:
        """Working points on a coarse mesh's faces, which are no rows; None for a cloud or a fine mesh."""
        return self.mesh.sample(self.points, self.colors) if self.mesh else None

    @cached_property
    def content_hash(self) -> str:
        """Hex digest of the file's coordinates and colours: the same with labels added, and in any frame."""
        digest = hashlib.sha256()
        for rows in chunks(len(self)):
            coordinates = self.coordinates(rows)
            if not self.valid[rows].all():
                coordinates[np.isnan(coordinates)] = np.nan  # text does not keep a NaN's bits
            digest.update(coordinates.data)
        if _varies(self.colors):
            digest.update(np.asarray(self.colors).data)
        return digest.hexdigest()[:32]

    @cached_property
    def working_hash(self) -> str:
        """Hex digest of the rows, the frame and the faces: the key for whatever is derived from `points`."""
        digest = hashlib.sha256(f"{self.content_hash} {self.frame.key}".encode())
        if self.mesh:
            digest.update(np.ascontiguousarray(self.mesh.triangles, np.int32).data)
            for texture in self.mesh.textures:
                digest.update(texture.image.tobytes())
        return digest.hexdigest()[:32]

    @property
    def _axes(self) -> list[np.ndarray]:
        return [np.asarray(self.column(axis)) for axis in "xyz"]

    def _sample(self) -> np.ndarray:
        """(n, 3) finite file coordinates for the guess, from the faces too where vertices are few."""
        rows = np.flatnonzero(self.valid)
        if self.mesh and len(self) < SAMPLE:
            return np.vstack([self.coordinates(rows), self.mesh.scatter(self.coordinates(), SAMPLE)])
        if len(rows) > SAMPLE:  # not every k-th, which in an image of points would be a few columns
            rows = np.sort(np.random.default_rng(0).choice(rows, SAMPLE, replace=False))
        return self.coordinates(rows)

    def _stored_colors(self) -> np.ndarray | None:
        for names in _COLOR_FIELDS:
            if (colors := self.vectors(*names)) is not None and colors.dtype.kind in "iuf":
                return to_bytes(colors)
        if (packed := self.column("rgb", "rgba")) is not None and packed.dtype.kind in "iuf":
            with np.errstate(invalid="ignore"):
                bits = packed.astype("f4").view("u4") if packed.dtype.str[1:] == "f4" else packed.astype("u4")
            return np.stack([(bits >> shift).astype(np.uint8) for shift in (16, 8, 0)], axis=1)
        if (harmonics := self.vectors(*_SPLAT_FIELDS)) is not None:
            return to_bytes((0.5 + _SPHERICAL_HARMONIC_0 * harmonics).clip(0, 1))
        return None


def _varies(colors: np.ndarray | None) -> bool:
    return colors is not None and any((colors[rows] != colors[0]).any() for rows in chunks(len(colors)))


def _median(values: np.ndarray) -> float:
    """As `np.median` of these (n,) values as float64, but several times faster. Reorders them."""
    half = len(values) // 2
    values.partition(half)
    return float(values[half]) if len(values) % 2 else (float(values[:half].max()) + float(values[half])) / 2


def chunks(count: int) -> list[slice]:
    """Rows a few at a time: they stay in the processor's cache, and no large scene is copied whole."""
    return [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]


def to_bytes(colors: np.ndarray) -> np.ndarray:
    """Colours of any depth as uint8. The depth is judged once, from the brightest value."""
    if colors.dtype == np.uint8:
        return colors
    colors = np.nan_to_num(colors, posinf=0, neginf=0)
    brightest = colors.max()
    if colors.dtype.kind == "f" and brightest < 2:
        colors = np.round(colors.clip(0) * 255)
    elif brightest > 255:
        colors = colors // 256
    return colors.clip(0, 255).astype(np.uint8)
