"""Generated rooms as a small detection dataset."""

from pathlib import Path

import numpy as np

from coseg.detector.rooms import turned, wall_angle
from fspcs_training.detection.dataset import Benchmark, write_dataset
from fspcs_training.detection.scenes import BoxScene
from fspcs_training.generator import KINDS, generate_room
from fspcs_training.progress import counted

_BASE = ("chair", "armchair", "table", "desk", "cabinet", "bookshelf", "wardrobe", "fridge")
_NOVEL = ("bed", "sofa", "toilet", "bathtub")
BENCHMARK = Benchmark(_BASE + _NOVEL, (_NOVEL,))
_FIRST_TRAINING_SEED, _FIRST_VALIDATION_SEED = 1_000_000, 1000
_ROOM_TYPES = ("bedroom", "bathroom", "lounge", "office", "kitchen")
_POINTS = 8000
_FEWEST_POINTS = 10  # an object with fewer was as good as missed by the scanner


def prepare(out: Path, training: int, validation: int) -> str:
    """Generate so many rooms. Those for validation are the same however many there are for training."""
    seeds = [(_FIRST_TRAINING_SEED + number, False) for number in range(training)]
    seeds += [(_FIRST_VALIDATION_SEED + number, True) for number in range(validation)]
    scenes = (
        (f"room-{seed}", held_out, _scene(seed)) for seed, held_out in counted(seeds, "Generating rooms")
    )
    return write_dataset(out, BENCHMARK, scenes)


def _scene(seed: int) -> BoxScene:
    """A room with its walls along the axes, as ScanNet's are."""
    room = generate_room(seed, room_type=_ROOM_TYPES[seed % len(_ROOM_TYPES)], points=_POINTS)
    names = BENCHMARK.names
    classes = np.array([names.index(kind) if kind in names else -1 for kind in KINDS])[room.kind]
    classes[np.bincount(room.instance)[room.instance] < _FEWEST_POINTS] = -1
    return BoxScene.from_instances(turned(room.points, -wall_angle(room.points)), room.instance, classes)
