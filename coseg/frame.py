"""A file's units and up axis, which turn its coordinates into metres with z up."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from coseg.errors import CosegError

Basis = Literal["given", "file", "geometry", "default"]

# Metres per unit. "deg" is longitude and latitude in x and y, with heights in metres.
UNITS = {
    "m": 1.0,
    "cm": 0.01,
    "mm": 0.001,
    "ft": 0.3048,
    "us-ft": 1200 / 3937,
    "in": 0.0254,
    "deg": 111_320.0,
}

# For the working x, y and z: the file's axis and its sign. Each is a rotation, never a mirror image.
UP_AXES = {
    "z": ((0, 1), (1, 1), (2, 1)),
    "y": ((0, 1), (2, -1), (1, 1)),
    "x": ((2, -1), (1, 1), (0, 1)),
    "-z": ((0, 1), (1, -1), (2, -1)),
    "-y": ((0, 1), (2, 1), (1, -1)),
    "-x": ((2, 1), (1, 1), (0, -1)),
}

_BASES = {
    "given": "as given",
    "file": "stated in the file",
    "geometry": "guessed from the geometry",
    "default": "assumed",
}


@dataclass(frozen=True)
class Frame:
    """What a file's coordinates mean.

    Attributes:
        units: A key of `UNITS`.
        up: A key of `UP_AXES`.
        units_from, up_from: How each is known.
        height_units: The units of z where they differ from `units`, as in some surveys.
    """

    units: str = "m"
    up: str = "z"
    units_from: Basis = "default"
    up_from: Basis = "default"
    height_units: str | None = None

    def __post_init__(self) -> None:
        for units in (self.units, self.height_units or "m"):
            if units not in UNITS:
                raise CosegError(f"The units {units!r} are not known. Use one of {', '.join(UNITS)}.")
        if self.up not in UP_AXES:
            raise CosegError(f"The up axis {self.up!r} is not known. Use one of {', '.join(UP_AXES)}.")

    def __str__(self) -> str:
        units = f"{self.units}, heights in {self.height_units}" if self.height_units else self.units
        return f"{units} ({_BASES[self.units_from]}), {self.up} up ({_BASES[self.up_from]})"

    def updated(
        self, basis: Basis, units: str | None = None, up: str | None = None, height_units: str | None = None
    ) -> "Frame":
        """This frame with the units, the up axis or both replaced. None leaves one as it is."""
        frame = replace(self, up=up, up_from=basis) if up else self
        if units:
            heights = height_units if height_units != units else None
            frame = replace(frame, units=units, units_from=basis, height_units=heights)
        return frame

    @property
    def key(self) -> str:
        """Equal for frames that give the same working copy."""
        return f"{self.units} {self.height_units} {self.up}"

    def scales(self, origin: np.ndarray) -> np.ndarray:
        """(3,) metres per unit along the file's x, y and z, near (3,) file coordinates."""
        scale = UNITS[self.units]
        if self.units == "deg":
            return np.array([scale * np.cos(np.radians(origin[1])), scale, UNITS[self.height_units or "m"]])
        return np.array([scale, scale, UNITS[self.height_units or self.units]])
