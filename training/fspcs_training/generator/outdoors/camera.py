"""Colour for lidar points, taken from pictures that were not shot from quite the same place."""

import numpy as np

from ..chance import Dice, noise
from ..materials import GAMMA
from ..shapes import rotation
from .site import Landscape

_SKY = (0.75, 0.83, 0.95)


def orthophoto(dice: Dice, world: Landscape, points: np.ndarray) -> np.ndarray:
    """Colours (N, 3) from above, so that ground under a tree is green and tall things lean."""
    pixel, shift = dice.span(0.08, 0.35), dice.rng.normal(0, dice.span(0.03, 0.35), 2)
    feet = np.c_[(points[:, :2] / pixel).round() * pixel + shift, world.site.elevation(points)]
    down = np.array([*dice.rng.normal(0, dice.pick(0.005, 0.03, 0.07), 2), -1])
    return _shoot(dice, world, feet - 60 * down, np.broadcast_to(down, feet.shape))


def panorama(dice: Dice, world: Landscape, points: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """Colours (N, 3) from a camera beside the scanner, so that sky and background bleed onto edges."""
    directions = (points - eyes) @ rotation(2, dice.jitter(0.006)) @ rotation(0, dice.jitter(0.004))
    return _shoot(dice, world, eyes + dice.rng.normal(0, 0.02, 3), directions)


def _shoot(dice: Dice, world: Landscape, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The sRGB colours (N, 3) in [0, 1] that rays meet in sun and shadow."""
    distance, triangles, normals = world.cast(origins, directions)
    hit = np.isfinite(distance)
    points, normals = origins[hit] + distance[hit, None] * directions[hit], normals[hit]
    normals *= -np.sign(np.einsum("ij,ij->i", normals, directions[hit]))[:, None]
    sun = rotation(2, dice.jitter(np.pi)) @ rotation(0, dice.span(0.5, 1.2)) @ (0, 1, 0)
    lit = ~world.blocked(points + 0.05 * normals, np.broadcast_to(80 * sun, points.shape))
    direct = dice.pick(0.1, 0.5, 0.7, 0.85)
    skylight = (1 - direct) * (0.75 + 0.25 * normals[:, 2:]) * (0.9, 1, 1.15)
    light = skylight + 1.3 * direct * (lit * (normals @ sun).clip(0))[:, None]
    stains = 1 + dice.span(0.03, 0.15) * noise(points / dice.span(0.4, 2), dice.seed())[:, None]
    colors = np.tile(_SKY, (len(origins), 1))
    colors[hit] = world.albedo(points, normals, triangles[hit]) * light ** (1 / GAMMA) * stains
    colors += dice.span(-0.15, 0.45) * (colors.mean(axis=1, keepdims=True) - colors)
    haze, balance = dice.span(0, 0.15), dice.span(0.9, 1.45) * dice.rng.normal(1, 0.035, 3)
    grain = dice.rng.normal(0, dice.span(0.004, 0.02), (len(colors), 1))
    return (colors * balance * (1 - haze) + 0.7 * haze + grain).clip(0, 1)
