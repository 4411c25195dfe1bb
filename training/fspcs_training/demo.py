"""Write the three demo rooms: `python -m fspcs_training.demo FOLDER`."""

from pathlib import Path

import numpy as np
import typer

from coseg import Scene
from coseg.io import ply
from fspcs_training.generator import KINDS, generate_room

# Seeds below those of training, so the weights have seen none of these.
ROOMS = {
    "1-office": (26, "office"),
    "2-meeting-room": (23, "meeting_room"),
    "3-dining-room": (28, "dining_room"),
}


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, (seed, room_type) in ROOMS.items():
        room = generate_room(seed, room_type=room_type, points=150_000)
        with (folder / f"{name}.ply").open("wb") as file:
            ply.write(file, Scene.from_arrays(room.points, room.colors).fields, ply.Extras())
        np.savez_compressed(folder / f"{name}.kinds.npz", kind=room.kind.astype(np.uint8), names=KINDS)


if __name__ == "__main__":
    typer.run(main)
