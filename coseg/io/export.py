"""Labelled scenes in the forms that other programs and training code expect."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from coseg.errors import CosegError, LabelError
from coseg.io import formats, label_files, scannet_masks, sidecar
from coseg.io.box_files import write_boxes
from coseg.io.columns import Columns, free_name
from coseg.io.instances import OWN_FIELDS
from coseg.io.labels import label_columns
from coseg.io.writing import labelled_columns, notes_for, refuse_inputs, save, write_scene
from coseg.notes import Notes
from coseg.scene import Scene

if TYPE_CHECKING:
    from coseg.objects import Objects

EXPORTS = {
    "same": "The scene's own format",
    "ply": "PLY for CloudCompare",
    "csv": "CSV",
    "pointcept": "Pointcept folder",
    "kitti": "SemanticKITTI labels",
    "scannet": "ScanNet labels",
    "classification": "LAS with the labels as its classes",
    "labelcloud": "Boxes for labelCloud",
    "boxes": "Boxes as CSV",
    "scannet-instances": "ScanNet instance masks",
}
OBJECT_EXPORTS = ("labelcloud", "boxes", "scannet-instances")
LABEL_EXPORTS = ("kitti", "scannet", "classification", *OBJECT_EXPORTS)  # pointless without labels
_SUFFIXES = {
    **{"ply": ".ply", "csv": ".csv", "pointcept": "", "kitti": ".label", "scannet": ".txt"},
    **{"labelcloud": ".json", "boxes": formats.BOX_TABLE, "scannet-instances": ".txt"},
}


def export_name(path: str | Path, to: str) -> str:
    """The usual name for an export of the scene at `path`; `to` is a key of `EXPORTS`."""
    path = Path(path)
    if to not in EXPORTS:
        raise CosegError(f"The export {to!r} is not known. Use one of {', '.join(EXPORTS)}.")
    if to not in _SUFFIXES:
        return path.name
    stem = path.stem if path.suffix.lower() in formats.SUFFIXES else path.name
    return (stem.partition("_vh_clean")[0] if to.startswith("scannet") else stem) + _SUFFIXES[to]


def export_names(paths: Iterable[Path], to: str) -> dict[Path, Path]:
    """Each scene's `export_name`, and where those clash, as much of its folders as tells them apart."""
    absolute = {path: Path(os.path.abspath(path)) for path in paths}
    renamed = {path: full.with_name(export_name(full, to)) for path, full in absolute.items()}
    counts, namesakes = Counter(renamed.values()), defaultdict(list)
    for path, full in absolute.items():
        if counts[renamed[path]] > 1:  # a.las and a.ply become a.las.csv and a.ply.csv
            renamed[path] = full.with_name(full.name + _SUFFIXES.get(to, ""))
        namesakes[renamed[path].name.casefold()].append(full.parent)
    common = {name: os.path.commonpath(folders) for name, folders in namesakes.items()}
    return {path: full.relative_to(common[full.name.casefold()]) for path, full in renamed.items()}


def lost_fields(scene: Scene, to: str) -> list[str]:
    """The fields of text or of lists that this export cannot hold. Files of labels alone lose nothing."""
    if to in LABEL_EXPORTS or (to == "same" and formats.has_room(scene.format or "ply")):
        return []
    if (to, scene.format) == ("ply", "ply"):
        return []
    return [
        name
        for name, values in scene.columns.items()
        if values.dtype.kind not in "biuf" and not (to == "csv" and isinstance(values[0], str))
    ]


def export_scene(
    path: str | Path,
    scene: Scene,
    to: str,
    *,
    labels: np.ndarray,
    confidence: np.ndarray,
    sources: np.ndarray,
    objects: Objects | None = None,
    names: Mapping[int, str] | None = None,
) -> list[Path]:
    """As `write_scene`, but in the form `to`, a key of `EXPORTS`. `export_name` gives a name for `path`.

    The instance ids of `objects` go wherever the form has room for them. `OBJECT_EXPORTS` hold nothing else.
    """
    path, notes = Path(path), notes_for(scene, names)
    export_name(path, to)
    values = label_columns(scene, labels, confidence, sources)
    instances = None if objects is None else objects.instances
    if to == "same":
        return write_scene(
            path,
            scene,
            labels=labels,
            confidence=confidence,
            sources=sources,
            instances=instances,
            names=names,
        )
    if to in OBJECT_EXPORTS:
        return _export_objects(path, scene, to, objects, notes.names)
    if to in ("kitti", "scannet"):
        refuse_inputs(scene, [path, sidecar.path_for(path)])
        instances = scene.column(*OWN_FIELDS, "instance") if instances is None else instances
        label_files.save(path, values[0], instances if to == "kitti" else None, notes.names)
        return [path, sidecar.path_for(path)]
    name = {"csv": "text", "classification": "las"}.get(to, to)
    columns = labelled_columns(scene, name, values, instances)
    if to == "classification":
        columns |= _classified(scene, values[0], columns)
    return save(path, name, scene, columns, notes)


def _export_objects(
    path: Path, scene: Scene, to: str, objects: Objects | None, names: dict[int, str]
) -> list[Path]:
    if objects is None:
        from coseg.objects import Objects  # needs torch, which other exports should not wait for

        objects = Objects.fit(scene, *np.zeros((2, len(scene)), int))
    if to != "scannet-instances":
        write_boxes(path, scene, objects, names=names)
        return [path]
    refuse_inputs(scene, [path, sidecar.path_for(path)])
    masks = scannet_masks.save(path, objects)
    sidecar.write(path, Notes(names))
    return [path, sidecar.path_for(path), *masks]


def _classified(scene: Scene, labels: np.ndarray, columns: Columns) -> Columns:
    """The LAS classification with each class's rows set to its id, and the old one as extra bytes."""
    if scene.format != "las":
        raise LabelError(f"{scene.path}: is no LAS or LAZ file, so it has no classification. Export a PLY.")
    largest = formats.module("las").largest_class(scene.extras)
    if labels.max() > largest:
        raise LabelError(
            f"{scene.path}: class {labels.max()} does not fit its point format, whose classes end at "
            f"{largest}. Renumber it, or keep the labels in extra bytes."
        )
    old = columns["classification"]
    new = np.where(labels > 0, labels, old).astype(old.dtype)
    return {"classification": new} | (
        {free_name("classification", columns): old} if (new != old).any() else {}
    )
