"""From bonds between neighbours, and votes for centres, to objects."""

import numpy as np

from coseg.encoders.encoded import Superpoints
from coseg.pointops import group_mean, renumber


def bonded_groups(scene: Superpoints, members: np.ndarray, *, least: float, reach: float) -> np.ndarray:
    """(m,) group of each of (m,) superpoints.

    Groups merge, best pairs first, while they are held together by more than `least`: the mean bond
    along their border, less where their centres disagree by a good part of `reach`, a length.
    """
    place = np.full(len(scene), -1)
    place[members] = np.arange(len(members))
    first, second = np.broadcast_arrays(place[members, None], place[scene.neighbours[members]])
    linked = (second >= 0) & (first != second)
    first, second, bonds = first[linked], second[linked], scene.bonds[members][linked]

    group = np.arange(len(members))
    while (between := group[first] != group[second]).any():
        first, second, bonds = first[between], second[between], bonds[between]
        ends = np.sort([group[first], group[second]], axis=0)
        pairs, border = np.unique(ends[0] * len(members) + ends[1], return_inverse=True)
        a, b = np.divmod(pairs, len(members))
        centres = group_mean(scene.centres[members], group, scene.areas[members])
        hold = np.bincount(border, bonds) / np.bincount(border)
        hold *= np.exp(-np.square(centres[a] - centres[b]).sum(axis=1) / reach**2)
        merging = (hold > least) & _best_for_both(a, b, hold, len(centres))
        if not merging.any():
            break
        parent = np.arange(len(centres))
        parent[b[merging]] = a[merging]
        group = renumber(parent)[group]
    return group


def _best_for_both(a: np.ndarray, b: np.ndarray, worth: np.ndarray, count: int) -> np.ndarray:
    """(e,) bool: the edges that no other beats at either end. Chance breaks ties, so that many can win."""
    rank = np.lexsort([np.random.default_rng(0).random(len(a)), worth.round(2)]).argsort()
    best = np.zeros(count, int)
    np.maximum.at(best, a, rank)
    np.maximum.at(best, b, rank)
    return (rank == best[a]) & (rank == best[b])
