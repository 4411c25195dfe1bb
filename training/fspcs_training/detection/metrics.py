"""Average precision of detected objects, be they boxes or masks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Comparison:
    """One scene's d detections beside its t true objects."""

    classes: np.ndarray  # (d,) int
    scores: np.ndarray  # (d,) the higher, the surer
    true_classes: np.ndarray  # (t,) int
    iou: np.ndarray  # (d, t)

    def hits(self, threshold: float) -> np.ndarray:
        """(d,) bool: the detections that find an object.

        Each is judged against the object of its class that it overlaps most. It fails if the IoU
        does not exceed the threshold, or if a surer detection has taken that object.
        """
        hits = np.zeros(len(self.classes), bool)
        if self.iou.size:
            iou = np.where(self.classes[:, None] == self.true_classes, self.iou, 0)
            order = np.argsort(-self.scores, kind="stable")
            close = order[iou.max(axis=1)[order] > threshold]
            hits[close[np.unique(iou.argmax(axis=1)[close], return_index=True)[1]]] = True
        return hits


def average_precision(scenes: Sequence[Comparison], threshold: float) -> dict[int, float]:
    """AP in 0..1 of each class that has a true object: the area under its precision envelope.

    Detections are ranked over all scenes together. AP25 and AP50 have thresholds of 0.25 and 0.5.
    """
    if not scenes:
        return {}
    order = np.argsort(-np.concatenate([scene.scores for scene in scenes]), kind="stable")
    classes = np.concatenate([scene.classes for scene in scenes])[order]
    hits = np.concatenate([scene.hits(threshold) for scene in scenes])[order]
    present, counts = np.unique(np.concatenate([scene.true_classes for scene in scenes]), return_counts=True)
    return {
        int(key): _area(hits[classes == key], int(count)) for key, count in zip(present, counts, strict=True)
    }


def mask_iou(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(d, t) IoU between objects given as (N,) ids per point: 0..d-1 and 0..t-1, and -1 for none."""
    table = np.zeros((found.max(initial=-1) + 2, truth.max(initial=-1) + 2))
    np.add.at(table, (found + 1, truth + 1), 1)
    union = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return (table / np.maximum(union, 1))[1:, 1:]


def _area(ranked_hits: np.ndarray, objects: int) -> float:
    precision = np.cumsum(ranked_hits) / np.arange(1, len(ranked_hits) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[ranked_hits].sum() / objects)
