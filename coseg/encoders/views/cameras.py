"""Choosing a few cameras that between them see most of a scene, as a person with a camera would."""

import numpy as np
import torch
from torch import Tensor

from coseg.devices import in_batches
from coseg.encoders.cloud import Cloud
from coseg.encoders.views.render import Discs, render
from coseg.encoders.views.tiles import Tile
from coseg.pointops import first_members, knn, to_tensor, voxelize

_CANDIDATES_PER_VIEW = 16
_PROBE = 0.12  # spacing of the coarse cloud that candidates are judged on
_PROBE_PIXELS = 40
_GOOD_DEPTH = 2.5  # beyond this, an image patch covers too much of the scene


def choose_cameras(cloud: Cloud, tile: Tile) -> Tensor:
    """(views, 4, 3) poses, each the one that adds most to what the earlier ones saw."""
    probes = first_members(voxelize(cloud.points[tile.rows], _PROBE))
    kept, within = tile.rows[probes], tile.within[probes]
    within |= ~within.any()
    points, normals = cloud.points[kept], cloud.normals[kept]
    discs = Discs(points, normals, cloud.spacing[kept].clamp(_PROBE, 2 * _PROBE), points[:, :0])
    pitches = (-75, -25) if cloud.is_survey else (-45, 5)  # a survey has roofs, and hardly any walls
    count = tile.views * _CANDIDATES_PER_VIEW
    poses = _candidates(points, cloud.heights[kept], within.nonzero()[:, 0], count, pitches)

    def judge(some: Tensor) -> Tensor:
        seen = render(discs, some, _PROBE_PIXELS, slack=1.5 * _PROBE)[2]
        quality = points.new_zeros(len(some), len(points))
        return quality.index_put_((seen.view, seen.disc), (_GOOD_DEPTH / seen.depth).clamp(max=1) ** 2)

    batch = (2**18 if points.is_cpu else 2**22) // len(points) + 1
    quality = torch.cat(list(in_batches(poses, judge, batch)))
    # Objects need more looks than bare walls and floors.
    bend = 1 - (normals[:, None] * normals[knn(points, points, 12)[1]]).sum(dim=2).abs().mean(dim=1)
    wanted, chosen = (0.1 + bend) * within, kept[:0]
    for _ in range(tile.views):
        best = (quality @ wanted).index_fill_(0, chosen, -1).argmax(dim=0, keepdim=True)
        wanted, chosen = wanted * (1 - 0.65 * quality[best][0]), torch.cat([chosen, best])
    return poses[chosen]


def _candidates(
    points: Tensor, heights: Tensor, targets: Tensor, count: int, pitches: tuple[int, int]
) -> Tensor:
    """Poses that look at one of `targets` from a few steps away, those in free space indoors first."""
    rng, tries = np.random.default_rng(0), 8 * count  # NumPy's draws are the same for every device
    targets = targets[to_tensor(rng.integers(len(targets), size=tries), points.device)]
    yaw, pitch = rng.uniform(0, 2 * np.pi, tries), np.radians(rng.uniform(*pitches, tries))
    forward = np.column_stack([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.column_stack([np.sin(yaw), -np.cos(yaw), np.zeros(tries)])
    drawn = [right, np.cross(forward, right), forward, -forward * rng.uniform(1.5, 3.5, (tries, 1))]
    poses = to_tensor(np.stack(drawn, axis=1, dtype=np.float32), points.device)
    low = poses[:, 3, 2] + heights[targets] < 1.1
    position = poses[:, 3].add_(points[targets])

    # Outside a room a camera sees only the backs of walls; but a lone object has no inside to stand in.
    outside = knn(points[:, :2], position[:, :2], 1)[0][:, 0] > 0.25
    cramped = knn(points, position, 1)[0][:, 0] < 0.4
    return poses[(outside + 2 * cramped + 2 * low).argsort(stable=True)[:count]]
