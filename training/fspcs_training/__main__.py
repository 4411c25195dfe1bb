"""Train the default weights from nothing: `python -m fspcs_training --work DIR --out FILE`."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from fspcs_training.default.recipe import make_weights


def main(
    work: Annotated[
        Path, typer.Option(help="Keeps encoded rooms and progress; a stopped run goes on from it.")
    ],
    out: Annotated[Path, typer.Option(help="The safetensors file to write.")],
    rooms: Annotated[int, typer.Option(min=2, help="Scenes to generate; a quarter are outdoors.")] = 200,
    steps: Annotated[int, typer.Option(min=1, help="For the context network.")] = 3_000,
    episodes: Annotated[int, typer.Option(min=1, help="For the head.")] = 9_000,
) -> None:
    """Generate scenes, encode them, and train the context network and then the head."""
    torch.set_num_threads(1)  # the networks are too small to gain from more
    for line in make_weights(work, out, rooms=rooms, steps=steps, episodes=episodes):
        print(line, flush=True)


if __name__ == "__main__":
    typer.run(main)
