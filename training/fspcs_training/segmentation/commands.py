"""What `fspcs train` and `fspcs evaluate` do with blocks."""

import hashlib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch

from coseg import CosegError
from coseg.devices import memory_advice
from coseg.models.paper_network import PaperNetwork, Setting
from fspcs_training.prepared import require_empty
from fspcs_training.processes import join_team
from fspcs_training.segmentation.blocks import Blocks
from fspcs_training.segmentation.episodes import Augmentation, Sampler
from fspcs_training.segmentation.episodic import Episodic, episodic_job, split_classes
from fspcs_training.segmentation.evaluation import evaluate
from fspcs_training.segmentation.pretraining import Pretraining, load_backbone, pretraining_job
from fspcs_training.settings import checked
from fspcs_training.trainer import BEST, LAST, fit

__all__ = ["evaluate", "train"]
_NEEDS_LESS = "Train into a new --out with fewer --points, --shots or pretraining.blocks_per_batch"


class Training(Setting, frozen=True):
    """A configuration file. `pretrained` is an earlier run's backbone, which spares the first stage."""

    augmentation: Augmentation = Augmentation()
    pretrained: Path | None = None
    pretraining: Pretraining
    episodic: Episodic


def train(values: Mapping[str, Any], data: Path, out: Path, device: str | None) -> Iterator[str]:
    if "network" in values:
        raise CosegError(
            f"{data}: holds blocks, and the configuration is a detector's. Give s3dis, scannet or reduced."
        )
    config, blocks = checked(Training, values), Blocks.open(data)
    setting = Setting(**config.model_dump(include=set(Setting.model_fields)))
    sampler = Sampler(blocks, setting, config.augmentation)
    targets, held = split_classes(sampler, config.episodic.held_out)
    first, second = out / "backbone", out / "episodes"
    torch.manual_seed(config.episodic.schedule.seed)
    network = PaperNetwork(setting, [blocks.names[key] for key in blocks.base(setting.fold)], blocks.width)
    # A run goes on only with the same data, wherever that has moved.
    digest = hashlib.sha256(repr([blocks.scenes, blocks.folds, blocks.eligible]).encode()).hexdigest()
    settings = {"data": digest, **config.model_dump(mode="json", exclude={"pretrained"})}

    with join_team(device) as team, memory_advice(_NEEDS_LESS):
        if not (first.exists() or second.exists()):
            require_empty(out)
        team.wait()
        if team.leads:
            told = [", ".join(blocks.names[key] for key in keys) or "none" for keys in (targets, held)]
            yield f"Classes for episodes: {told[0]}. Held out to pick the checkpoint: {told[1]}."
        pretrained = config.pretrained
        if pretrained is None:
            own = ("data", "fold", "points", "voxel", "backbone", "augmentation", "pretraining")
            # On a copy, so that the episodes keep plain batch norm where this stage synchronises it.
            job = pretraining_job(
                deepcopy(network), sampler, config.pretraining, {name: settings[name] for name in own}
            )
            yield from fit(job, config.pretraining.schedule, first, team)
            pretrained = first / (BEST if job.validate else LAST)
        load_backbone(network, pretrained)
        settings["pretrained"] = hashlib.sha256(pretrained.read_bytes()).hexdigest()
        job = episodic_job(network, sampler, config.episodic, settings)
        yield from fit(job, config.episodic.schedule, second, team)
        if team.leads:
            yield f"The model is {second / (BEST if job.validate else LAST)}"
