"""Splitting one class into its objects. Lengths are in working units."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from coseg.encoders.context.bonding import bonded_groups
from coseg.encoders.encoded import Superpoints
from coseg.objects.boxes import fit_box
from coseg.pointops import group_mean, knn, renumber

_CORE = 0.3  # a superpoint with less of the class than this must not join two objects
_SMALLEST_AREA, _SMALLEST_PATTERN = 0.05, 0.2
_FRINGE = 0.25  # how far from an object a speck still goes with it
_SAME_CENTRE = 0.2


def split(superpoints: Superpoints, share: np.ndarray, belief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(S,) object of each superpoint, -1 for none, and the objects' (n,) scores.

    Args:
        share: (S,) how much of each superpoint has the class, 0..1.
        belief: (S,) the confidence in that.
    """
    areas, positions = superpoints.areas * share, superpoints.positions
    core = np.flatnonzero(share >= _CORE * share.max())
    # Proposals spill onto what stands next to an object, so they need firmer bonds than a person's labels.
    least = 0.1 + 0.35 * np.average(belief[core] < 1, weights=areas[core])
    group = bonded_groups(superpoints, core, least=least, reach=2)
    group = _join_parts(group, superpoints.centres[core], areas[core])
    group = _cut_rows(group, positions[core], areas[core])

    totals = np.bincount(group, areas[core])
    solid = totals[group] >= min(_SMALLEST_AREA, totals.max())
    members, objects = np.flatnonzero(share > 0), np.full(len(share), -1)
    gap, nearest = (values[:, 0] for values in knn(positions[core[solid]], positions[members], 1))
    objects[members] = np.where(gap < _FRINGE, group[solid][nearest], -1)
    return objects, np.bincount(objects + 1, areas * belief)[1:] / (np.bincount(objects + 1, areas)[1:] + 0.1)


def _join_parts(group: np.ndarray, votes: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Join groups that vote for one centre, such as a seat and a back that the scan shows apart."""
    centres = group_mean(votes, group, areas) * [1, 1, 0.3]  # parts agree least about the height
    gaps, near = knn(centres, centres, 4)
    first, place = np.nonzero(gaps < _SAME_CENTRE)
    links = coo_array((np.ones(len(first)), (first, near[first, place])), (len(centres),) * 2)
    return connected_components(links, directed=False)[1][group]


def _cut_rows(group: np.ndarray, positions: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Where several groups are of one size, cut each that is like a row of them into equal parts.

    Chairs pushed together are bonded like a sofa. Only the chairs that stand alone tell otherwise.
    """
    totals = np.bincount(group, areas)
    offsets = positions - group_mean(positions, group, areas)[group]
    moments = group_mean((offsets[:, :, None] * offsets[:, None]).reshape(-1, 9), group, areas)
    moments = moments.reshape(-1, 3, 3) + 0.003 * np.eye(3)  # the superpoints' own size
    variances, axes = np.linalg.eigh(moments[:, :2, :2])
    sizes = np.log(np.column_stack([variances, moments[:, 2, 2], totals])) / 2

    patterns = sizes[np.argsort(-totals)[: min(500, (totals > _SMALLEST_PATTERN).sum())]]
    alike = np.abs(patterns[:, None] - patterns).max(axis=2) < np.log(1.5)
    if alike.sum(axis=1).max(initial=0) < 2:
        return group
    width, length, height, root_area = np.exp(sizes - patterns[alike[alike.sum(axis=1).argmax()]].mean(0)).T
    counts = np.rint(np.sqrt(length) * root_area).astype(int)
    in_line = np.abs(np.log([width, height])).max(axis=0) < np.log(1.7)

    group = group.copy()
    for row in np.flatnonzero((counts > 1) & (length > 1.45) & in_line):
        members = np.flatnonzero(group == row)
        members = members[np.argsort(offsets[members, :2] @ axes[row, :, 1])]
        before = (np.cumsum(areas[members]) - areas[members] / 2) / totals[row]
        group[members] = group.max() + 1 + (before * counts[row]).astype(int)
    return renumber(group)


def halve(points: np.ndarray) -> np.ndarray:
    """(n,) bool: one side of a cut through (n, 3) points, across their length where they are thinnest."""
    box = fit_box(points)
    along = points[:, :2] @ [np.cos(box[6]), np.sin(box[6])]
    counts, edges = np.histogram(along, 41)
    # Every object thins out towards its ends, so a cut there must be far cleaner than one in the middle.
    before = (np.cumsum(counts) - counts / 2) / len(along)
    cut = np.argmax(before * (1 - before) / (counts + 0.2 * counts.mean()))
    return along > edges[cut : cut + 2].mean()
