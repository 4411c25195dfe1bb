"""The learned 3D part of the `views` encoder: what each superpoint is, and which object it is part of."""

from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array

from coseg.encoders.context.bonding import bonded_groups
from coseg.encoders.context.graph import levels
from coseg.encoders.context.network import ContextNetwork, Reading
from coseg.encoders.encoded import Superpoints
from coseg.pointops import unit_rows

_SOFTNESS = 2.0  # the runners-up say much about a thing of no known kind


@torch.inference_mode()
def in_context(scene: Superpoints, network: ContextNetwork, *, by_look: bool = True) -> Superpoints:
    """Fill in what `describe` left neutral. Without `by_look`, the network goes by geometry alone."""
    shown = scene if by_look else replace(scene, features=np.zeros_like(scene.features))
    return with_reading(scene, network(shown, *levels(scene)))


def with_reading(scene: Superpoints, reading: Reading) -> Superpoints:
    bonds = reading.bonds.sigmoid().numpy() * scene.seams[..., -1]
    kinds = (reading.kinds / _SOFTNESS).softmax(dim=1).sqrt().numpy()
    kinds = unit_rows(_along_bonds(kinds, scene, bonds, 6))
    scene = replace(
        scene,
        kinds=kinds,
        object_features=unit_rows(_along_bonds(scene.features, scene, bonds, 20)),
        centres=scene.positions + reading.votes.numpy(),
        bonds=bonds,
    )
    objects = bonded_groups(scene, np.arange(len(scene)), least=0.8, reach=0.8)
    likeliest = np.unique(kinds.argmax(axis=1), return_inverse=True)[1]
    return replace(scene, regions=np.vstack([scene.regions[:3], objects, likeliest], dtype=np.int32))


def _along_bonds(values: np.ndarray, scene: Superpoints, bonds: np.ndarray, steps: int) -> np.ndarray:
    """Let (S, d) values spread, but only where a bond is all but sure."""
    weights = np.column_stack([np.full(len(scene), 0.3, np.float32), bonds**4])
    weights /= weights.sum(axis=1, keepdims=True)
    columns = np.column_stack([np.arange(len(scene)), scene.neighbours])
    step = csr_array((weights.ravel(), columns.ravel(), np.arange(0, weights.size + 1, weights.shape[1])))
    for _ in range(steps):
        values = step @ values
    return values
