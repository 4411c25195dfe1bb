"""Pointcept's scenes: a folder with coord.npy, and an array in a file of its own for each other field."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from coseg.io import npy, npz
from coseg.io.atomic import atomic_folder, atomic_write
from coseg.io.columns import NORMALS, Columns
from coseg.notes import Notes
from coseg.scene import RGB, Scene


def read(path: Path) -> Scene:
    files, arrays = sorted(path.glob("[!.]*.npy")), {}
    for file in files:
        with file.open("rb") as stream:
            try:
                arrays[file.stem] = npy.load(stream)
            except ValueError as error:
                raise ValueError(f"{file.name}: {error}") from error
    scene = npz.scene_of(path, arrays)
    for name in ("color", "normal", "strength", "segment", "instance"):
        if name in scene.extras.others:
            raise ValueError(
                f"{name}.npy has the shape {arrays[name].shape}, but there are {len(scene):,} points"
            )
    return replace(scene, attachments=tuple(files))


def save(path: Path, columns: Columns, extras: npz.Extras | None, notes: Notes) -> None:
    """Without `extras`, the columns are another format's, and are grouped under Pointcept's names."""
    if extras is None:
        known = (*"xyz", *RGB, *NORMALS, "intensity", "instance")
        columns = {name.lower() if name.lower() in known else name: v for name, v in columns.items()}
        count, groups = len(columns["x"]), {"coord": [*"xyz"], "color": [*RGB], "normal": [*NORMALS]}
        extras = npz.Extras({name: ((count, 3), fields) for name, fields in groups.items()}, {})
        if "strength" not in columns:
            extras.fields["strength"] = (count, 1), ["intensity"]
    with atomic_folder(path) as folder:
        for name, array in npz.arrays_of(columns, extras).items():
            with atomic_write(folder / (re.sub(r"[^\w -]", "_", name) + ".npy")) as file:
                np.save(file, array, allow_pickle=False)
