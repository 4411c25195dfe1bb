"""The default configuration: the `views` encoder, and a head that is free of the number of classes."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import torch

from coseg.checkpoint import Checkpoint, open_checkpoint
from coseg.encoders import EncodedScene, views
from coseg.encoders.views.image_model import ImageModel
from coseg.head.correlation import Correlator
from coseg.head.network import Head, HeadConfig
from coseg.head.paint import Paint
from coseg.head.prototypes import Prototypes
from coseg.scene import Scene
from coseg.support import Example, Shot


@dataclass(frozen=True, eq=False)
class DefaultWeights:
    head: Head
    projection: views.Projection
    image_model: str

    def save(self, path: Path) -> None:
        tensors = {f"head.{name}": value for name, value in self.head.state_dict().items()}
        tensors |= {name: torch.tensor(value) for name, value in asdict(self.projection).items()}
        settings = {"image_model": self.image_model, "head": asdict(self.head.config)}
        Checkpoint("default", settings, tensors).save(path)

    @classmethod
    def load(cls, path: Path) -> "DefaultWeights":
        with open_checkpoint(path, "default") as checkpoint:
            return cls.from_checkpoint(checkpoint)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "DefaultWeights":
        tensors = dict(checkpoint.tensors)
        projection = views.Projection(tensors.pop("mean").numpy(), tensors.pop("matrix").numpy())
        head = Head(HeadConfig(**checkpoint.settings["head"]))
        head.load_state_dict({name.removeprefix("head."): value for name, value in tensors.items()})
        return cls(head.eval(), projection, checkpoint.settings["image_model"])


@dataclass(frozen=True, eq=False)
class PaintedShot(Shot):
    paint: Paint
    head: Head

    @cached_property
    def prototypes(self) -> Prototypes:
        """Made when another scene first needs them, so that a stroke costs one pass of the head, not two."""
        return self.head.prototypes(self.paint)


@dataclass(frozen=True, eq=False)
class Lesson:
    shots: Sequence[PaintedShot]

    @cached_property
    def correlator(self) -> Correlator:
        """All shots' prototypes, for scenes that have no paint of their own."""
        pooled = Prototypes.pool([shot.prototypes for shot in self.shots])
        return Correlator(pooled, self.shots[0].head.device)


class DefaultModel:
    """A `Model`. `image_model` replaces the one that the weights were trained with."""

    def __init__(self, weights: DefaultWeights, device: torch.device, image_model: str | Path | None) -> None:
        self.head, self.projection = weights.head.to(device), weights.projection
        self.image_model = ImageModel(image_model or weights.image_model, device)
        fitted = hashlib.sha256(self.projection.matrix.tobytes()).hexdigest()[:8]
        self.encoder = f"views-{views.VERSION}-{fitted}-{self.image_model.identity}"

    def load(self) -> None:
        self.image_model.load()

    def encode(self, scene: Scene, progress: views.Progress) -> EncodedScene:
        return views.lift(scene, self.image_model, progress).encode(scene, self.projection, self.encoder)

    def shot(self, example: Example, classes: tuple[int, ...]) -> PaintedShot | None:
        paint = Paint.from_rows(*example, classes)
        return PaintedShot(example, classes, paint, self.head) if paint.touched.any() else None

    def lesson(self, shots: Sequence[PaintedShot]) -> Lesson:
        return Lesson(shots)

    def logits(self, encoded: EncodedScene, lesson: Lesson, own: PaintedShot | None) -> torch.Tensor:
        if own:
            return self.head.painted(own.paint, [shot.prototypes for shot in lesson.shots if shot is not own])
        return self.head(encoded.superpoints, lesson.correlator)
