"""Generated rooms as a small detection dataset."""

import numpy as np

from coseg.detector.rooms import turned, wall_angle
from fspcs_training.detection.scenes import BoxScene
from fspcs_training.generator import KINDS, generate_room

NAMES = (
    *("chair", "armchair", "table", "desk", "cabinet", "bookshelf", "wardrobe", "fridge"),
    *("bed", "sofa", "toilet", "bathtub"),
)
_ROOM_TYPES = ("bedroom", "bathroom", "lounge", "office", "kitchen")
_POINTS = 8000
_FEWEST_POINTS = 10  # an object with fewer was as good as missed by the scanner


def generated_scene(seed: int) -> BoxScene:
    """A room with its walls along the axes, as ScanNet's are."""
    room = generate_room(seed, room_type=_ROOM_TYPES[seed % len(_ROOM_TYPES)], points=_POINTS)
    classes = np.array([NAMES.index(kind) if kind in NAMES else -1 for kind in KINDS])[room.kind]
    classes[np.bincount(room.instance)[room.instance] < _FEWEST_POINTS] = -1
    return BoxScene.from_instances(turned(room.points, -wall_angle(room.points)), room.instance, classes)
