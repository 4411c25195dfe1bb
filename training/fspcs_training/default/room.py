"""A labelled scene as training holds it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coseg.encoders import EncodedScene, Superpoints

ROWS = 25_000  # labelled points kept of a room, enough to paint and score on


@dataclass(frozen=True, eq=False)
class Room:
    """An encoded scene, in working units, with a (N,) `kind`, `instance` and `part` for each row.

    Attributes:
        unit: Metres per working unit.
        readings: The superpoints as the context network may read them; episodes draw from these.
    """

    encoded: EncodedScene
    kind: np.ndarray
    instance: np.ndarray
    part: np.ndarray
    unit: float
    readings: Sequence[Superpoints] = ()

    def seen_as(self, superpoints: Superpoints) -> "Room":
        return replace(self, encoded=replace(self.encoded, superpoints=superpoints))
