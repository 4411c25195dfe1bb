"""Which of the proposed boxes count as detections."""

from dataclasses import dataclass

import numpy as np

from coseg.objects import box_contains, box_corners

_FEWEST_POINTS = 6
_LEAST_OBJECTNESS = 0.05
_SAME_CLASS_IOU = 0.25


@dataclass(frozen=True, eq=False)
class Candidates:
    boxes: np.ndarray  # (n, 7) as in `coseg.objects`
    objectness: np.ndarray  # (n,)
    probabilities: np.ndarray  # (n, C)

    @property
    def scores(self) -> np.ndarray:
        """(n, C): every box is a detection of every class."""
        return self.objectness[:, None] * self.probabilities

    def take(self, rows: np.ndarray) -> "Candidates":
        return Candidates(self.boxes[rows], self.objectness[rows], self.probabilities[rows])


def select(found: Candidates, points: np.ndarray) -> Candidates:
    """Without the unlikely boxes, those that hold hardly any of (N, 3) points, and duplicates."""
    found = found.take(found.objectness > _LEAST_OBJECTNESS)
    held = np.array([box_contains(box, points).sum() for box in found.boxes])
    found = found.take(held >= _FEWEST_POINTS)
    return found.take(suppress(found.boxes, found.objectness, found.probabilities.argmax(axis=1)))


def suppress(boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, *, across: float = 1) -> np.ndarray:
    """Rows, best first, of the (n, 7) boxes whose axis-aligned hull no better survivor's overlaps.

    The limit is an IoU of 0.25 within a class, and of `across` between classes.
    """
    corners = box_corners(boxes)
    low, high = corners.min(axis=1), corners.max(axis=1)
    volume = (high - low).prod(axis=1)
    kept, left = [], np.argsort(-scores, kind="stable")
    while len(left):
        best, left = left[0], left[1:]
        kept.append(best)
        shared = (np.minimum(high[left], high[best]) - np.maximum(low[left], low[best])).clip(0).prod(axis=1)
        limit = np.where(classes[left] == classes[best], _SAME_CLASS_IOU, across)
        left = left[shared <= limit * (volume[left] + volume[best] - shared)]
    return np.array(kept, int)
