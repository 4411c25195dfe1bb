"""Procedural surface patterns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .chance import cell_noise, noise

Color = tuple[float, float, float]
GAMMA = 2.2  # of sRGB


def dimmed(color: Color, factor: float) -> Color:
    return color[0] * factor, color[1] * factor, color[2] * factor


@dataclass(frozen=True)
class Material:
    """Two sRGB colours in [0, 1], and the pattern, with features `scale` metres wide, that mixes them."""

    color: Color
    pattern: str = "plain"
    accent: Color = (0.2, 0.2, 0.2)
    scale: float = 0.1
    seed: int = 0
    gloss: float = 0.1
    dropout: float = 0.0  # the share of the surface that returns no depth
    reflectance: float = 0.4  # at a laser's wavelength
    porosity: float = 0.0  # the chance that a laser pulse goes on past the surface
    fuzz: float = 0.0  # metres of roughness that the mesh leaves out

    def paint(self, positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """Colours (N, 3) for positions and normals (N, 3) in the object's own frame."""
        if self.pattern == "plain":
            return np.broadcast_to(self.color, positions.shape)
        facing = np.abs(normals).argmax(axis=1)
        x, y, z = positions.T / self.scale
        u, v = np.where(facing == 0, y, x), np.where(facing == 2, y, z)
        if self.pattern in _PRINTS:
            return self._print(_PRINTS[self.pattern](u, v, self.seed))
        mix = np.clip(_WEAVES[self.pattern](u, v, self.seed), 0, 1)[:, None]
        return (1 - mix) * self.color + mix * self.accent

    def _print(self, shade: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        inks = np.clip(rng.uniform(0.1, 0.85, (10, 1)) + rng.normal(0, 0.13, (10, 3)), 0.03, 0.95)
        inks[[3, 5]], inks[6] = self.color, self.accent
        return inks[np.clip((shade + 1) * 5, 0, 9).astype(int)]


def _flat_noise(u: np.ndarray, v: np.ndarray, seed: int) -> np.ndarray:
    return noise(np.stack([u, v, np.zeros_like(u)], axis=1), seed)


def _mottle(u: np.ndarray, v: np.ndarray, seed: int) -> np.ndarray:
    return 0.5 + 0.5 * _flat_noise(u, v, seed) + 0.4 * _flat_noise(3.7 * u, 3.7 * v, seed + 1)


def _planks(u: np.ndarray, v: np.ndarray, seed: int) -> np.ndarray:
    board = cell_noise(u / 9 + 3 * cell_noise(v, v, seed), v, seed + 1)
    return 0.4 + 0.35 * board + 0.3 * _flat_noise(u / 4, v * 4, seed) + 0.4 * (v % 1 < 0.08)


def _tiles(u: np.ndarray, v: np.ndarray, seed: int) -> np.ndarray:
    grout = (u % 1 < 0.06) | (v % 1 < 0.06)
    return 0.2 + 0.18 * cell_noise(u, v, seed) + 0.15 * _flat_noise(4 * u, 4 * v, seed) + 0.7 * grout


def _writing(u: np.ndarray, v: np.ndarray, seed: int) -> np.ndarray:
    return (np.abs(_flat_noise(u, v * 1.5, seed)) < 0.08) * (_flat_noise(u / 7, v / 5, seed + 1) > 0.1) * 0.8


Pattern = Callable[[np.ndarray, np.ndarray, int], np.ndarray]

# These give the share of the accent colour.
_WEAVES: dict[str, Pattern] = {
    "mottle": _mottle,
    "planks": _planks,
    "tiles": _tiles,
    "writing": _writing,
    "grain": lambda u, v, seed: _mottle(u / 9, v, seed),
    "bricks": lambda u, v, seed: _tiles(u / 2 + np.floor(v) / 2, v, seed),
    "checks": lambda u, v, seed: (np.floor(u) + np.floor(v)) % 2,
    "stripes": lambda u, v, seed: 1.0 * (u % 1 < 0.4),
    "plaid": lambda u, v, seed: 0.5 * (u % 1 < 0.4) + 0.5 * (v % 1 < 0.4),
    "floral": lambda u, v, seed: 5 * (_flat_noise(u * 2, v * 2, seed) - 0.1),
    "patches": lambda u, v, seed: 0.6 * _mottle(u * 8, v * 8, seed) + 0.3 * cell_noise(u, v, seed),
}

# These choose among several inks, with a value in [-1, 1].
_PRINTS: dict[str, Pattern] = {
    "painting": lambda u, v, seed: 1.6 * _mottle(u / 2, v / 1.3, seed) - 0.8,
    "collage": lambda u, v, seed: cell_noise(u + cell_noise(v, v, seed), v, seed + 1),
    "spines": lambda u, v, seed: cell_noise(u, u / 32, seed),
}
