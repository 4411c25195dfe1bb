"""What people have said about each row of a scene, and reversible changes to it."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fspcs_app.project.database import from_blob, to_blob

LABEL = "label"
SOURCE = "source"
OBJECT = "object"
_NOT = "not "


def rejection(class_id: int) -> str:
    """The layer that says "not this class"."""
    return f"{_NOT}{class_id}"


@dataclass(frozen=True)
class Marks:
    """Named layers of one value per row, zero where nothing was said. Never changed in place.

    `label` is a class id, `source` a `coseg.Source`, `object` the id of a settled object, and
    each class has a layer of rejections. There is no background label: background is a rejection
    of every class that existed at the time, so it says nothing about a class added later.
    """

    count: int
    layers: Mapping[str, np.ndarray] = field(default_factory=dict)
    last_object: int = 0
    """The highest object id that the scene has ever had."""

    def __getitem__(self, layer: str) -> np.ndarray:
        """(N,) uint16 for labels, sources and objects, bool for rejections."""
        if layer in self.layers:
            return self.layers[layer]
        return np.zeros(self.count, bool if layer.startswith(_NOT) else np.uint16)

    @property
    def rejections(self) -> dict[int, np.ndarray]:
        """For each class with a layer of rejections, that layer: (N,) bool."""
        return {
            int(name.removeprefix(_NOT)): layer
            for name, layer in self.layers.items()
            if name.startswith(_NOT)
        }

    def background(self, classes: Collection[int]) -> np.ndarray:
        """(N,) bool: unlabelled rows that are known to be none of `classes`."""
        mask = (self[LABEL] == 0) & bool(classes)
        for class_id in classes:
            mask &= self[rejection(class_id)]
        return mask

    def take(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """A copy of every layer at `rows`, for an edit to work on."""
        return {name: self[name][rows] for name in {LABEL, SOURCE, OBJECT, *self.layers}}

    def after(self, changes: Iterable[RowChange]) -> Marks:
        copies: dict[str, np.ndarray] = {}
        last_object = self.last_object
        for change in changes:
            for name, values in zip(change.layers, change.after, strict=True):
                if name not in copies:
                    copies[name] = self[name].copy()
                copies[name][change.rows] = values
                if name == OBJECT:
                    last_object = int(values.max(initial=last_object))
        return Marks(self.count, {**self.layers, **copies}, last_object)

    def change_to(self, scene: int, rows: np.ndarray, new: Mapping[str, np.ndarray]) -> RowChange:
        """The change that gives `rows` (n,) the values `new`, less the rows that have them."""
        old = self.take(rows)
        blank = np.zeros(len(rows), np.uint16)
        used = {name for side in (old, new) for name, values in side.items() if values.any()}
        layers = (LABEL, SOURCE, *sorted(used - {LABEL, SOURCE}))
        before = np.array([old.get(name, blank) for name in layers], np.uint16)
        after = np.array([new.get(name, blank) for name in layers], np.uint16)
        return RowChange(scene, rows, layers, before, after).only((before != after).any(axis=0))


@dataclass(frozen=True)
class RowChange:
    """Whole rows before and after an edit. A layer that is not listed is zero on both sides.

    `rows` is (n,) and sorted; `before` and `after` are (layers, n) uint16, label and source first.
    """

    scene: int
    rows: np.ndarray
    layers: tuple[str, ...]
    before: np.ndarray
    after: np.ndarray

    def only(self, keep: np.ndarray) -> RowChange:
        return RowChange(self.scene, self.rows[keep], self.layers, self.before[:, keep], self.after[:, keep])

    def alters(self, class_id: int) -> bool:
        """Whether a row joins or leaves the class, or changes its source within it."""
        involved = (self.before[0] == class_id) | (self.after[0] == class_id)
        return bool((self.before[:2] != self.after[:2])[:, involved].any())

    def reversed(self, marks: Marks) -> RowChange:
        """The way back, for the rows that nobody has changed since."""
        since = marks.change_to(self.scene, self.rows, dict(zip(self.layers, self.after, strict=True)))
        back = RowChange(self.scene, self.rows, self.layers, self.after, self.before)
        return back.only(~np.isin(self.rows, since.rows))

    def to_columns(self) -> tuple[int, str, bytes, bytes, bytes]:
        # Gaps between sorted rows compress far better than the rows.
        gaps = to_blob(np.diff(self.rows, prepend=0), "<u4")
        before, after = to_blob(self.before, "<u2"), to_blob(self.after, "<u2")
        return self.scene, json.dumps(self.layers), gaps, before, after

    @classmethod
    def from_columns(cls, scene: int, layers: str, gaps: bytes, *sides: bytes) -> RowChange:
        names = tuple(json.loads(layers))
        before, after = (from_blob(side, "<u2").reshape(len(names), -1) for side in sides)
        return cls(scene, from_blob(gaps, "<u4").cumsum(dtype=np.int64), names, before, after)


def count_labels(labels: np.ndarray) -> dict[int, int]:
    """Rows per class in (N,) labels, where 0 is no class."""
    counts = np.bincount(labels[labels > 0])
    return {int(class_id): int(counts[class_id]) for class_id in np.flatnonzero(counts)}
