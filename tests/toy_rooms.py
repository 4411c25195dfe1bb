"""Scenes so plain that seconds of training can learn them: coloured slabs above a grey floor."""

import numpy as np
from typer.testing import CliRunner

import coseg
from fspcs_app.cli import app

COLORS = {
    **{"red": (230, 20, 20), "blue": (20, 20, 230), "green": (20, 230, 20), "yellow": (230, 230, 20)},
    **{"cyan": (20, 230, 230), "magenta": (230, 20, 230), "orange": (240, 130, 20), "violet": (130, 20, 240)},
}
NAMES = dict(enumerate(COLORS, 1))


def succeed(*arguments):
    """Run a command in this process, and return what it printed."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def toy_room(seed):
    """Points, colours and labels of 4 x 2 blocks. Each has two slabs, and the room has every class."""
    rng, parts = np.random.default_rng(seed), []
    pairs = np.concatenate([rng.permutation(8), rng.permutation(8)]).reshape(8, 2) + 1
    for (x, y), pair in zip(np.ndindex(4, 2), pairs, strict=True):
        parts.append((rng.random((700, 3)) * (1, 1, 0.01) + (x, y, 0), np.zeros(700, int)))
        for side, key in enumerate(pair):
            corner = (x + 0.05 + side / 2, y + 0.1, rng.uniform(0.4, 1.2))
            parts.append((rng.random((350, 3)) * (0.4, 0.8, 0.01) + corner, np.full(350, key)))
    points, labels = map(np.concatenate, zip(*parts, strict=True))
    colors = np.array([(128, 128, 128), *COLORS.values()])[labels] + rng.integers(-10, 10, points.shape)
    return points.astype("f4"), colors.astype("u1"), labels


def write_labelled(path, points, colors, labels, names):
    scene, labels = coseg.Scene.from_arrays(points, colors), np.array(labels)
    sources = np.where(labels >= 0, coseg.Source.PAINTED, coseg.Source.NONE)
    coseg.write_scene(path, scene, labels=labels, confidence=labels >= 0, sources=sources, names=names)
