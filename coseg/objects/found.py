"""The objects of one scene, whichever model or person found them."""

from dataclasses import dataclass, field

import numpy as np

from coseg.objects.boxes import box_contains, fit_box
from coseg.scene import Scene

THINNEST_BOX = 0.001  # metres; other programs divide by a box's sides


@dataclass(frozen=True, eq=False)
class Objects:
    """n objects, where n may be 0.

    Attributes:
        ids: (n,) instance ids, from 1 and ascending.
        classes: (n,) class ids, from 1.
        boxes: (n, 7) float64 in the frame of `Scene.points`, as `coseg.objects.boxes` lays them out.
        scores: (n,) in 0..1. They rank the objects of a class, also across scenes.
        instances: (N,) int32 instance id of each row of the scene; 0 where it is in no object.
    """

    ids: np.ndarray
    classes: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    instances: np.ndarray = field(repr=False)

    @classmethod
    def fit(cls, scene: Scene, labels: np.ndarray, instances: np.ndarray) -> "Objects":
        """Boxes, with a score of 1, for (N,) instance ids. Each has the commonest of its (N,) labels."""
        instances = np.where((labels > 0) & (instances > 0) & scene.valid, instances, 0).astype(np.int32)
        rows = np.flatnonzero(instances)
        rows = rows[np.argsort(instances[rows], kind="stable")]
        ids, starts = np.unique(instances[rows], return_index=True)
        members = np.split(rows, starts)[1:]
        boxes = np.array([fit_box(scene.points[own]) for own in members]).reshape(-1, 7)
        boxes[:, 3:6] = boxes[:, 3:6].clip(THINNEST_BOX)
        classes = np.array([_commonest(labels[own]) for own in members], np.int32)
        return cls(ids, classes, boxes, np.ones(len(ids)), instances)

    @classmethod
    def in_boxes(cls, scene: Scene, classes: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> "Objects":
        """A detector's (n,) objects, each with the rows in its box that no earlier one holds."""
        ids, instances = np.arange(1, len(boxes) + 1, dtype=np.int32), np.zeros(len(scene), np.int32)
        for key, box in zip(ids[::-1], boxes[::-1], strict=True):
            near = np.flatnonzero(np.abs(scene.points[:, 0] - box[0]) <= box[3] + box[4])
            instances[near[box_contains(box, scene.points[near])]] = key
        return cls(ids, classes, boxes, scores, instances)

    def __len__(self) -> int:
        return len(self.ids)

    def places(self) -> np.ndarray:
        """(N,) index of each row's object; -1 where it is in none."""
        return np.searchsorted(self.ids, self.instances, "right") - 1

    def row_counts(self) -> np.ndarray:
        """(n,) rows in each object."""
        return np.bincount(self.places() + 1, minlength=len(self) + 1)[1:]

    def where(self, keep: np.ndarray) -> "Objects":
        """Those in an (n,) bool mask, under the same ids."""
        instances = self.instances * np.append(keep, False)[self.places()]
        return Objects(self.ids[keep], self.classes[keep], self.boxes[keep], self.scores[keep], instances)

    def followed_by(self, others: "Objects", first_id: int) -> "Objects":
        """These, then the others numbered from `first_id` on. A row that both claim stays with these."""
        places = others.places()
        return Objects(
            np.append(self.ids, first_id + np.arange(len(others), dtype=np.int32)),
            np.append(self.classes, others.classes),
            np.vstack([self.boxes, others.boxes]),
            np.append(self.scores, others.scores),
            np.where((self.instances > 0) | (places < 0), self.instances, first_id + places).astype(np.int32),
        )


def _commonest(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])
