"""The model's proposal for one scene."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from coseg.encoders import EncodedScene
from coseg.support import Example


@dataclass(frozen=True, eq=False)
class Prediction:
    """Per-row results. Painted rows keep their paint, and a rejected row never gets that class.

    Attributes:
        classes: The class ids, ascending.
        superpoint_scores: (S, 1 + classes) float32 probabilities, background first.
        thresholds: By class id, the probability that the class needs against background alone.
            The default, 0.5, picks the most probable label.
        example: This scene's own paint, if the support has any.
    """

    encoded: EncodedScene = field(repr=False)
    classes: tuple[int, ...]
    superpoint_scores: np.ndarray = field(repr=False)
    thresholds: Mapping[int, float]
    example: Example | None = field(repr=False)

    def with_thresholds(self, thresholds: Mapping[int, float]) -> "Prediction":
        return replace(self, thresholds=dict(thresholds))

    @property
    def labels(self) -> np.ndarray:
        """(N,) int32: 0 or a class id; -1 on rows without finite coordinates."""
        return self._decision[0]

    @property
    def confidence(self) -> np.ndarray:
        """(N,) float32 probability of each row's label: 1 where painted, 0 on invalid rows."""
        return self._decision[1]

    def score(self, class_id: int) -> np.ndarray:
        """(N,) float32 probability of one class, or of background for 0."""
        score = self._on_rows(self.superpoint_scores[:, (0, *self.classes).index(class_id)], 0)
        rows, scores = self._rejected_rows
        score[rows] = scores[:, (0, *self.classes).index(class_id)]
        if self.example:
            painted = self.example.labels >= 0
            score[painted] = self.example.labels[painted] == class_id
        return score

    @cached_property
    def uncertainty(self) -> np.ndarray:
        """(N,) float32: 0 where one label is certain, 1 where the best two tie."""
        uncertainty = self._on_rows(_doubt(self.superpoint_scores), 0)
        rows, scores = self._rejected_rows
        uncertainty[rows] = _doubt(scores)
        if self.example:
            uncertainty[self.example.labels >= 0] = 0
        return uncertainty

    def most_uncertain_row(self) -> int | None:
        """An unpainted row amid the widest stretch of doubt; None if there is no doubt left."""
        encoded, neighbours = self.encoded, self.encoded.superpoints.neighbours
        total = np.bincount(encoded.superpoint_of_row + 1, self.uncertainty, len(neighbours) + 1)[1:]
        around = total / encoded.row_counts.clip(1) * encoded.superpoints.areas
        for _ in range(4):
            around = (around + around[neighbours].sum(axis=1)) / (1 + neighbours.shape[1])
        worth = self._on_rows(around, 0) * self.uncertainty
        return int(worth.argmax()) if worth.any() else None

    def _on_rows(self, values: np.ndarray, invalid: float) -> np.ndarray:
        return np.append(values, values.dtype.type(invalid))[self.encoded.superpoint_of_row]

    @cached_property
    def _rejected_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """(m,) rows with a rejection, and their (m, 1 + classes) probabilities without those classes."""
        rejected = (
            {k: rows for k, rows in self.example.rejected.items() if k in self.classes}
            if self.example
            else {}
        )
        rows = np.flatnonzero(np.any(list(rejected.values()), axis=0))
        scores = self.superpoint_scores[self.encoded.superpoint_of_row[rows]] + np.float32(1e-12)
        for key, mask in rejected.items():
            scores[mask[rows], 1 + self.classes.index(key)] = 0
        return rows, scores / scores.sum(axis=1, keepdims=True)

    @cached_property
    def _decision(self) -> tuple[np.ndarray, np.ndarray]:
        labels, confidence = self._choose(self.superpoint_scores)
        labels, confidence = self._on_rows(labels, -1), self._on_rows(confidence, 0)
        rows, scores = self._rejected_rows
        labels[rows], confidence[rows] = self._choose(scores)
        if self.example:
            painted = self.example.labels >= 0
            labels[painted], confidence[painted] = self.example.labels[painted], 1
        return labels, confidence

    def _choose(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Among the classes that pass their threshold, the most probable; else background."""
        needed = np.array([self.thresholds.get(key, 0.5) for key in self.classes], np.float32)
        passing = scores[:, 1:] * (1 - needed) > scores[:, :1] * needed
        slot = np.where(passing.any(axis=1), 1 + (scores[:, 1:] * passing).argmax(axis=1), 0)
        return np.array([0, *self.classes], np.int32)[slot], scores[np.arange(len(slot)), slot]


def _doubt(scores: np.ndarray) -> np.ndarray:
    second, first = np.sort(scores, axis=1)[:, -2:].T
    return 1 - (first - second)
