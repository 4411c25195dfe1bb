"""Splitting one class into its objects."""

import numpy as np

from coseg.encoders.encoded import Superpoints
from coseg.objects.boxes import fit_box

_SMALLEST_AREA = 0.05


def split(superpoints: Superpoints, share: np.ndarray, belief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(S,) object of each superpoint, -1 for none, and the objects' (n,) scores.

    Args:
        share: (S,) how much of each superpoint has the class, 0..1.
        belief: (S,) the confidence in that.
    """
    group, areas = superpoints.pieces(share > 0), superpoints.areas * share
    totals = np.bincount(group + 1, areas)[1:]
    scores = np.bincount(group + 1, areas * belief)[1:] / totals * totals / (totals + 0.1)
    return np.where(np.append(totals, 0)[group] >= min(_SMALLEST_AREA, totals.max()), group, -1), scores


def halve(points: np.ndarray) -> np.ndarray:
    """(n,) bool: one side of a cut through (n, 3) points, across their length where they are thinnest."""
    box = fit_box(points)
    along = points[:, :2] @ [np.cos(box[6]), np.sin(box[6])]
    counts, edges = np.histogram(along, 41)
    # Every object thins out towards its ends, so a cut there must be far cleaner than one in the middle.
    before = (np.cumsum(counts) - counts / 2) / len(along)
    cut = np.argmax(before * (1 - before) / (counts + 0.2 * counts.mean()))
    return along > edges[cut : cut + 2].mean()
