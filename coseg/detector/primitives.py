"""The geometric primitives that a trained bank has found: where in a scene each prototype is at home."""

from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from coseg.detector.inference import Detector
from coseg.devices import memory_advice
from coseg.errors import CosegError
from coseg.objects import Objects, box_contains
from coseg.pointops import group_mean, knn
from coseg.scene import Scene

_PASSES = 32  # each on another sample of the points, since one has too few seeds to outline a part
_BOX_MARGIN = 0.1  # metres added to the sides of a detected box, which seldom fits exactly
_FLOOR = 0.08  # metres high. A box takes in the floor under its object, which is no part of it.


def find_primitives(
    detector: Detector, scene: Scene, *, similarity: float, radius: float, fewest: int, everywhere: bool
) -> Objects:
    """Clusters of points that have the same nearest prototype. Class k stands for prototype k - 1.

    A cluster's score is its mean cosine similarity to the prototype.

    Args:
        similarity: The least cosine of a point that is kept.
        radius: DBSCAN's, in metres.
        fewest: DBSCAN's count of points.
        everywhere: Look at the whole scene, not only at the detected objects.
    """
    places, heights, cosines, prototypes = _probe(detector, scene)
    wanted, inside = scene.valid & everywhere, np.zeros(len(places), bool)
    for found in [] if everywhere else detector.detect(scene):
        box = found.box + np.array([0, 0, 0, 1, 1, 1, 0]) * _BOX_MARGIN
        wanted |= box_contains(box, scene.points)
        inside |= box_contains(box, places)
    kept = (cosines >= similarity) & (everywhere | inside & (heights > _FLOOR))

    clusters = np.zeros(len(places), int)  # from 1
    for prototype in np.unique(prototypes):
        own = np.flatnonzero((prototypes == prototype) & kept)
        local = dbscan(places[own], radius, fewest)
        clusters[own[local >= 0]] = clusters.max() + 1 + local[local >= 0]

    labels, instances = np.zeros((2, len(scene)), int)
    if not clusters.any():
        return Objects.fit(scene, labels, instances)
    gaps, nearest = (values[:, 0] for values in knn(places, scene.points[wanted], 1))
    labels[wanted], instances[wanted] = prototypes[nearest] + 1, clusters[nearest] * (gaps <= radius)
    objects = Objects.fit(scene, labels, instances)
    return replace(objects, scores=group_mean(cosines, clusters)[objects.ids])


@torch.no_grad()
@memory_advice()
def _probe(detector: Detector, scene: Scene) -> tuple[np.ndarray, ...]:
    """(n, 3) distinct places of seeds; (n,) their heights, and the nearest prototype's cosine and index."""
    bank, rng = detector.network.voting.bank, np.random.default_rng(0)
    if bank is None:
        raise CosegError(
            f"A {detector.config.method} detector has no bank of prototypes. Give --model a prototypical one."
        )
    probes = [(np.zeros((0, 3)), np.zeros(0), np.zeros(0), np.zeros(0, int))]
    for piece in detector.pieces(scene):
        for _ in range(_PASSES):
            points = torch.tensor(piece.sampled(detector.config.points, rng), device=detector.device)
            seeds = detector.network.backbone(points[None])
            cosines, prototypes = (values.cpu().numpy() for values in bank.nearest(seeds.features[0]))
            posed = seeds.positions[0].cpu().numpy()
            places = piece.in_scene(posed)
            own = piece.answers_for(places)
            probes.append((places[own], posed[own, 2], cosines[own], prototypes[own]))
    columns = [np.concatenate(column) for column in zip(*probes, strict=True)]
    first = np.unique(columns[0], axis=0, return_index=True)[1]
    return tuple(column[first] for column in columns)


def dbscan(points: np.ndarray, radius: float, fewest: int) -> np.ndarray:
    """(n,) cluster of each of (n, 3) points, from 0; -1 for noise.

    A core point has `fewest` points within the radius, itself included.
    """
    # Every pair within the radius, which `knn` cannot give.
    first, second = KDTree(points).query_pairs(radius, output_type="ndarray").T
    first, second = np.append(first, second), np.append(second, first)
    core = np.bincount(first, minlength=len(points)) + 1 >= fewest
    inner, border = core[first] & core[second], core[first] & ~core[second]
    graph = csr_array((np.ones(inner.sum()), (first[inner], second[inner])), shape=(len(points),) * 2)
    clusters = np.full(len(points), -1)
    clusters[core] = np.unique(connected_components(graph, directed=False)[1][core], return_inverse=True)[1]
    clusters[second[border]] = clusters[first[border]]
    return clusters
