"""Labelled scenes in the forms that other programs and training code expect."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from coseg.errors import CosegError, LabelError
from coseg.io import formats, label_files, sidecar
from coseg.io.columns import Columns, free_name
from coseg.io.labels import FIELDS, FIELDS_BY_FORMAT, label_columns, with_labels
from coseg.io.writing import notes_for, refuse_inputs, save, write_scene
from coseg.scene import Scene

EXPORTS = {
    "same": "The scene's own format",
    "ply": "PLY for CloudCompare",
    "csv": "CSV",
    "pointcept": "Pointcept folder",
    "kitti": "SemanticKITTI labels",
    "scannet": "ScanNet labels",
    "classification": "LAS with the labels as its classes",
}
_SUFFIXES = {"ply": ".ply", "csv": ".csv", "pointcept": "", "kitti": ".label", "scannet": ".txt"}


def export_name(path: str | Path, to: str) -> str:
    """The usual name for an export of the scene at `path`; `to` is a key of `EXPORTS`."""
    path = Path(path)
    if to not in EXPORTS:
        raise CosegError(f"The export {to!r} is not known. Use one of {', '.join(EXPORTS)}.")
    if to not in _SUFFIXES:
        return path.name
    stem = path.stem if path.suffix.lower() in formats.SUFFIXES else path.name
    return (stem.partition("_vh_clean")[0] if to == "scannet" else stem) + _SUFFIXES[to]


def lost_fields(scene: Scene, to: str) -> list[str]:
    """The fields of text or of lists that this export cannot hold. Files of labels alone lose nothing."""
    if to in ("kitti", "scannet", "classification") or (
        to == "same" and formats.has_room(scene.format or "ply")
    ):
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
    names: Mapping[int, str] | None = None,
) -> list[Path]:
    """As `write_scene`, but in the form `to`, a key of `EXPORTS`. `export_name` gives a name for `path`."""
    path, notes = Path(path), notes_for(scene, names)
    export_name(path, to)
    if to == "same":
        return write_scene(path, scene, labels=labels, confidence=confidence, sources=sources, names=names)
    values = label_columns(scene, labels, confidence, sources)
    if to in ("kitti", "scannet"):
        refuse_inputs(scene, [path, sidecar.path_for(path)])
        label_files.save(path, values[0], scene.column("instance") if to == "kitti" else None, notes.names)
        return [path, sidecar.path_for(path)]
    name = {"csv": "text", "classification": "las"}.get(to, to)
    columns = with_labels(scene, FIELDS_BY_FORMAT.get(name, FIELDS), values)
    if to == "classification":
        columns |= _classified(scene, values[0], columns)
    return save(path, name, scene, columns, notes)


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
