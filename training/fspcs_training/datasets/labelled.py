"""Scenes with a label for each row, from files in any format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import coseg


@dataclass(frozen=True, eq=False)
class LabelledScene:
    """One scene of a dataset.

    Attributes:
        labels: (N,) whole numbers: -1 not annotated, 0 none of the classes, 1.. a class.
        names: By id, a name for every class in `labels`. An id means the same throughout a dataset.
        remarks: What a user should know of how it was read.
    """

    name: str
    scene: coseg.Scene
    labels: np.ndarray
    names: dict[int, str]
    remarks: tuple[str, ...] = ()


def from_files(
    source: Path,
    read: Callable[[Path], coseg.Scene] = coseg.read_scene,
    *,
    unlabelled: int = -1,
    field: str | None = None,
) -> Iterator[LabelledScene]:
    """The scenes at any depth of a folder, one at a time. Rows marked as predicted are not annotated.

    Where files name their classes, a name is one class, whatever number each file gives it.
    """
    paths = coseg.find_scenes([source])
    if not paths:
        raise coseg.FileError(f"{source}: the folder holds no scene. Check the path.")
    known: dict[int, str] = {}
    for path in paths:
        scene = read(path)
        found = coseg.read_labels(scene, unlabelled, field=field)
        if found is None:
            raise coseg.LabelError(f"{path}: has no field of labels. Move it away, or give --label-field.")
        values, index = np.unique(found.labels, return_inverse=True)
        ids = [_identify(key, found.names.get(key), known) if key > 0 else key for key in values.tolist()]
        name = path.name if path == source else path.relative_to(source).as_posix()
        names = {key: known[key] for key in ids if key > 0}
        yield LabelledScene(name, scene, np.array(ids, np.int32)[index], names, scene.remarks)


def _identify(key: int, name: str | None, known: dict[int, str]) -> int:
    """The dataset's id for a file's class, which is entered in `known` if it is new."""
    if name is None:
        known.setdefault(key, f"class {key}")
        return key
    for other, text in known.items():
        if text.casefold() == name.casefold():
            return other
    if known.get(key, f"class {key}") != f"class {key}":
        key = max(known) + 1
    known[key] = name
    return key
