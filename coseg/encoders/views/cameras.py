"""Choosing a few cameras that between them see most of a scene, as a person with a camera would."""

import numpy as np
from scipy.sparse import csr_array

from coseg.encoders.cloud import Cloud
from coseg.encoders.views.render import render, visible_points
from coseg.encoders.views.tiles import Tile
from coseg.pointops import knn, voxelize

_CANDIDATES_PER_VIEW = 16
_PROBE = 0.12  # spacing of the coarse cloud that candidates are judged on
_PROBE_PIXELS = 40
_GOOD_DEPTH = 2.5  # beyond this, an image patch covers too much of the scene


def choose_cameras(cloud: Cloud, tile: Tile) -> np.ndarray:
    """(views, 4, 3) poses, each the one that adds most to what the earlier ones saw."""
    probes = np.unique(voxelize(cloud.points[tile.rows], _PROBE), return_index=True)[1]
    kept, within = tile.rows[probes], tile.within[probes]
    within |= not within.any()
    points, normals = cloud.points[kept], cloud.normals[kept]
    radii = np.maximum(_PROBE, cloud.spacing[kept]).clip(max=2 * _PROBE)
    pitches = (-75, -25) if cloud.is_survey else (-45, 5)  # a survey has roofs, and hardly any walls
    count = tile.views * _CANDIDATES_PER_VIEW
    poses = _candidates(points, cloud.heights[kept], np.flatnonzero(within), count, pitches)

    rows, qualities = [], []
    for pose in poses:
        _, depth = render(points, normals, radii, points, pose, _PROBE_PIXELS)
        seen, _, z = visible_points(points, pose, depth, 1.5 * _PROBE)
        rows.append(seen)
        qualities.append(np.minimum(1, _GOOD_DEPTH / z) ** 2)
    starts = np.cumsum([0, *map(len, rows)])
    quality = csr_array((np.concatenate(qualities), np.concatenate(rows), starts), (len(poses), len(points)))

    # Objects need more looks than bare walls and floors.
    bend = 1 - np.abs(np.einsum("ij,ikj->ik", normals, normals[knn(points, points, 12)[1]])).mean(axis=1)
    wanted = (0.1 + bend) * within
    chosen: list[int] = []
    for _ in range(tile.views):
        gain = quality @ wanted
        gain[chosen] = -1
        chosen.append(int(gain.argmax()))
        wanted *= 1 - 0.65 * quality[[chosen[-1]]].toarray()[0]
    return poses[chosen]


def _candidates(
    points: np.ndarray, heights: np.ndarray, targets: np.ndarray, count: int, pitches: tuple[int, int]
) -> np.ndarray:
    """Poses that look at one of `targets` from a few steps away, those in free space indoors first."""
    rng, tries = np.random.default_rng(0), 8 * count
    targets = targets[rng.integers(len(targets), size=tries)]
    yaw, pitch = rng.uniform(0, 2 * np.pi, tries), np.radians(rng.uniform(*pitches, tries))
    forward = np.column_stack([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.column_stack([np.sin(yaw), -np.cos(yaw), np.zeros(tries)])
    position = points[targets] - forward * rng.uniform(1.5, 3.5, (tries, 1))

    # Outside a room a camera sees only the backs of walls; but a lone object has no inside to stand in.
    outside = knn(points[:, :2], position[:, :2], 1)[0][:, 0] > 0.25
    cramped = knn(points, position, 1)[0][:, 0] < 0.4
    low = position[:, 2] - points[targets, 2] + heights[targets] < 1.1
    best = np.argsort(outside + 2 * cramped + 2 * low, kind="stable")[:count]
    return np.stack([right, np.cross(forward, right), forward, position], axis=1)[best].astype(np.float32)
