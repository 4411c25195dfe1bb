"""One scene's paint on its superpoints: where it is, and what follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from coseg.encoders import EncodedScene, Superpoints
from coseg.head.prototypes import Prototypes, dot_products
from coseg.pointops import geodesic_distance, knn

_SIDE_CUES = 16
STROKE_CUES = 2 * _SIDE_CUES + 1


@dataclass(frozen=True, eq=False)
class Paint:
    """The share of each superpoint's rows that is known to be, or not to be, each of C classes.

    Attributes:
        positive: (S, C) float32.
        negative: (S, C) float32: painted as something else, or rejected for this class.
    """

    scene: Superpoints
    positive: np.ndarray
    negative: np.ndarray

    @classmethod
    def from_rows(
        cls,
        encoded: EncodedScene,
        labels: np.ndarray,
        rejected: Mapping[int, np.ndarray],
        classes: Sequence[int],
    ) -> "Paint":
        """From (N,) labels and, by class id, (N,) bool rejections."""
        rows = np.flatnonzero(labels >= 0)
        positive = np.column_stack([encoded.count(rows[labels[rows] == key]) for key in classes])
        negative = encoded.count(rows)[:, None] - positive
        for column, key in enumerate(classes):
            if key in rejected:
                negative[:, column] += encoded.count(rejected[key] & (labels < 0))
        total = encoded.row_counts[:, None].clip(1)
        return cls(encoded.superpoints, (positive / total).astype("f4"), (negative / total).astype("f4"))

    @cached_property
    def present(self) -> np.ndarray:
        """(C,) bool: the classes painted in this scene."""
        return self.positive.max(axis=0) > 0

    @cached_property
    def touched(self) -> np.ndarray:
        """(S,) bool: the superpoints of which anything is known."""
        return (self.positive + self.negative).any(axis=1)

    @cached_property
    def slots(self) -> np.ndarray:
        """(S,) the class, 1..C, that most of a superpoint's paint has; else 0."""
        slots = np.where((self.positive > self.negative).any(axis=1), self.positive.argmax(axis=1) + 1, 0)
        for column in np.flatnonzero(self.present):
            if not (slots == column + 1).any():  # a speck of paint, outvoted everywhere, still counts
                sole = (np.bincount(slots) == 1)[slots] & (slots > 0)
                slots[np.argmax(self.positive[:, column] - 2 * sole)] = column + 1
        return slots

    @property
    def incomplete(self) -> bool:
        """Whether there is a class to spread, and room to spread it."""
        return bool(self.present.any() and not self.touched.all())

    def only_present(self) -> "Paint":
        """The same paint without the classes that are not painted here."""
        if self.present.all():
            return self
        return Paint(self.scene, self.positive[:, self.present], self.negative[:, self.present])

    def prototypes(self, completion: np.ndarray | None = None) -> Prototypes:
        """Prototypes of the paint, and with less weight of the rest of the scene.

        The rest is labelled by `completion`, (S, 1 + present classes) probabilities; without one, it
        is weak background wherever it does not resemble a class. It never counts against a class
        that was not painted here, of which the scene may be full.
        """
        slots, guess = self.slots, np.zeros(len(self.scene), np.float32)
        if completion is not None:
            guess = (completion.max(axis=1) - 0.5).clip(0) ** 2 * 2.4
            slots = np.where(
                self.touched, slots, np.append(0, np.flatnonzero(self.present) + 1)[completion.argmax(1)]
            )
        elif self.present.any():
            examples = np.flatnonzero(slots > 0)
            look, kind = (
                _likeness(values, examples) for values in (self.scene.object_features, self.scene.kinds)
            )
            # Kinds count as far as they tell the scene's superpoints apart.
            guess = 0.5 * (1 - look).clip(0, 1) ** 2 * (1 - 0.9 * (kind - kind.min()))

        known = np.sqrt(self.positive + self.negative)
        weights = np.where(
            self.touched[:, None], np.where(known > 0, 0.2 + 0.8 * known, 0), guess[:, None] * self.present
        )
        return Prototypes.extract(self.scene, slots, weights, self.touched)

    @cached_property
    def cues(self) -> np.ndarray:
        """(S, 1 + C, STROKE_CUES) float32 nearness to the paint for and against each slot."""
        background = np.where(self.slots == 0, self.negative.min(axis=1), 0)
        shares_for = np.column_stack([background, self.positive])
        shares_against = np.column_stack([self.positive.sum(axis=1), self.negative])
        cues = np.ones((len(self.scene), shares_for.shape[1], STROKE_CUES), np.float32)
        for slot in range(shares_for.shape[1]):
            inside = self.slots == slot
            for side, (share, sources) in enumerate([(shares_for, inside), (shares_against, ~inside)]):
                sources = np.flatnonzero(sources & (share[:, slot] > 0))
                cues[:, slot, side * _SIDE_CUES] = 2 * np.sqrt(share[:, slot])
                cues[:, slot, side * _SIDE_CUES + 1 : (side + 1) * _SIDE_CUES] = _nearness(
                    self.scene, sources.tobytes()
                )
        return cues


@lru_cache(maxsize=16)  # most of the paint is as at the last stroke, or is what is against another slot
def _nearness(scene: Superpoints, painted: bytes) -> np.ndarray:
    """(S, 15) in 0..2: nearness to some superpoints by air, along surfaces and by object; likeness."""
    sources = np.frombuffer(painted, np.intp)
    if len(sources) == 0:
        return np.zeros((1, _SIDE_CUES - 1))
    gap, nearest = (values[:, 0] for values in knn(scene.positions[sources], scene.positions, 1))
    nearest = sources[nearest]
    offset, path = scene.positions - scene.positions[nearest], geodesic_distance(scene.paths, sources)
    off_plane = np.abs(np.einsum("ij,ij->i", offset, scene.normals[nearest]))
    distances = [
        gap / 0.25,
        gap / 1.2,
        path / 0.15,
        path / 0.6,
        path / 2.5,
        off_plane / 0.06,
        np.abs(offset[:, 2]) / 0.3,
    ]
    parallel = np.abs(np.einsum("ij,ij->i", scene.normals, scene.normals[nearest]))
    look, whole, kind = (
        np.einsum("ij,ij->i", values, values[nearest])
        for values in (scene.features, scene.object_features, scene.kinds)
    )
    across = geodesic_distance(scene.object_paths, sources)
    apart = np.linalg.norm(scene.centres - scene.centres[nearest], axis=1)
    closeness = np.exp(-np.minimum([*distances, across / 0.1, across / 0.5, apart / 0.15, apart / 0.6], 30))
    return 2 * np.vstack([closeness[:7], parallel, look, closeness[7:], whole, kind], dtype=np.float32).T


def _likeness(values: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """(S,) halfway from the mean to the best cosine: one stray dab must not make a whole floor alike."""
    cosines = dot_products(values[examples[:: len(examples) // 100 + 1]], values)
    return (cosines.mean(axis=0) + cosines.max(axis=0)) / 2
