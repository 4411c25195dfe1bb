"""Trees, shrubs, hedges and low growth. Foliage is a cloud of small triangles."""

import numpy as np

from ..chance import noise
from ..model import Model
from ..shapes import Mesh, sheet, tube
from .palette import Palette


def _leaf_count(area: float, size: float) -> int:
    """How many leaves of a size cast a total shadow of `area` square metres."""
    return int(np.clip(area / (0.87 * size**2), 20, 7000))


def _leaves(p: Palette, centres: np.ndarray, size: float) -> Mesh:
    vertices = centres.repeat(3, axis=0) + size * p.rng.uniform(-1.7, 1.7, (3 * len(centres), 3))
    return Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3))


def _in_shell(p: Palette, count: int, hollow: float) -> np.ndarray:
    """Points (count, 3) in the unit ball, from radius `hollow` outwards."""
    directions = p.rng.standard_normal((count, 3))
    return directions * (p.rng.uniform(hollow, 1, count) / np.linalg.norm(directions, axis=1))[:, None]


def _crown(p: Palette, radius: float, low: float, high: float, layers: float) -> tuple[Mesh, np.ndarray]:
    """Lumpy foliage between two heights, `layers` leaves deep, and the centres (L, 3) of its lumps."""
    size, lump = min(p.leaf_size, 0.16 * radius), p.span(0.25, 0.6)
    lumps = _in_shell(p, int(p.span(1.5, 4) / lump**2), 0.5) * (1 - 0.7 * lump)
    lumps[:, :2] *= 1 + p.span(-0.7, 0.5) * lumps[:, 2:]
    count = _leaf_count(layers * np.pi * radius**2, size)
    owner = p.rng.integers(len(lumps), size=count)
    unit = lumps[owner] + _in_shell(p, count, 0.5) * lump * p.rng.uniform(0.6, 1.25, (len(lumps), 1))[owner]
    scale = np.array([radius * p.span(0.8, 1.2), radius * p.span(0.8, 1.2), (high - low) / 2])
    middle = np.array([p.jitter(0.2 * radius), p.jitter(0.2 * radius), (high + low) / 2])
    return _leaves(p, unit * scale + middle, size), lumps * scale + middle


def broadleaf(p: Palette, height: float) -> Model:
    radius = min(height * p.pick(0.16, 0.3, 0.35, 0.42, 0.55), p.span(5, 8))
    fork, bare = height * p.span(0.15, 0.45), p.winter and p.chance(0.85)
    crown, lumps = _crown(p, radius, fork, height, p.span(0.5, 1.1) if bare else p.span(1.5, 3.2))
    girth, top = height * p.span(0.012, 0.025), (p.jitter(0.3), p.jitter(0.3), fork)
    wood = [tube(girth, (0, 0, -1), top)]
    for x, y, z in lumps[: p.count(3, 7)]:
        wood.append(
            tube(girth * p.span(0.25, 0.55), top, (0.6 * x, 0.6 * y, 0.6 * fork + 0.4 * z), (x, y, z))
        )
    return Model("broadleaf").add("foliage", p.leaves(bare), crown).add("wood", p.timber(), *wood)


def conifer(p: Palette, height: float) -> Model:
    radius = min(height * p.span(0.12, 0.3), 5)
    if p.chance(0.3):  # a pine: a long bare stem under a flat crown
        crown, _ = _crown(p, 1.3 * radius, height * p.span(0.55, 0.75), height, p.span(1.5, 3))
    else:
        size, skirt = min(p.leaf_size, 0.14 * radius), height * p.span(0.04, 0.4)
        count = _leaf_count(p.span(2, 4) * np.pi * radius**2, size)
        down, around = p.rng.random(count) ** 0.6, p.rng.uniform(0, 2 * np.pi, count)
        boughs = 1 + p.span(0, 0.25) * np.sin(down * p.span(20, 50)) + 0.15 * np.sin(5 * around + 17 * down)
        reach = radius * down ** p.span(0.5, 1.1) * boughs * p.rng.random(count) ** 0.3
        centres = [reach * np.cos(around), reach * np.sin(around), height - down * (height - skirt)]
        crown = _leaves(p, np.stack(centres, axis=1), size)
    stem = tube(0.013 * height, (0, 0, -1), (0, 0, 0.85 * height))
    return Model("conifer").add("foliage", p.leaves(), crown).add("wood", p.timber(), stem)


def shrub(p: Palette) -> Model:
    height = p.span(0.5, 2.6)
    crown, _ = _crown(p, height * p.span(0.45, 1.1), -0.15 * height, height, p.span(2, 4))
    return Model("shrub").add("foliage", p.leaves(), crown)


def hedge(p: Palette, length: float) -> Model:
    """Along x, clipped or wild."""
    width, height, size = p.span(0.5, 1.8), p.span(0.8, 2.8), min(0.6 * p.leaf_size, 0.17)
    count = _leaf_count(length * (width + 0.5 * height) * p.span(1.5, 3), size)
    centres = p.rng.uniform((-length / 2, -width / 2, 0), (length / 2, width / 2, 1), (count, 3))
    swell = 1 + p.pick(0.03, 0.1, 0.4) * noise(centres * (0.5, 0, 0), p.seed())
    centres[:, 1] *= swell
    centres[:, 2] = height * swell * centres[:, 2] ** 0.6
    return Model("hedge").add("foliage", p.leaves(), _leaves(p, centres, size))


def _layer(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> Mesh:
    """The part of a sheet that is above the ground."""
    mesh = sheet(x, y, z)
    return Mesh(mesh.vertices, mesh.faces[mesh.vertices[mesh.faces, 2].min(axis=1) > 0.04])


def undergrowth(p: Palette, width: float, depth: float) -> Model:
    """Ragged patches of long grass and weeds."""
    x, y = np.meshgrid(*(np.linspace(-side / 2, side / 2, int(side / 0.45) + 3) for side in (width, depth)))
    flat, height = np.stack([x.ravel(), y.ravel(), 0 * x.ravel()], axis=1), p.span(0.15, 0.6)
    growth = noise(flat / p.span(1.5, 5), p.seed()) + 0.5 * noise(flat / 0.6, p.seed()) + p.span(0.4, 1)
    fade = np.maximum(abs(2 * x / width), abs(2 * y / depth)) ** 4
    return Model("grass").add(
        "foliage", p.stalks(height), _layer(x, y, height * (growth.reshape(x.shape) - fade))
    )


def crop(p: Palette, width: float, depth: float) -> Model:
    """A closed stand, or rows along x."""
    height, step = p.pick(0.3, 0.5, 0.9, 1.6, 2.2) * p.span(0.8, 1.2), p.span(0.3, 0.7)
    x, y = np.linspace(-width / 2, width / 2, int(width) + 2), np.arange(-depth / 2, depth / 2, step)[:, None]
    planted = np.arange(len(y))[:, None] % p.pick(3, 4, 15, 1000) > 0
    z = planted * height * p.rng.uniform(0.85, 1.15, (len(y), len(x)))
    return Model("crop").add("foliage", p.stalks(height), _layer(x, y, z))
