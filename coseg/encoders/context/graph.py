"""A scene as the context network reads it: superpoints, the surfaces they lie on, and links in each.

Every measure stays the same when the scene is turned about the vertical, mirrored or moved.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from coseg.encoders.encoded import Superpoints
from coseg.encoders.geometry import mean_normals
from coseg.pointops import group_mean, knn

LINK_MEASURES = 12
NODE_MEASURES = 10
_NEAR_SUPERPOINTS, _NEAR_SURFACES = 14, 28


@dataclass(frozen=True, eq=False)
class Level:
    """n nodes, each linked to its k nearest.

    Attributes:
        positions: (n, 3).
        measures: (n, NODE_MEASURES) size and posture.
        neighbours: (n, k) int64, the node itself first.
        links: (n, k, LINK_MEASURES) where each neighbour lies, and how it differs.
    """

    positions: Tensor
    measures: Tensor
    neighbours: Tensor
    links: Tensor


def levels(scene: Superpoints) -> tuple[Level, Level]:
    """The superpoints, and the smooth surfaces of `scene.regions[0]`."""
    surface, areas = scene.regions[0], scene.areas
    centres = group_mean(scene.positions, surface, areas)
    spread = np.sqrt(group_mean((scene.positions - centres[surface]) ** 2, surface, areas))
    around = knn(centres, centres, _NEAR_SURFACES)[1]
    # Normals have no sign. Most surfaces face upwards, or towards what stands around them.
    inward = centres[around].mean(axis=1) - centres
    inward[:, 2] = 0.3
    near = knn(scene.positions, scene.positions, _NEAR_SUPERPOINTS)[1]
    extent = scene.positions[near].std(axis=1)
    fine = _level(
        scene.positions,
        scene.shapes[:, :1],
        scene.normals,
        inward[surface],
        areas,
        extent,
        scene.colors,
        near,
        0.2,
    )
    normals, colors = mean_normals(scene.normals, surface), group_mean(scene.colors, surface, areas)
    return fine, _level(
        centres,
        group_mean(scene.shapes[:, :1], surface, areas),
        normals,
        inward,
        np.bincount(surface, areas),
        spread,
        colors,
        around,
        0.8,
    )


def _level(
    positions: np.ndarray,
    heights: np.ndarray,
    normals: np.ndarray,
    inward: np.ndarray,
    areas: np.ndarray,
    spread: np.ndarray,
    colors: np.ndarray,
    neighbours: np.ndarray,
    reach: float,
) -> Level:
    facing = np.einsum("ij,ij->i", normals, inward)
    normals, size = normals * np.where(facing < 0, -1, 1)[:, None].astype(np.float32), np.log(areas) / 2
    offset = (positions[neighbours] - positions[:, None]) / reach
    ahead, behind = (np.einsum("ikj,ikj->ik", offset, n) for n in (normals[:, None], normals[neighbours]))
    links = [
        np.hypot(offset[..., 0], offset[..., 1]).clip(max=4),
        offset[..., 2].clip(-4, 4),
        np.abs(ahead).clip(max=4),
        np.abs(behind).clip(max=4),
        np.tanh(ahead * reach / 0.05),  # a few centimetres set a picture off from its wall
        np.tanh(behind * reach / 0.05),
        2 * np.abs(np.einsum("ij,ikj->ik", normals, normals[neighbours])) - 1,
        np.abs(normals[:, None, 2]).repeat(neighbours.shape[1], axis=1),
        np.abs(normals[neighbours, 2]),
        size[neighbours] - size[:, None],
        3 * np.linalg.norm(colors[neighbours] - colors[:, None], axis=2),
        heights[neighbours, 0].clip(max=5) / 2.5,
    ]
    measures = [
        size - np.log(reach),
        np.abs(normals[:, 2]),
        np.abs(facing).clip(max=1.5),
        np.hypot(spread[:, 0], spread[:, 1]).clip(max=2) / reach,
        spread[:, 2].clip(max=2) / reach,
        np.hypot(inward[:, 0], inward[:, 1]).clip(max=1.5),
        heights[:, 0].clip(max=5) / 2.5,
        *(2 * colors.T),
    ]
    return Level(
        torch.from_numpy(positions),
        torch.from_numpy(np.stack(measures, axis=1, dtype=np.float32)),
        torch.from_numpy(neighbours),
        torch.from_numpy(np.stack(links, axis=2, dtype=np.float32)),
    )
