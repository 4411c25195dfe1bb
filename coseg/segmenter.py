"""The model: encode a scene once, learn from paint, segment any scene."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import torch

from coseg.cache import EncodingCache
from coseg.devices import choose_device, keep_freed_memory, memory_advice
from coseg.encoders import Draft, EncodedScene, Progress
from coseg.errors import CosegError, LabelError
from coseg.models import open_model
from coseg.prediction import Prediction
from coseg.scene import Scene
from coseg.support import Example, Shot, Support
from fspcs_assets import DEFAULT_WEIGHTS

MAX_CLASSES = 500


class Segmenter:
    """COSeg in either configuration. One thread may learn and segment while another encodes.

    Args:
        weights: A checkpoint; by default the one that ships.
        image_model: A hub name or a folder; by default the one that the weights were trained with.
        quality: "standard", or "high", which looks at more and larger views; by default high on CUDA.
        device: A torch device; by default CUDA where there is one.
        cache: Where to keep encodings; by default nowhere.
    """

    @memory_advice()
    def __init__(
        self,
        weights: str | Path | None = None,
        *,
        image_model: str | Path | None = None,
        quality: str | None = None,
        device: str | torch.device | None = None,
        cache: EncodingCache | None = None,
    ) -> None:
        keep_freed_memory()
        self.device = choose_device(device)
        self.model = open_model(Path(weights or DEFAULT_WEIGHTS), self.device, image_model, quality)
        self.encoder, self._cache = self.model.encoder, cache
        self._latest: Mapping[str, Shot] = {}

    def is_cached(self, scene: Scene) -> bool:
        return self._cache is not None and self._cache.has(scene, self.encoder)

    @memory_advice()
    def encode(
        self, scene: Scene, *, progress: Progress | None = None, draft: Draft | None = None
    ) -> EncodedScene:
        """The slow step. `progress` is called with a fraction and a stage, and may raise to cancel.

        `draft` may be called on the way with a rougher encoding, from the first views.
        Raises `ImageModelError` if the image model is not available.
        """
        if not scene.valid.any():
            raise CosegError(f"{scene.path}: no point has finite coordinates. Export the scan again.")
        report = progress or (lambda fraction, stage: None)
        encoded = self._cache.get(scene, self.encoder) if self._cache else None
        if encoded is None:
            encoded = self.model.encode(scene, report, draft)
            if self._cache:
                self._cache.put(encoded)
        report(1.0, "Encoded")
        return encoded

    @memory_advice()
    def learn(self, examples: Iterable[tuple]) -> Support:
        """Learn from `(encoded, labels)` or `(encoded, labels, rejected)`, as `Example` describes them.

        Scenes whose paint is the same as in the previous call cost next to nothing.
        """
        by_scene: dict[str, Example] = {}
        for example in (Example(*given).checked() for given in examples):
            self.check_encoder(example.encoded.encoder)
            key = example.encoded.scene.content_hash
            by_scene[key] = by_scene[key].merged(example) if key in by_scene else example
        classes = tuple(
            sorted({int(k) for e in by_scene.values() for k in np.unique(e.labels[e.labels > 0])})
        )
        if not classes:
            raise LabelError("No class is painted. Give some points a label of 1 or more.")
        if len(classes) > MAX_CLASSES:
            raise LabelError(
                f"The labels hold {len(classes):,} classes, over the limit of {MAX_CLASSES}. Merge some."
            )

        shots = {
            key: shot for key, example in by_scene.items() if (shot := self._shot(key, example, classes))
        }
        self._latest = shots
        return Support(classes, shots, self.encoder, self.model.lesson(list(shots.values())))

    @memory_advice()
    @torch.inference_mode()
    def segment(
        self, encoded: EncodedScene, support: Support, *, thresholds: Mapping[int, float] | None = None
    ) -> Prediction:
        """Find the support's classes in a scene, which may be one of those that were painted."""
        self.check_encoder(encoded.encoder)
        self.check_encoder(support.encoder)
        shot = support.shots.get(encoded.scene.content_hash)
        if shot and shot.example.encoded.is_draft and not encoded.is_draft:
            raise CosegError(f"{encoded.scene.path}: this support was learned from its draft. Learn again.")
        if shot:  # its paint is on the superpoints of the encoding that was learned from
            encoded = shot.example.encoded
        scores = self.model.logits(encoded, support.lesson, shot).softmax(dim=1).cpu().numpy()
        return Prediction(
            encoded, support.classes, scores, dict(thresholds or {}), shot.example if shot else None
        )

    def _shot(self, key: str, example: Example, classes: tuple[int, ...]) -> Shot | None:
        if (
            (known := self._latest.get(key))
            and known.classes == classes
            and known.example.same_paint(example)
        ):
            return known
        return self.model.shot(example, classes)

    def check_encoder(self, encoder: str) -> None:
        """Refuse an encoding or a support that this model did not make."""
        if encoder != self.encoder:
            raise CosegError(f"This was encoded with {encoder}, not {self.encoder}. Encode it again.")
