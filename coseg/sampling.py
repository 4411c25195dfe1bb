"""The paper's two point samplers, and a measure of how much each gives away about the labels.

The biased sampler exists to show its leak. Nothing on the way from a scene to a prediction uses it.
"""

from dataclasses import dataclass

import numpy as np

_DENSITY_NEIGHBOURS = 32


@dataclass(frozen=True)
class Leak:
    """What a sample shows of one class without any model.

    Attributes:
        share: The class's fraction of the sampled points.
        density_ratio: How many times as densely the class was sampled as the background; NaN if
            either is absent.
        density_iou: IoU, 0..1, of guessing that the most densely sampled points are the class, with
            the guess as large as the class. Without a leak it is near share / (2 - share).
    """

    share: float
    density_ratio: float
    density_iou: float


def uniform_sample(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of `size` of `count` points, blind to labels. A smaller cloud is not padded."""
    return rng.choice(count, min(size, count), replace=False)


def biased_sample(foreground: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """(size,) indices by the paper's Algorithm 1, which draws from the (n,) bool foreground twice."""
    count, targets = len(foreground), np.flatnonzero(foreground)
    quota = len(targets) if count < size else size * len(targets) // count
    first = rng.choice(targets, quota, replace=False)
    return np.concatenate([first, rng.choice(count, size - quota, replace=count < size)])


def block_rows(
    points: np.ndarray, centre_xy: np.ndarray | tuple[float, float], size: float = 1.0
) -> np.ndarray:
    """Indices of the (N, 3) points in the full-height column, `size` metres wide, around a centre."""
    return np.flatnonzero((np.abs(points[:, :2] - np.asarray(centre_xy)) <= size / 2).all(axis=1))


def measure_leak(
    points: np.ndarray, foreground: np.ndarray, *, source_points: np.ndarray, source_foreground: np.ndarray
) -> Leak:
    """Measure a sample ((m, 3) points, (m,) bool) against the cloud that it was drawn from.

    Density is relative to the source's, so that the scanner's own uneven density does not count.
    """
    from scipy.spatial import KDTree  # here, since the app imports this module as it starts

    drawn, available = (np.bincount(mask, minlength=2) for mask in (foreground, source_foreground))
    with np.errstate(divide="ignore", invalid="ignore"):
        background_rate, class_rate = drawn / available
        ratio = class_rate / background_rate if background_rate > 0 else np.nan

    # The ball that holds k sampled points holds few source points where the sampling is dense.
    radius = KDTree(points).query(points, [min(_DENSITY_NEIGHBOURS, len(points))])[0][:, 0]
    sparseness = KDTree(source_points).query_ball_point(points, radius * 1.0001, return_length=True)
    # The biased sampler lists the class first, so ties must not fall by position.
    shuffled = np.random.default_rng(0).permutation(len(points))
    guess = shuffled[np.argsort(sparseness[shuffled], kind="stable")[: drawn[1]]]
    hits = foreground[guess].sum()
    return Leak(float(foreground.mean()), float(ratio), float(hits / max(2 * drawn[1] - hits, 1)))
