"""What each part of the head is worth: `python benchmarks/ablation.py ../shared/scans/rooms build/training`.

Each variant starts from the shipped head, loses one part, and trains as long as the others to make up
for it. The second folder is that of `make weights`; generated scenes that it lacks are added.
"""

import copy
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import torch
import typer
from torch import nn
from yardstick import Yardstick

import coseg
from coseg.head import prototypes
from coseg.models.default_weights import DefaultWeights
from fspcs_assets import DEFAULT_WEIGHTS
from fspcs_training.default.episodes import head_losses
from fspcs_training.default.generated import load_room, prepare_rooms
from fspcs_training.default.loop import train
from fspcs_training.default.recipe import CLASS_FAMILIES, as_real

VARIANTS = ("whole", "one prototype", "no HCA", "no BPC")


def variant(head, name):
    """The head without the part, and a context to run it in. BPC acts inside HCA, and goes with it."""
    head = copy.deepcopy(head)
    if name == "no HCA":
        head.augment = nn.ModuleList()
    if name == "no BPC":
        head.base.rows.zero_()
    if name == "one prototype":
        return head, patch.object(prototypes, "MOST_OF_A_REGION", 1)
    return head, nullcontext()


def main(folder: Path, work: Path, rooms: int = 64, episodes: int = 300, weights: Path = DEFAULT_WEIGHTS):
    torch.set_num_threads(1)
    shipped, stick = DefaultWeights.load(weights), Yardstick(folder)
    scenes = [load_room(path, shipped.projection) for path in prepare_rooms(work, rooms, workers=1)]
    scenes = as_real(scenes, shipped.context)
    for name in VARIANTS:
        head, context = variant(shipped.head, name)
        with context:
            list(train(head, head_losses(head, scenes, CLASS_FAMILIES, 1), steps=episodes, rate=1e-3))
            model = coseg.Segmenter(weights, device="cpu", cache=coseg.EncodingCache(work / "real"))
            model.model.head = head
            figures = stick.score(model)
        print(f"{name:8}", *(f"{k} {v} " for k, v in figures.items()), flush=True)


if __name__ == "__main__":
    typer.run(main)
