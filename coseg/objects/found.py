"""The objects of one scene, whichever model found them."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Objects:
    """n objects, where n may be 0. Object i has the instance id i + 1.

    Attributes:
        boxes: (n, 7) float64 in the frame of `Scene.points`, as `coseg.objects.boxes` lays them out.
        classes: (n,) class ids, from 1.
        scores: (n,) in 0..1. They rank the objects of a class, also across scenes.
        instances: (N,) int32 instance id of each row of the scene; 0 where it is in no object.
    """

    boxes: np.ndarray
    classes: np.ndarray
    scores: np.ndarray
    instances: np.ndarray = field(repr=False)

    def __len__(self) -> int:
        return len(self.boxes)
