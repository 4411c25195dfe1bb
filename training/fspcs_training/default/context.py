"""What the context network learns from: each superpoint's kind, its object's centre, and its bonds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from coseg.devices import CPU
from coseg.encoders import Superpoints
from coseg.encoders.context.graph import levels
from coseg.encoders.context.network import ContextNetwork
from coseg.pointops import group_mean, renumber
from fspcs_training.default.loop import Losses
from fspcs_training.default.restyling import restyled
from fspcs_training.default.room import Room

_WIDEST_OBJECT = 1.0  # standard deviation in working units; a wall or a floor has no centre to vote for


@dataclass(frozen=True, eq=False)
class Targets:
    """What a scene of S superpoints with K neighbours each should be read as.

    Attributes:
        kinds: (S, kinds) shares; zero where unknown.
        bonds: (S, K) in 0..1.
        votes: (S, 3).
        voters: (S,) how much each vote counts; 0 where nothing is known of a superpoint.
    """

    scene: Superpoints
    kinds: np.ndarray
    bonds: np.ndarray
    votes: np.ndarray
    voters: np.ndarray


def context_losses(network: ContextNetwork, targets: list[Targets]) -> Losses:
    graphs = [levels(each.scene.on(CPU)) for each in targets]
    # Rare kinds count for more, though not as much as to make up for their rarity.
    totals = _tensor(np.sum([each.kinds.sum(axis=0) for each in targets], axis=0))
    weights = (totals + totals.sum() / 2000) ** -0.4
    weights *= totals.sum() / (weights @ totals)

    def losses(rng: np.random.Generator) -> Iterator[Tensor]:
        while True:
            index, donor = rng.integers(len(targets), size=2)
            wanted = targets[index]
            scene = restyled(wanted.scene, targets[donor].scene, rng.uniform(0, 1.5), rng)
            if rng.random() < 0.2:  # so that geometry alone must do
                scene = replace(scene, features=np.zeros_like(scene.features))
            kinds, votes, bonds = network(scene.on(CPU), *graphs[index])

            known, voters = wanted.voters > 0, _tensor(wanted.voters)
            judged = _tensor(scene.seams[..., -1] * known[:, None] * known[scene.neighbours])
            yield (
                functional.cross_entropy(kinds, _tensor(wanted.kinds), weights)
                + 3 * functional.binary_cross_entropy_with_logits(bonds, _tensor(wanted.bonds), judged)
                + 2 * (votes - _tensor(wanted.votes)).norm(dim=1) @ voters / voters.sum()
            )

    return losses


def generated_targets(room: Room, kinds: int) -> Targets:
    scene, points = room.encoded.superpoints, room.encoded.scene.points
    instance = renumber(room.instance)
    own, centres = _shares(room, instance, instance.max() + 1).argmax(axis=1), group_mean(points, instance)
    compact = group_mean((points - centres[instance]) ** 2, instance).sum(axis=1) < _WIDEST_OBJECT**2
    return Targets(
        scene,
        _shares(room, room.kind, kinds),
        own[:, None] == own[scene.neighbours],
        (centres[own] - scene.positions) * compact[own, None],
        np.where(compact[own], 1, 0.05) * (room.encoded.row_counts > 0),
    )


def labelled_targets(room: Room, classes: int) -> Targets:
    """A user's classes as further kinds. Where labels say nothing, the room's present reading stands."""
    scene, shares = room.encoded.superpoints, _shares(room, room.kind, 1 + classes)
    before = scene.kinds**4 / (scene.kinds**4).sum(axis=1, keepdims=True)
    own = shares.argmax(axis=1)
    return Targets(
        scene,
        np.hstack([before * shares[:, :1], shares[:, 1:]]),
        scene.bonds * (own[:, None] == own[scene.neighbours]),
        scene.centres - scene.positions,
        room.encoded.row_counts > 0,
    )


def _shares(room: Room, labels: np.ndarray, width: int) -> np.ndarray:
    """(S, width) share of each superpoint's rows that has each of the (N,) labels."""
    rows = room.encoded.row_counts
    cells = room.encoded.superpoint_of_row.astype(int) * width + labels
    return (
        np.bincount(cells, minlength=len(rows) * width).reshape(-1, width) / rows[:, None].clip(1)
    ).astype("f4")


def _tensor(values: np.ndarray) -> Tensor:
    return torch.from_numpy(values).float()
