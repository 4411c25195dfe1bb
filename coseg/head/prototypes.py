"""Multi-prototypes: a region summed up by the means of a few clusters."""

from dataclasses import dataclass, fields

import numpy as np

from coseg.encoders import Superpoints
from coseg.pointops import farthest_points, first_members, group_mean, to_tensor, unit_rows

MOST_OF_A_REGION = 128
_MOST = 1200  # pooled prototypes; beyond this, more scenes would only slow every stroke


def dot_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(n, m) for (n, D) and (m, D). By torch: NumPy's threads would spin on and halve the head's speed."""
    return (to_tensor(a) @ to_tensor(b).T).numpy()


def cluster(positions: np.ndarray, features: np.ndarray, count: int) -> np.ndarray:
    """(n,) cluster of each point: seeds spread out in space, and points join the nearest in features."""
    seeds = farthest_points(positions, count)
    centres = features[seeds]
    nearest = (dot_products(features, centres) - 0.5 * np.square(centres).sum(axis=1)).argmax(axis=1)
    nearest[seeds] = np.arange(len(seeds))  # no cluster is left empty
    return nearest


@dataclass(frozen=True, eq=False)
class Prototypes:
    """P prototypes, in no meaningful order, for C classes.

    Attributes:
        features: (P, D) of unit length.
        object_features: (P, D) of unit length.
        kinds: (P, B) of unit length.
        shapes: (P, G).
        colors: (P, 3).
        slots: (P,) 0 for background, or 1..C.
        weights: (P, C) how far each counts for its own class and against the others; 0 where unknown.
        painted: (P,) bool: from paint, and not from the model's own completion of it.
    """

    features: np.ndarray
    object_features: np.ndarray
    kinds: np.ndarray
    shapes: np.ndarray
    colors: np.ndarray
    slots: np.ndarray
    weights: np.ndarray
    painted: np.ndarray

    @classmethod
    def extract(
        cls, scene: Superpoints, slots: np.ndarray, weights: np.ndarray, painted: np.ndarray
    ) -> "Prototypes":
        """Cluster by (S,) slots and (S,) painted flags. Superpoints with no (S, C) weight drop out."""
        sorts = np.where(weights.any(axis=1), 2 * slots + painted, -1)
        group, total = np.full(len(scene), -1), 0
        for sort in np.unique(sorts[sorts >= 0]):
            members = np.flatnonzero(sorts == sort)
            count = min(len(members), int(2.5 * len(members) ** 0.5), MOST_OF_A_REGION)
            group[members] = total + cluster(scene.positions[members], scene.features[members], count)
            total += count
        used = np.flatnonzero(group >= 0)
        group, say = group[used], weights[used].max(axis=1)
        columns = (scene.features, scene.object_features, scene.kinds, scene.shapes, scene.colors, weights)
        *looks, shapes, colors, weights = (group_mean(values[used], group, say) for values in columns)
        features, objects, kinds = map(unit_rows, looks)
        first = used[first_members(group)]
        return cls(
            features, objects, kinds, shapes, colors, slots[first], weights.astype("f4"), painted[first]
        )

    @classmethod
    def pool(cls, shots: list["Prototypes"]) -> "Prototypes":
        """All shots together. Past a limit each slot is thinned evenly, the small ones least."""
        columns = {f.name: np.concatenate([getattr(shot, f.name) for shot in shots]) for f in fields(cls)}
        slots = columns["slots"]
        if len(slots) > _MOST:
            sizes = np.bincount(slots)
            quotas = np.minimum(sizes, np.ceil(_MOST * sizes**0.5 / (sizes**0.5).sum())).astype(int)
            rng = np.random.default_rng(0)
            kept = np.concatenate(
                [rng.permutation(np.flatnonzero(slots == s))[:q] for s, q in enumerate(quotas)]
            )
            columns = {name: values[kept] for name, values in columns.items()}
        return cls(**columns)
