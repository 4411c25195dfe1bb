"""From nothing to the default weights: rooms, the context network, then the head."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from coseg.encoders.context.network import ContextConfig, ContextNetwork
from coseg.encoders.views.image_model import DEFAULT_IMAGE_MODEL
from coseg.head.network import Head, HeadConfig
from coseg.models.default_weights import DefaultWeights
from fspcs_training.default.context import context_losses, generated_targets
from fspcs_training.default.episodes import head_losses
from fspcs_training.default.generated import fit_projection, load_room, prepare_rooms
from fspcs_training.default.loop import train
from fspcs_training.default.restyling import smudged, with_readings
from fspcs_training.default.room import Room
from fspcs_training.generator import FAMILIES, KINDS
from fspcs_training.progress import counted

# Clutter is a catch-all, not a class.
CLASS_FAMILIES = [[KINDS.index(name) for name in names if name != "clutter"] for names in FAMILIES.values()]


def make_weights(work: Path, out: Path, *, rooms: int, steps: int, episodes: int) -> Iterator[str]:
    """Yields lines of progress. A stopped run goes on from what `work` holds."""
    config = HeadConfig(base_classes=len(KINDS))
    paths = prepare_rooms(work, rooms, workers=min(os.cpu_count() or 1, 8))
    projection = fit_projection(paths, config.feature_width)
    described = [load_room(path, projection) for path in counted(paths, "Describing rooms")]

    torch.manual_seed(0)
    context, head = ContextNetwork(ContextConfig(len(KINDS), config.feature_width)), Head(config)
    state = work / f"context-{rooms}-{steps}.safetensors"
    losses = context_losses(context, [generated_targets(room, len(KINDS)) for room in described])
    yield from train(context, losses, steps=steps, rate=4e-3, state=state)
    meet_base_classes(head, described)
    described = as_real(described, context)
    losses = head_losses(head, described, CLASS_FAMILIES, hardship=1)
    state = work / f"head-{rooms}-{steps}-{episodes}.safetensors"
    yield from train(head, losses, steps=episodes, rate=3e-3, state=state)
    yield from calibrate(head, described, 1 + episodes // 20)
    DefaultWeights(head, context, projection, DEFAULT_IMAGE_MODEL).save(out)


def as_real(rooms: list[Room], context: ContextNetwork) -> list[Room]:
    """Generated scenes with labels as rough, and readings as unsure, as real ones have."""
    return with_readings([smudged(room, np.random.default_rng(i)) for i, room in enumerate(rooms)], context)


def calibrate(head: Head, rooms: list[Room], episodes: int) -> Iterator[str]:
    """Fit the confidence in unpainted scenes again, on rooms harder than any that the head has learned from.

    It meets real scenes as unprepared. No label changes.
    """
    head.requires_grad_(False)
    laws = head.confidence.laws.requires_grad_()
    painted = laws[1].detach().clone()
    losses = head_losses(head, rooms, CLASS_FAMILIES, hardship=2)
    yield from train(head.confidence, losses, steps=episodes, rate=0.02)
    laws.data[1] = painted  # the same tensor holds the law for painted scenes, which stays


def meet_base_classes(head: Head, rooms: list[Room]) -> None:
    """Set BPC's rows to each kind's mean feature."""
    features = np.concatenate(
        [r.encoded.superpoints.features[r.encoded.superpoint_of_row[::20]] for r in rooms]
    )
    kinds = np.concatenate([room.kind[::20] for room in rooms])
    head.base.update(torch.from_numpy(features), torch.from_numpy(kinds).long())
