"""The generator's rooms as a dataset, for trying the pipeline without anyone's data."""

from collections.abc import Iterator

import numpy as np

import coseg
from fspcs_training.datasets.labelled import LabelledScene
from fspcs_training.generator import KINDS, generate_room

_FIRST_SEED = 500_000  # apart from the rooms that the default weights were trained on


def scenes(count: int) -> Iterator[LabelledScene]:
    """Clutter is no class, as in S3DIS."""
    names = {key: name for key, name in enumerate(KINDS, 1) if name != "clutter"}
    for seed in range(_FIRST_SEED, _FIRST_SEED + count):
        room = generate_room(seed, points=120_000)
        labels = np.where(room.kind == KINDS.index("clutter"), 0, room.kind + 1)
        yield LabelledScene(f"room-{seed}", coseg.Scene.from_arrays(room.points, room.colors), labels, names)
