"""The first stage: the backbone learns to tell the base classes apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from coseg import CosegError, FileError
from coseg.checkpoint import Checkpoint, open_checkpoint
from coseg.encoders.stratified.backbone import Level
from coseg.encoders.stratified.blocks import to_batch
from coseg.models.paper_network import PaperNetwork
from coseg.pointops.batched import interpolate
from fspcs_training.segmentation.episodes import Sample, Sampler, numbered
from fspcs_training.segmentation.learner import cross_entropy
from fspcs_training.segmentation.metrics import Overlaps
from fspcs_training.settings import Settings
from fspcs_training.trainer import Job, Schedule


class Pretraining(Settings, frozen=True):
    """`transformer_rate` multiplies the learning rate inside the transformer's blocks."""

    schedule: Schedule
    blocks_per_batch: PositiveInt = 2
    transformer_rate: PositiveFloat = 0.1


def pretraining_job(network: PaperNetwork, sampler: Sampler, stage: Pretraining, settings: dict) -> Job:
    # Always blind to labels: a block has no target class here.
    sampler = replace(sampler, setting=sampler.setting.model_copy(update={"sampling": "uniform"}))
    base = sampler.blocks.base(sampler.setting.fold)
    training, validation = split_blocks([sampler.blocks.eligible[key] for key in base])
    if not training:
        raise CosegError(f"{sampler.blocks.folder}: no block holds a base class. Change the folds.")
    model = _Classifier(network, base)

    def validate() -> dict[str, float]:
        plain, overlaps = replace(sampler, augmentation=None), Overlaps()
        for index in validation:
            sample = plain.sample(index, 0, np.random.default_rng(index))
            overlaps.add(base, numbered(sample.labels, base), model.predict(sample))
        return {"base_miou": overlaps.mean([key for key in base if overlaps.counts[key][[0, 2]].any()])}

    def save(path: Path) -> None:
        Checkpoint("backbone", _identity(network), network.backbone.state_dict()).save(path)

    return Job(
        model,
        _Batches(sampler, training, stage.blocks_per_batch, stage.schedule.seed),
        len(training) // stage.blocks_per_batch,
        save,
        settings,
        validate if validation else None,
        lambda name: stage.transformer_rate if ".stages." in name else 1.0,
    )


def split_blocks(by_class: Sequence[Sequence[int]]) -> tuple[list[int], list[int]]:
    """The last tenth of each class's blocks validate, unless another class trains on them."""
    training = {index for blocks in by_class for index in blocks[: len(blocks) - len(blocks) // 10]}
    return sorted(training), sorted({index for blocks in by_class for index in blocks} - training)


def load_backbone(network: PaperNetwork, path: Path) -> None:
    with open_checkpoint(path, "backbone") as checkpoint:
        for name, value in _identity(network).items():
            if checkpoint.settings[name] != value:  # another fold's has seen this one's test classes
                raise FileError(f"{path}: was trained with other {name}. Use one for this fold and network.")
        network.backbone.load_state_dict(checkpoint.tensors)


def _identity(network: PaperNetwork) -> dict:
    return {"classes": network.base_classes, "settings": network.setting.backbone.model_dump(mode="json")}


@dataclass(frozen=True, eq=False)
class _Batches:
    """Each epoch passes over the blocks in an order of its own."""

    sampler: Sampler
    blocks: list[int]
    size: int
    seed: int

    def __call__(self, rng: np.random.Generator, epoch: int, index: int) -> list[Sample]:
        order = np.random.default_rng([self.seed, epoch]).permutation(self.blocks)
        chosen = order.take(range(index * self.size, (index + 1) * self.size), mode="wrap")
        return [self.sampler.sample(block, 0, rng) for block in chosen]


class _Classifier(nn.Module):
    def __init__(self, network: PaperNetwork, base: list[int]) -> None:
        super().__init__()
        self.backbone, self.base = network.backbone, base

    def forward(self, samples: list[Sample], epoch: int) -> dict[str, Tensor]:
        deepest = self._levels(samples)[-1]
        truth = torch.from_numpy(numbered(np.concatenate([sample.labels for sample in samples]), self.base))
        logits = self.backbone.classifier(deepest.features)
        return {"base": cross_entropy(logits, truth.to(logits.device)[deepest.rows])}

    def predict(self, sample: Sample) -> np.ndarray:
        full, _, deepest = self._levels([sample])
        logits = interpolate(deepest.clouds, self.backbone.classifier(deepest.features), full.clouds)
        return logits.argmax(dim=1).cpu().numpy()

    def _levels(self, samples: list[Sample]) -> list[Level]:
        return self.backbone(
            *to_batch([sample.inputs for sample in samples], self.backbone.stem.kernel.device)
        )
