"""What real scans suffer beyond the generator's scanner: harsh light, smeared colour, holes and ghosts.

A network that has seen only tidy rooms mistakes each of these for another kind of object.
"""

from dataclasses import replace

import numpy as np

from coseg.pointops import group_mean, knn
from fspcs_training.generator import GeneratedScene
from fspcs_training.generator.chance import Dice, noise


def worn(room: GeneratedScene, seed: int) -> GeneratedScene:
    dice = Dice(seed)
    points, colors = room.points.astype(float), _repainted(dice, room)
    near = knn(points, points, 10)[1]
    points, colors = (
        _deformed(dice, points, near),
        _badly_lit(dice, points, _smeared(dice, points, colors, near)),
    )
    rows = np.flatnonzero(~_missed(dice, points, room.instance))
    # A second pass of the camera that does not line up leaves double surfaces.
    ghosts = rows[_field(dice, points[rows], 0.9) > dice.span(1.2, 2.5)]
    points = np.vstack([points[rows], points[ghosts] + dice.rng.normal(0, 0.025, 3)])
    rows = np.append(rows, ghosts)
    return replace(
        room,
        points=points.astype(np.float32),
        colors=(255 * colors[rows].clip(0, 1)).astype(np.uint8),
        kind=room.kind[rows],
        instance=room.instance[rows],
        part=room.part[rows],
    )


def _field(dice: Dice, points: np.ndarray, size: float) -> np.ndarray:
    """(N,) smooth noise of unit variance, with patches about `size` metres across."""
    values = noise(points / size, dice.seed())
    return (values - values.mean()) / values.std()


def _repainted(dice: Dice, room: GeneratedScene) -> np.ndarray:
    """(N, 3) colours in 0..1, duller than the generator's, some objects taking on another kind's."""
    assert room.colors is not None
    colors = room.colors / 255 + 0.02
    means = group_mean(colors, room.instance)
    donors = means[room.instance[dice.rng.integers(len(colors), size=room.kind.max() + 1)]]
    swapped = (dice.rng.random(len(donors)) < 0.25)[room.kind, None]
    colors = np.where(swapped, colors * donors[room.kind] / means[room.instance], colors)
    grey = colors.mean(axis=1, keepdims=True)
    return grey + dice.rng.uniform(0.25, 1, len(donors))[room.kind, None] * (colors - grey)


def _smeared(dice: Dice, points: np.ndarray, colors: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Colours that have slipped onto their neighbours, and onto the edges of things in front of them."""
    slip = np.column_stack([_field(dice, points, 0.4) for _ in range(3)]) * dice.span(0.003, 0.02)
    colors = colors[knn(points, points + slip, 1)[1][:, 0]]
    lopsided = np.linalg.norm(points[near].mean(axis=1) - points, axis=1)
    edge = (lopsided / np.median(lopsided) - 1.3).clip(0, 1) * (_field(dice, points, 0.25) + 0.3).clip(0, 1)
    behind = colors[knn(points, points + 0.3 * np.sin(points @ dice.rng.normal(0, 2, (3, 3))), 1)[1][:, 0]]
    return colors + dice.span(0.2, 1) * edge[:, None] * (behind - colors)


def _badly_lit(dice: Dice, points: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """Pools of light, and the patchwork that a camera's changing exposure and white balance leave."""
    light = dice.span(0.1, 0.4) * _field(dice, points, 1.5) + dice.span(0, 0.15) * _field(dice, points, 0.5)
    light += dice.span(0, 0.07) * _field(dice, points, 0.12)
    light += dice.span(0, 0.2) * np.tanh(5 * _field(dice, points, 1.2))
    warmth = dice.span(-0.05, 0.25) + dice.span(0.02, 0.14) * _field(dice, points, 2)
    colors = colors * np.exp(light[:, None] + np.outer(warmth, [0.6, 0, -1]))
    return dice.span(0.35, 0.55) * (colors / colors.mean()) ** dice.span(0.9, 1.5)


def _deformed(dice: Dice, points: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Other proportions, blunter edges and lumps. What is not flat suffers most, as in a fused mesh."""
    for _ in range(dice.pick(0, 0, 1)):
        points = (points + points[near].mean(axis=1)) / 2
    bend = np.linalg.eigvalsh(np.einsum("ikj,ikl->ijl", *[points[near] - points[:, None]] * 2))
    lumpy = 0.15 + (6 * bend[:, :1] / bend[:, 2:].clip(1e-9))[near].mean(axis=1).clip(0, 1)
    for size, most in ((0.1, 0.014), (0.35, 0.02)):
        shift = np.column_stack([_field(dice, points, size) for _ in range(3)])
        points = points + dice.span(0, most) * lumpy * shift
    return points * np.exp(dice.rng.normal(0, (0.07, 0.07, 0.05)))


def _missed(dice: Dice, points: np.ndarray, instance: np.ndarray) -> np.ndarray:
    """(N,) bool: ragged holes, worse on some objects than others, and ends that were never scanned."""
    frailty = dice.rng.exponential(0.35, instance.max() + 1)[instance]
    ragged = 0.4 * _field(dice, points, 0.15)
    holes = _field(dice, points, 0.6) + ragged + frailty > dice.span(1.3, 2.6)
    along = points @ [*dice.rng.normal(size=2), 0] + 0.3 * ragged
    return holes | (along > np.quantile(along, dice.pick(1, 1, 0.9, 0.75)))
