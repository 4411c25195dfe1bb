"""Samples of a scene by the paper's two samplers, with what each gives away about one class."""

from dataclasses import dataclass

import numpy as np

from coseg import Scene, sampling
from fspcs_app.errors import Refused

SIZES = (2048, 20480)


@dataclass(frozen=True)
class Preview:
    """`rows` is (m,) rows of the scene, which the biased sampler may repeat."""

    sampler: str
    size: int
    rows: np.ndarray
    leak: sampling.Leak


def draw_previews(
    scene: Scene, foreground: np.ndarray, block: tuple[float, float] | None, seed: int
) -> tuple[np.ndarray, list[Preview]]:
    """The rows drawn from, and each sampler at each size. `foreground` is (N,) bool; `block` is x, y."""
    pool = sampling.block_rows(scene.points, block) if block else np.flatnonzero(scene.valid)
    if not len(pool):
        raise Refused("This block holds no points. Pick another.")
    points, foreground = scene.points[pool], foreground[pool]
    rng, previews = np.random.default_rng(seed), []
    for size in SIZES:
        draws = {
            "uniform": sampling.uniform_sample(len(pool), size, rng),
            "biased": sampling.biased_sample(foreground, size, rng),
        }
        for sampler, drawn in draws.items():
            leak = sampling.measure_leak(
                points[drawn], foreground[drawn], source_points=points, source_foreground=foreground
            )
            previews.append(Preview(sampler, size, pool[drawn], leak))
    return pool, previews
