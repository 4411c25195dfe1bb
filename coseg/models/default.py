"""The default configuration: the `views` encoder, and a head that is free of the number of classes."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch

from coseg.devices import CPU
from coseg.encoders import Draft, EncodedScene, Progress, views
from coseg.encoders.cloud import make_cloud
from coseg.encoders.context import in_context
from coseg.encoders.views.image_model import ImageModel
from coseg.errors import CosegError
from coseg.head.correlation import Correlator
from coseg.head.network import Head
from coseg.head.paint import Paint
from coseg.head.prototypes import Prototypes
from coseg.models.default_weights import DefaultWeights
from coseg.scene import Scene
from coseg.support import Example, Shot

_DRAFT_VIEWS = 0.25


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

    def __init__(
        self,
        weights: DefaultWeights,
        device: torch.device,
        image_model: str | Path | None,
        quality: str | None,
    ) -> None:
        quality = quality or ("high" if device.type == "cuda" else "standard")
        if quality not in views.QUALITIES:
            raise CosegError(f"There is no quality {quality!r}. Use {' or '.join(views.QUALITIES)}.")
        self.weights, self.head, self.quality = weights, weights.head.to(device), views.QUALITIES[quality]
        self.image_model = ImageModel(image_model or weights.image_model, device)
        self.encoder = f"views-{views.VERSION}-{quality}-{weights.encoder_digest}-{self.image_model.identity}"

    @property
    def knows_image_model(self) -> bool:
        """Whether its features are those that the projection and the context network were fitted to."""
        return self.image_model.load().width == len(self.weights.projection.mean)

    def load(self) -> None:
        self.image_model.load()

    def encode(self, scene: Scene, progress: Progress, draft: Draft | None) -> EncodedScene:
        progress(0.0, "Loading the image model")
        self.load()
        with suppress(torch.OutOfMemoryError):
            return self._encode(scene, self.head.device, progress, draft)
        # The scene is too large for the GPU, which may still have room for the image model alone.
        return self._encode(scene, CPU, progress, draft)

    @torch.inference_mode()
    def _encode(
        self, scene: Scene, device: torch.device, progress: Progress, draft: Draft | None
    ) -> EncodedScene:
        def from_views_so_far() -> EncodedScene:
            lifted = viewing.lifted()
            superpoints = lifted.superpoints(self.weights.projection)
            if context:
                superpoints = in_context(superpoints, context, by_look=self.knows_image_model)
            return EncodedScene(scene, superpoints, lifted.superpoint_of_row, self.encoder)

        progress(0.03, "Choosing views")
        context = copy.deepcopy(self.weights.context).to(device) if self.weights.context else None
        viewing = views.Viewing(make_cloud(scene, device), self.image_model, self.quality)
        viewing.look(0, _DRAFT_VIEWS, progress)
        if draft:
            draft(replace(from_views_so_far(), is_draft=True))
        viewing.look(_DRAFT_VIEWS, 1, progress)
        progress(0.9, "Finding superpoints")
        return from_views_so_far()

    def shot(self, example: Example, classes: tuple[int, ...]) -> PaintedShot | None:
        paint = Paint.from_rows(*example, classes)
        return PaintedShot(example, classes, paint, self.head) if paint.touched.any() else None

    def lesson(self, shots: Sequence[PaintedShot]) -> Lesson:
        return Lesson(shots)

    def logits(self, encoded: EncodedScene, lesson: Lesson, own: PaintedShot | None) -> torch.Tensor:
        if own:
            logits = self.head.painted(
                own.paint, [shot.prototypes for shot in lesson.shots if shot is not own]
            )
        else:
            logits = self.head(encoded.superpoints, lesson.correlator)
        return self.head.confidence(logits, painted=own is not None)
