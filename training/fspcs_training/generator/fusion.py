"""The blur, noise and drift that merging many frames leaves in a scan."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from .chance import Dice, noise
from .scanner import Hits

_NEIGHBOURS = 7


class Blur:
    """Averages of per-point values over each point's nearest neighbours."""

    def __init__(self, points: np.ndarray) -> None:
        # Approximate neighbours, so not `knn`: exact ones would change every seed's scene.
        tree = KDTree(points, balanced_tree=False, compact_nodes=False)
        distances, self.neighbours = tree.query(points, _NEIGHBOURS, eps=0.5)
        weights = np.exp(-((distances / 0.045) ** 2))
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(len(points) + 1) * _NEIGHBOURS
        self._matrix = csr_array((weights.ravel(), self.neighbours.ravel(), starts), shape=(len(points),) * 2)

    def __call__(self, values: np.ndarray, passes: int = 1) -> np.ndarray:
        for _ in range(passes):
            values = self._matrix @ values
        return values


def fuse_positions(dice: Dice, hits: Hits, blur: Blur) -> np.ndarray:
    """Positions (N, 3) with rounded edges, swollen thin parts, depth noise and a slow warp."""
    points = hits.points + dice.span(0.5, 1) * (blur(hits.points) - hits.points)
    ripple = dice.span(0.002, 0.008) * noise(points / 0.09, dice.seed())
    grain = dice.rng.normal(0, dice.span(0.0005, 0.0025), len(points))
    points += hits.normals * (dice.span(0.002, 0.008) + ripple + grain)[:, None]
    # Long waves bend the room as pose drift does.
    waves = np.sin(points @ dice.rng.normal(0, 0.9, (3, 3)) + dice.rng.uniform(0, 2 * np.pi, 3))
    return points + dice.span(0.004, 0.018) * waves


def fuse_colors(dice: Dice, hits: Hits, blur: Blur, colors: np.ndarray) -> np.ndarray:
    """Colours (N, 3) bled over edges, as when colour and depth frames do not quite line up."""
    slip = np.sin(hits.points @ dice.rng.normal(0, 2, (3, 3))) * dice.span(0.005, 0.03)
    misses = hits.points[blur.neighbours] - (hits.points + slip).astype(np.float32)[:, None]
    nearest = np.einsum("ijk,ijk->ij", misses, misses).argmin(axis=1)
    colors = colors[blur.neighbours[np.arange(len(colors)), nearest]]
    colors += dice.span(0.25, 0.85) * (blur(colors) - colors)
    return colors + dice.rng.normal(0, dice.span(0.003, 0.014), (len(colors), 1))
