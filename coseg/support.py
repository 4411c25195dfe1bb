"""What goes into learning, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from coseg.encoders import EncodedScene
from coseg.errors import LabelError


class Example(NamedTuple):
    """A painted scene.

    Attributes:
        labels: (N,) whole numbers: -1 not painted, 0 none of the classes, 1.. a class.
        rejected: By class id, (N,) bool rows that are not that class. They say nothing of other classes.
    """

    encoded: EncodedScene
    labels: np.ndarray
    rejected: Mapping[int, np.ndarray] = MappingProxyType({})

    def checked(self) -> "Example":
        """A copy that later edits of the arrays do not reach, with invalid rows unpainted."""
        name, valid = self.encoded.scene.path, self.encoded.superpoint_of_row >= 0
        labels = np.asarray(self.labels)
        rejected = {int(key): np.asarray(rows, bool) for key, rows in (self.rejected or {}).items()}
        for values in (labels, *rejected.values()):
            if values.shape != valid.shape:
                raise LabelError(
                    f"{name}: has {len(valid):,} rows, but labels of shape {values.shape}. Give one per row."
                )
        with np.errstate(invalid="ignore"):
            whole = labels.astype(np.int32)
        if (whole != labels).any():
            raise LabelError(
                f"{name}: some labels are not whole numbers below 2**31. Use -1, 0 and class ids."
            )
        whole[~valid | (whole < 0)] = -1
        return Example(self.encoded, whole, {key: rows & valid for key, rows in rejected.items()})

    def same_paint(self, other: "Example") -> bool:
        return (
            self.encoded is other.encoded
            and np.array_equal(self.labels, other.labels)
            and self.rejected.keys() == other.rejected.keys()
            and all(np.array_equal(rows, other.rejected[key]) for key, rows in self.rejected.items())
        )

    def merged(self, other: "Example") -> "Example":
        """This paint together with more on the same scene. A class wins over background."""
        clashes = (self.labels > 0) & (other.labels > 0) & (self.labels != other.labels)
        if clashes.any():
            raise LabelError(
                f"{other.encoded.scene.path}: {clashes.sum():,} rows have another class in "
                f"{self.encoded.scene.path}, which is the same scene. Give only one of the two."
            )
        rejected = {**self.rejected, **other.rejected}
        rejected |= {key: rows | rejected[key] for key, rows in self.rejected.items()}
        return Example(self.encoded, np.maximum(self.labels, other.labels), rejected)


@dataclass(frozen=True, eq=False)
class Shot:
    """One example, made ready for the given classes. Each model adds what it needs."""

    example: Example
    classes: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Support:
    """Classes that a `Segmenter` can find in any scene.

    Attributes:
        classes: Their ids, ascending.
        shots: The painted scenes by content hash, so that segmenting one respects its paint.
        encoder: The encoder of those scenes.
        lesson: What the model makes of all shots together.
    """

    classes: tuple[int, ...]
    shots: Mapping[str, Shot] = field(repr=False)
    encoder: str
    lesson: Any = field(repr=False)

    @property
    def is_draft(self) -> bool:
        """Whether it was learned from a rough encoding."""
        return any(shot.example.encoded.is_draft for shot in self.shots.values())
