"""The paper's mIoU: points are summed over all episodes first, and the background does not count."""

from collections.abc import Sequence

import numpy as np


class Overlaps:
    """By class id, the true positives, false positives and false negatives so far."""

    def __init__(self) -> None:
        self.counts: dict[int, np.ndarray] = {}

    def add(self, classes: Sequence[int], truth: np.ndarray, found: np.ndarray) -> None:
        """(n,) places among `classes`, from 1, with 0 for background. Negative truth is not scored."""
        for place, key in enumerate(classes, 1):
            wanted, got = truth == place, (found == place) & (truth >= 0)
            counts = np.count_nonzero([wanted & got, ~wanted & got, wanted & ~got], axis=1)
            self.counts[key] = self.counts.get(key, 0) + counts

    def iou(self, key: int) -> float:
        """In percent."""
        return float(100 * self.counts[key][0] / (self.counts[key].sum() + 1e-10))

    def mean(self, classes: Sequence[int]) -> float:
        return float(np.mean([self.iou(key) for key in classes]))
