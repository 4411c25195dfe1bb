"""Cutting a scene into the paper's columns, and turning them into the network's input.

Lengths here are in block widths, which the paper's 1 m blocks make metres. Training and whole scenes
both come this way.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from coseg.pointops.batched import Clouds, voxel_sample
from coseg.sampling import uniform_sample


def cut(points: np.ndarray) -> list[np.ndarray]:
    """The rows of (N, 3) points in each occupied full-height column. A border belongs to both sides."""
    rows, column = np.arange(len(points)), np.zeros(len(points), np.int64)
    for along in (points[:, :2] - points[:, :2].min(axis=0)).T:
        count = max(int(np.ceil(along.max())), 1)
        cell = np.minimum(along[rows].astype(np.int64), count - 1)
        shared = (along[rows] == cell) & (cell > 0)
        column = column * count + cell
        rows, column = np.append(rows, rows[shared]), np.append(column, column[shared] - 1)
    order = np.argsort(column, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(column[order])) + 1)


def thin(points: np.ndarray, voxel: float, most: int, rng: np.random.Generator) -> np.ndarray:
    """Rows of one random point per voxel, `most` at most, in random order and blind to any label."""
    order = rng.permutation(len(points))
    rows = order[voxel_sample(Clouds.of([torch.from_numpy(points[order])]), voxel).numpy()]
    return rows[uniform_sample(len(rows), most, rng)]


def to_inputs(points: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """(n, 6) float32: (n, 3) colours of 0..255 in 0..1, then the points measured from their corner."""
    return np.hstack([colors / 255, points - points.min(axis=0)], dtype=np.float32)


def to_batch(blocks: Sequence[np.ndarray], device: torch.device) -> tuple[Clouds, Tensor]:
    """The backbone's two arguments, from each block's (n, 6) inputs."""
    inputs = torch.from_numpy(np.concatenate(blocks)).to(device)
    return Clouds(inputs[:, 3:].contiguous(), [len(block) for block in blocks]), inputs
