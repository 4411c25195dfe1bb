"""A scene with boxes: how it is made, stored, augmented and batched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from coseg.detector.rooms import floor_height, sample, turned
from coseg.errors import FileError
from coseg.io.atomic import atomic_write
from coseg.objects import box_contains
from fspcs_training.detection.recipe import Augmentation

VERSION = 1
_OWNERS = 3


@dataclass(frozen=True, eq=False)
class BoxScene:
    """
    Attributes:
        points: (N, 3) float32 metres, z up, the floor at zero.
        owners: (N, 3) the boxes that each point votes for, the first being its object; then -1.
        boxes: (M, 7) float32, as in `coseg.objects`.
        classes: (M,) from 0.
        oriented: Whether the boxes have headings. Otherwise each is its object's extent along the axes.
    """

    points: np.ndarray
    owners: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray
    oriented: bool

    @classmethod
    def from_instances(cls, points: np.ndarray, instances: np.ndarray, classes: np.ndarray) -> "BoxScene":
        """From each point's instance id and class, (N,) both. A negative one means no object."""
        inside = (instances >= 0) & (classes >= 0)
        owners = np.full((len(points), _OWNERS), -1, np.int16)
        _, first, owners[inside, 0] = np.unique(instances[inside], return_index=True, return_inverse=True)
        points = (points - (0, 0, floor_height(points))).astype(np.float32)
        return cls(points, owners, _extents(points, owners[:, 0], len(first)), classes[inside][first], False)

    @classmethod
    def from_boxes(cls, points: np.ndarray, boxes: np.ndarray, classes: np.ndarray) -> "BoxScene":
        """From (M, 7) boxes with headings. A point belongs to the first three that contain it."""
        owners, taken = np.full((len(points), _OWNERS), -1, np.int16), np.zeros(len(points), int)
        for index, box in enumerate(boxes):
            rows = np.flatnonzero(box_contains(box, points) & (taken < _OWNERS))
            owners[rows, taken[rows]] = index
            taken[rows] += 1
        floor = np.array([0, 0, floor_height(points), 0, 0, 0, 0])
        return cls((points - floor[:3]).astype("f4"), owners, (boxes - floor).astype("f4"), classes, True)

    @classmethod
    def load(cls, path: Path) -> "BoxScene":
        try:
            with np.load(path) as stored:
                if stored["version"] > VERSION:
                    raise FileError(f"{path}: was prepared by a later fspcs. Upgrade it.")
                arrays = {name: stored[name] for name in ("points", "owners", "boxes", "classes")}
                return cls(**arrays, oriented=bool(stored["oriented"]))
        except (OSError, EOFError, KeyError, ValueError, BadZipFile) as error:
            raise FileError(f"{path}: is not a scene with boxes. Delete it and prepare it again.") from error

    def save(self, path: Path) -> None:
        with atomic_write(path) as file:
            np.savez(file, version=VERSION, **vars(self))

    def labelling(self, kept: np.ndarray) -> "BoxScene":
        """With only the (M,) bool `kept` boxes. The other objects stay, as background."""
        owners = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int16)[self.owners]
        owners = np.take_along_axis(owners, np.argsort(owners < 0, axis=1, kind="stable"), axis=1)
        return replace(self, owners=owners, boxes=self.boxes[kept], classes=self.classes[kept])

    def sampled(self, count: int, rng: np.random.Generator) -> "BoxScene":
        rows = sample(len(self.points), count, rng)
        return replace(self, points=self.points[rows], owners=self.owners[rows])

    def augmented(self, how: Augmentation, rng: np.random.Generator) -> "BoxScene":
        signs = np.ones(3, np.float32)
        signs[list(how.flips)] = rng.choice([-1, 1], len(how.flips))
        angle, scale = np.radians(how.degrees) * rng.uniform(-1, 1), 1 + how.scaling * rng.uniform(-1, 1)

        def moved(places: np.ndarray) -> np.ndarray:
            return turned(places * signs, angle) * scale

        points = moved(self.points)
        if not self.oriented:
            return replace(self, points=points, boxes=_extents(points, self.owners[:, 0], len(self.boxes)))
        yaw = np.arctan2(signs[1] * np.sin(self.boxes[:, 6]), signs[0] * np.cos(self.boxes[:, 6])) + angle
        boxes = np.column_stack([moved(self.boxes[:, :3]), self.boxes[:, 3:6] * scale, yaw])
        return replace(self, points=points, boxes=boxes.astype(np.float32))


class Batch(NamedTuple):
    """B scenes of N points each, with their boxes padded to M."""

    points: Tensor  # (B, N, 3)
    owners: Tensor  # (B, N, 3)
    boxes: Tensor  # (B, M, 7)
    classes: Tensor  # (B, M); -1 on padding

    @classmethod
    def of(cls, scenes: Sequence[BoxScene]) -> "Batch":
        def padded(arrays: list[np.ndarray], blank: int) -> Tensor:
            # One blank row more, so that even a batch without objects has something to index.
            filler = torch.full((1, *arrays[0].shape[1:]), blank)
            return pad_sequence([torch.cat([torch.from_numpy(a), filler]) for a in arrays], True, blank)

        return cls(
            torch.from_numpy(np.stack([scene.points for scene in scenes])),
            torch.from_numpy(np.stack([scene.owners for scene in scenes])),
            padded([scene.boxes for scene in scenes], 0),
            padded([scene.classes for scene in scenes], -1),
        )

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(values.to(device) for values in self))

    def owners_of(self, rows: Tensor) -> Tensor:
        """(B, S, 3) which of the B x M boxes these (B, S) of the B x N points belong to, or -1."""
        owners = self.owners.flatten(0, 1)[rows].long()
        starts = self.classes.shape[1] * torch.arange(len(rows), device=rows.device)
        return torch.where(owners < 0, -1, owners + starts[:, None, None])


def _extents(points: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    """(count, 7) axis-aligned boxes round the points of each object. Each has at least one."""
    rows = np.flatnonzero(owner >= 0)
    rows = rows[np.argsort(owner[rows], kind="stable")]
    starts = np.searchsorted(owner[rows], np.arange(count))
    low, high = np.minimum.reduceat(points[rows], starts), np.maximum.reduceat(points[rows], starts)
    return np.column_stack([(low + high) / 2, high - low, np.zeros(count, np.float32)])
