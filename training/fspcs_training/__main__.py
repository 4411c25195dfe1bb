"""Train the default weights from nothing: `python -m fspcs_training --work DIR --out FILE`."""

import os
from pathlib import Path
from typing import Annotated

import torch
import typer

from coseg.encoders.views.image_model import DEFAULT_IMAGE_MODEL
from coseg.head.network import Head, HeadConfig
from coseg.models.default import DefaultWeights
from fspcs_training.generator import KINDS
from fspcs_training.loop import train
from fspcs_training.rooms import fit_projection, load_room, prepare_rooms


def main(
    work: Annotated[
        Path, typer.Option(help="Keeps encoded rooms and progress; a stopped run goes on from it.")
    ],
    out: Annotated[Path, typer.Option(help="The safetensors file to write.")],
    rooms: Annotated[int, typer.Option(min=2, help="Rooms to generate.")] = 128,
    episodes: Annotated[int, typer.Option(min=1)] = 5_000,
) -> None:
    """Generate rooms, encode them, and train the head on simulated annotators."""
    config = HeadConfig(base_classes=len(KINDS))
    paths = prepare_rooms(work, rooms, workers=min(os.cpu_count() or 1, 8))
    projection = fit_projection(paths, config.feature_width)
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the head is too small to gain from more
    encoded = [load_room(path, projection) for path in paths]
    head = train(Head(config), encoded, steps=episodes, state=work / f"state-{rooms}-{episodes}.pt")
    DefaultWeights(head, projection, DEFAULT_IMAGE_MODEL).save(out)


if __name__ == "__main__":
    typer.run(main)
