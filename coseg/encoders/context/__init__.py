"""The learned 3D part of the `views` encoder: what each superpoint is, and which object it is part of."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from coseg.encoders.context.bonding import bonded_groups
from coseg.encoders.context.graph import levels
from coseg.encoders.context.network import ContextNetwork, Reading
from coseg.encoders.encoded import Superpoints, Tensors
from coseg.pointops import renumber, unit_rows

_SOFTNESS = 2.0  # the runners-up say much about a thing of no known kind


@torch.inference_mode()
def in_context(scene: Superpoints, network: ContextNetwork, *, by_look: bool = True) -> Superpoints:
    """Fill in what `describe` left neutral. Without `by_look`, the network goes by geometry alone."""
    shown = scene if by_look else replace(scene, features=np.zeros_like(scene.features))
    tensors = shown.on(network.kinds.weight.device)
    return with_reading(scene, network(tensors, *levels(tensors)))


def with_reading(scene: Superpoints, reading: Reading) -> Superpoints:
    tensors = scene.on(reading.bonds.device)
    bonds = reading.bonds.sigmoid() * tensors.seams[..., -1]
    read = {
        "kinds": _along_bonds((reading.kinds / _SOFTNESS).softmax(dim=1).sqrt(), tensors, bonds, 6),
        "object_features": _along_bonds(tensors.features, tensors, bonds, 20),
        "centres": tensors.positions + reading.votes,
        "bonds": bonds,
    }
    scene = replace(scene, **{name: values.cpu().numpy() for name, values in read.items()})
    objects = bonded_groups(scene, np.arange(len(scene)), least=0.8, reach=0.8)
    likeliest = renumber(scene.kinds.argmax(axis=1))
    return replace(scene, regions=np.vstack([scene.regions[:3], objects, likeliest], dtype=np.int32))


def _along_bonds(values: Tensor, scene: Tensors, bonds: Tensor, steps: int) -> Tensor:
    """Let (S, d) unit vectors spread, but only where a bond is all but sure."""
    weights = functional.normalize(functional.pad(bonds**4, (1, 0), value=0.3), p=1)
    rows = torch.column_stack([torch.arange(len(values), device=values.device), scene.neighbours])
    for _ in range(steps):
        values = functional.embedding_bag(rows, values, mode="sum", per_sample_weights=weights)
    return unit_rows(values)
