"""Baked light, and the camera's uneven response to it."""

import numpy as np

from .chance import Dice, noise
from .fusion import Blur
from .materials import GAMMA
from .room import Room
from .scanner import Hits
from .world import World

_AMBIENT_RAYS = 6


def photograph(dice: Dice, room: Room, world: World, hits: Hits, blur: Blur) -> np.ndarray:
    """The sRGB colours (N, 3), in [0, 1], that the camera recorded."""
    albedo = world.albedo(hits.points, hits.normals, hits.triangles).clip(0.02, 1) ** GAMMA
    direct, glare = _lamplight(dice, room, world, hits)
    ambient = dice.span(0.15, 0.55)
    light = ambient * _openness(dice, world, hits) + (1 - ambient) * direct
    # Each point tried only a few rays; its neighbours supply the rest.
    light, glare = blur(np.stack([light + 0.03, glare], axis=1), passes=3).T
    gloss = world.per_triangle("gloss")[hits.triangles]
    radiance = albedo * light[:, None] + (glare * gloss * dice.span(0.15, 1.2))[:, None]
    # Automatic exposure goes partly by the light and partly by how pale the room is.
    level = np.sqrt(np.percentile(light, 65) * np.percentile(radiance, 85) / 0.55)
    return _expose(dice, hits, blur, radiance / level)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)[:, None]


def _openness(dice: Dice, world: World, hits: Hits) -> np.ndarray:
    """Ambient light (N,), from 0 in a crevice to 1 in the open."""
    origins = hits.points + 0.01 * hits.normals
    scatter = (_unit(dice.rng.standard_normal(origins.shape, np.float32)) for _ in range(_AMBIENT_RAYS))
    blocked = [world.blocked(origins, 0.4 * (hits.normals + 0.98 * offset)) for offset in scatter]
    return (1 - np.mean(blocked, axis=0)) ** 2


def _lamplight(dice: Dice, room: Room, world: World, hits: Hits) -> tuple[np.ndarray, np.ndarray]:
    """Diffuse light (N,) with a mean of 1, and highlights (N,), from ceiling lamps and a window."""
    lamps = [room.size * (x + dice.jitter(0.12), dice.span(0.2, 0.62), 0.92) for x in (0.2, 0.5, 0.8)]
    lamps = lamps[dice.pick(0, 0, 1) :] + [np.array(window[:3]) for window in room.windows[:1]]
    origins = hits.points + 0.015 * hits.normals
    to_eye = _unit(hits.eyes - hits.points)
    diffuse, glare = np.zeros((2, len(origins)))
    for lamp in lamps:
        spread = (dice.rng.random(origins.shape, np.float32) - 0.5) * np.array([0.6, 0.6, 0.1], np.float32)
        steps = lamp.astype(np.float32) - origins
        towards = _unit(steps)
        lit = ~world.blocked(origins, steps + spread) * dice.span(0.4, 1)
        slant = np.einsum("ij,ij->i", towards, hits.normals).clip(0)
        diffuse += lit * (0.15 + slant) / (1 + np.einsum("ij,ij->i", steps, steps))
        glare += lit * np.exp(70 * (np.einsum("ij,ij->i", _unit(towards + to_eye), hits.normals) - 1))
    return diffuse / (diffuse.mean() + 1e-9), glare


def _expose(dice: Dice, hits: Hits, blur: Blur, radiance: np.ndarray) -> np.ndarray:
    """Apply exposure and white balance, which drift across the room and jump between frames."""
    jumps = blur(np.sin(hits.eyes[:, 0] * 1000), passes=3) * dice.span(0.05, 0.3)
    drift = noise(hits.points / 1.3, dice.seed()) * dice.span(0.25, 0.9)
    stains = noise(hits.points / 0.2, dice.seed()) * dice.span(0.05, 0.22)
    warmth = dice.span(-0.05, 0.22) + noise(hits.points / 2, dice.seed()) * dice.span(0.04, 0.2)
    gain = np.exp((jumps + drift + stains)[:, None] + warmth[:, None] * (0.8, dice.span(0, 0.25), -1))
    exposed = radiance * gain * dice.span(0.5, 1.05)
    # Highlights roll off instead of clipping, and cameras add some contrast.
    return np.tanh(exposed) ** (dice.span(1, 1.25) / GAMMA)
