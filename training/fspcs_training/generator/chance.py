"""Seeded randomness: single draws, and smooth noise over space."""

from typing import TypeVar

import numpy as np
from scipy.ndimage import map_coordinates

T = TypeVar("T")

_LATTICE = np.random.default_rng(0).uniform(-1, 1, (32, 32, 32)).astype(np.float32)


class Dice:
    """A random generator with short names for the draws that modelling needs."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def span(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def jitter(self, limit: float) -> float:
        return self.span(-limit, limit)

    def count(self, low: int, high: int) -> int:
        """A whole number, both ends included."""
        return int(self.span(low, high + 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *options: T) -> T:
        return options[self.count(0, len(options) - 1)]

    def seed(self) -> int:
        return self.count(0, 2**31)


def noise(positions: np.ndarray, seed: int) -> np.ndarray:
    """Continuous noise (N,) in [-1, 1] at positions (N, 3), with features about one unit wide."""
    shifted = positions.T + seed * np.array([[0.618], [0.755], [0.570]]) % 32
    return map_coordinates(_LATTICE, shifted % 31, order=1, mode="nearest")


def cell_noise(column: np.ndarray, row: np.ndarray, seed: int) -> np.ndarray:
    """Values (N,) in [-1, 1] that are constant within each unit cell of a plane."""
    return _LATTICE[np.floor(column).astype(int) % 32, np.floor(row).astype(int) % 32, seed % 32]
