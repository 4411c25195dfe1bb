"""NumPy's NPZ: named arrays, of which those with a row for each point become fields."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from coseg.io import npy
from coseg.io.atomic import atomic_write
from coseg.io.columns import NORMALS, Columns, check_count, free_name, spread, to_rows
from coseg.notes import Notes
from coseg.scene import RGB, Scene

_POINTS = ("coord", "coords", "points", "xyz", "pos", "positions", "vertices", "pc", "data", "arr_0")
_TRIPLES = {**dict.fromkeys(["color", "colors", "rgb"], RGB), **dict.fromkeys(["normal", "normals"], NORMALS)}


@dataclass(frozen=True)
class Extras:
    """By array name: shape and fields of those with a row per point; structured and other arrays whole."""

    fields: dict[str, tuple[tuple[int, ...], list[str]]]
    others: dict[str, np.ndarray]


def is_scene(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(Path(name).stem.lower() in (*_POINTS, "x") for name in archive.namelist())


def read(path: Path, columns: list[str] | None = None) -> Scene:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as file:
                arrays[name.removesuffix(".npy")] = npy.load(file)
    return scene_of(path, arrays, columns)


def save(path: Path, columns: Columns, extras: Extras, notes: Notes) -> None:
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays_of(columns, extras).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def scene_of(path: Path, arrays: dict[str, np.ndarray], columns: list[str] | None = None) -> Scene:
    spelling = {name.lower(): name for name in arrays}
    main = next((spelling[name] for name in (*_POINTS, "x") if name in spelling), None)
    if main is None:
        raise ValueError(f"it has no array of coordinates. Name it one of {', '.join(_POINTS[:4])}")
    scene = Scene(path, arrays[main])
    if main.lower() != "x":
        scene = npy.scene_of(path, arrays[main], columns)
    check_count(len(scene))

    found: Columns = {}
    extras = Extras({}, {})
    for name, array in ({main: arrays[main]} | arrays).items():
        if name == main and main.lower() != "x":
            own = scene.columns
        elif array.ndim not in (1, 2) or len(array) != len(scene) or array.dtype.kind not in "biuf":
            extras.others[name] = array
            continue
        elif name.lower() in _TRIPLES and array.shape[1:] in ((3,), (4,)):
            own = dict(zip((*_TRIPLES[name.lower()], "alpha"), array.T, strict=False))
        else:
            own = spread(name, array)
        own = {free_name(field, found): values for field, values in own.items()}
        found |= own
        extras.fields[name] = array.shape, list(own)
    if arrays[main].dtype.names:
        extras.others[main] = arrays[main]
    return replace(
        scene, fields=to_rows(found), extras=extras, remarks=scene.remarks * (len(scene.columns) > 3)
    )


def arrays_of(columns: Columns, extras: Extras) -> dict[str, np.ndarray]:
    """The arrays as they came, and one more for each new column."""
    rest, arrays = dict(columns), {}
    for name, (shape, fields) in extras.fields.items():
        if all(field in rest for field in fields):
            parts = [rest.pop(field) for field in fields]
            if name not in extras.others:
                arrays[name] = np.column_stack(parts).reshape(shape)
    arrays |= extras.others
    return arrays | {free_name(name, arrays): values for name, values in rest.items()}
