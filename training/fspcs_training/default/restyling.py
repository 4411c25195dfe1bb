"""Making encoded rooms as hard as real ones.

Real objects of one class differ far more than the generator's do, and the context network misreads them
more often. Without this, both networks would learn to trust only close matches.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array

from coseg.devices import CPU
from coseg.encoders import Superpoints
from coseg.encoders.context import with_reading
from coseg.encoders.context.graph import levels
from coseg.encoders.context.network import ContextNetwork, Reading
from coseg.pointops import group_mean, knn, renumber, unit_rows
from fspcs_training.default.room import Room
from fspcs_training.progress import counted


def restyled(
    scene: Superpoints, donor: Superpoints, strength: float, rng: np.random.Generator
) -> Superpoints:
    """The scene with the donor's features blended in: at a strength of 1, as much as there was."""
    blend = _patches(scene, scene.regions[1])
    pairs = donor.features[rng.integers(len(donor), size=(2, blend.shape[1]))]
    style = blend @ (np.float32(strength / 2**0.5) * (pairs[0] - pairs[1]))
    # Averaging over an object takes out a part of what varies across it.
    whole = 0.5 * style + 0.5 * group_mean(style, scene.regions[3])[scene.regions[3]]
    features, object_features = unit_rows(scene.features + style), unit_rows(scene.object_features + whole)
    return replace(scene, features=features, object_features=object_features)


def mistaken(
    scene: Superpoints, strength: float, hidden: Sequence[int], rng: np.random.Generator
) -> Superpoints:
    """The scene with its kinds drawn into doubt, and the `hidden` ones as if never seen in training."""
    blend = _patches(scene, scene.regions[rng.choice([1, 3])])
    noise = blend @ rng.normal(0, strength, (blend.shape[1], scene.kinds.shape[1])).astype("f4")
    kinds = scene.kinds ** (1 - 0.3 * strength) * np.exp(noise)
    kinds[:, list(hidden)] = 0
    regions = scene.regions.copy()
    regions[4] = renumber(kinds.argmax(axis=1))
    return replace(scene, kinds=unit_rows(kinds), regions=regions)


def smudged(room: Room, rng: np.random.Generator) -> Room:
    """The room with labels that spill over edges here and there, as people's do.

    A late stroke often lands on such a spot. The head must not take it to mean the whole floor.
    """
    points = room.encoded.scene.points
    spots = rng.integers(len(points), size=rng.integers(1, 7000))
    gaps, near = knn(points, points[spots], 32)
    at_edge = (room.instance[near[:, :8]] != room.instance[spots, None]).any(axis=1)
    spot, place = np.nonzero(at_edge[:, None] & (gaps < rng.uniform(0.03, 0.13, (len(spots), 1))))
    source = np.arange(len(points))
    source[near[spot, place]] = spots[spot]
    return replace(room, kind=room.kind[source], instance=room.instance[source], part=room.part[source])


@torch.no_grad()
def with_readings(rooms: list[Room], network: ContextNetwork) -> list[Room]:
    """Each room read twice by a network that has learned it by heart, and so is shown it in disguise."""
    rng, read = np.random.default_rng(0), []
    for index, room in enumerate(counted(rooms, "Reading scenes")):
        scene, donor = room.encoded.superpoints, rooms[index - 1].encoded.superpoints
        graph, blend, readings = levels(scene.on(CPU)), _patches(scene, scene.regions[0]), []
        for strength in rng.uniform([0.5, 1.8], [1.8, 3.2]):
            kinds, votes, bonds = network(restyled(scene, donor, strength, rng).on(CPU), *graph)
            doubt = torch.from_numpy(blend @ rng.normal(0, 0.4 * strength, (blend.shape[1], 1)).astype("f4"))
            readings.append(with_reading(scene, Reading(kinds, votes, bonds + doubt)))
        read.append(replace(room, readings=readings))
    return read


def _patches(scene: Superpoints, region: np.ndarray) -> csr_array:
    """(S, regions + 1) share of each region at each superpoint, blurred. The last covers the whole scene."""
    count, degree = scene.neighbours.shape
    columns = np.column_stack([region[scene.neighbours], np.full(count, region.max() + 1)])
    weights = np.tile(np.array([*[1 / degree] * degree, 0.5], "f4"), count)
    return csr_array((weights, columns.ravel(), np.arange(0, columns.size + 1, degree + 1)))
