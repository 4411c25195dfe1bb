"""Toy rooms, and a detector small enough to learn them in seconds."""

import numpy as np
import torch

from coseg.detector import Detector, NetworkConfig
from coseg.detector.network import Network
from coseg.detector.prototypes import Examples
from fspcs_training import settings
from fspcs_training.detection.dataset import Benchmark
from fspcs_training.detection.recipe import Recipe
from fspcs_training.detection.scenes import BoxScene

SIZES = {"crate": (0.6, 0.6, 0.5), "pillar": (0.4, 0.4, 1.6), "locker": (0.7, 0.7, 1.0)}
TOYS = Benchmark(tuple(SIZES), (("locker",),))
TINY = [
    "network.points=512",
    "network.levels=[{centres=96, radius=0.4, neighbours=8, widths=[16]},"
    " {centres=24, radius=0.8, neighbours=8, widths=[32]},"
    " {centres=8, radius=1.5, neighbours=4, widths=[32]}]",
    "network.proposals={centres=24, neighbours=4, widths=[32]}",
    *("network.seed_width=32", "network.bank_size=8", "network.shots=3", "network.span=5"),
    *("ways=3", "batch=4", "schedule.precision=float32"),
]


def tiny_settings(*changes):
    return settings.overridden(settings.load("fs-generated"), [*TINY, *changes])


def tiny_recipe(*changes):
    return Recipe.model_validate(tiny_settings(*changes))


def tiny_detector(*changes):
    """With random weights."""
    torch.manual_seed(0)
    network = Network(NetworkConfig.model_validate(tiny_settings(*changes)["network"]), len(SIZES))
    return Detector(network, TOYS.names, Examples(torch.rand(3, 32), torch.arange(3)))


def toy_room(seed, classes=(0, 1, 2)):
    """A 3 m floor with a skirting board, and up to four blocks on it."""
    rng = np.random.default_rng(seed)
    floor, wall = rng.random((500, 3)) * (3, 3, 0.005), rng.random((120, 3)) * (3, 0.005, 0.1)
    parts, instances = [floor, wall], [np.full(620, -1)]
    corners = rng.permutation([(0.8, 0.9), (0.8, 2.3), (2.2, 0.9), (2.2, 2.3)])
    for number, (key, corner) in enumerate(zip(classes, corners, strict=False)):
        unit = rng.random((150, 3))
        faces = rng.integers(5, size=150)  # all but the bottom
        unit[np.arange(150), faces // 2] = 1 - faces % 2
        place = (*(corner + rng.uniform(-0.2, 0.2, 2)), 0)
        parts.append((unit - (0.5, 0.5, 0)) * SIZES[TOYS.names[key]] + place)
        instances.append(np.full(150, number))
    instances = np.concatenate(instances)
    return BoxScene.from_instances(np.concatenate(parts), instances, np.array([*classes, -1])[instances])
