"""The configurations of COSeg, each behind the one protocol that `Segmenter` drives."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import torch

from coseg.checkpoint import open_checkpoint
from coseg.encoders import Draft, EncodedScene, Progress
from coseg.errors import CosegError
from coseg.models.default import DefaultModel
from coseg.models.default_weights import DefaultWeights
from coseg.models.paper import PaperModel
from coseg.models.paper_network import PaperNetwork
from coseg.scene import Scene
from coseg.support import Example, Shot


class Model(Protocol):
    """Inputs are already checked. A shot and a lesson are of the model's own types.

    Attributes:
        encoder: Names all that shapes an encoding.
    """

    encoder: str

    def load(self) -> None:
        """Fetch whatever encoding needs beyond the checkpoint."""

    def encode(self, scene: Scene, progress: Progress, draft: Draft | None) -> EncodedScene:
        """A model that has no rough encoding to give need not call `draft`."""

    def shot(self, example: Example, classes: tuple[int, ...]) -> Shot | None:
        """One painted scene, made ready; None if it says nothing. It is kept while its paint stays."""

    def lesson(self, shots: Sequence[Any]) -> Any:
        """All shots together. Called at every stroke, so it leaves its work until that is needed."""

    def logits(self, encoded: EncodedScene, lesson: Any, own: Any) -> torch.Tensor:
        """(S, 1 + classes), background first. `own` is this scene's shot, or None."""


def open_model(
    path: Path, device: torch.device, image_model: str | Path | None, quality: str | None
) -> Model:
    with open_checkpoint(path, "default", "paper") as checkpoint:
        if checkpoint.configuration == "paper":
            if image_model or quality:
                raise CosegError(f"{path}: this model takes no views. Leave out --image-model and --quality.")
            return PaperModel(PaperNetwork.from_checkpoint(checkpoint), device)
        weights = DefaultWeights.from_checkpoint(checkpoint)
    return DefaultModel(weights, device, image_model, quality)
