"""Converting a labelled scene for another program."""

from pathlib import Path

import numpy as np

import coseg
from coseg import FileError, FileLabels, LabelError, Scene, Source
from coseg.io import formats
from coseg.io.labels import own_fields


def export(
    scene: Scene, found: FileLabels | None, output: Path, to: str, ids: list[str], overwrite: bool
) -> str:
    """Write the scene with the labels that were found in it, and return a summary."""
    if found is None:
        if to in ("kitti", "scannet", "classification"):
            raise LabelError(
                f"{scene.path}: has no labels to export. Segment it first, or give --label-field."
            )
        found = FileLabels(np.full(len(scene), -1), np.zeros(len(scene), np.uint8), {})
    for path in (output, formats.companion(output)) if to == "same" else (output,):
        if path.exists() and not overwrite:
            raise FileError(f"{path}: exists. Give --overwrite to replace it, or change --out.")
    labels, names = _renumbered(found, ids, scene.path)
    confidence, own = (labels >= 0).astype(np.float32), own_fields(scene)
    if own and (stored := scene.column(own[1])) is not None:
        confidence = np.where(found.sources == Source.PREDICTED, stored, confidence)
    coseg.export_scene(
        output, scene, to, labels=labels, confidence=confidence, sources=found.sources, names=names
    )

    parts = [f"{len(scene):,} points", f"{np.count_nonzero(labels >= 0):,} labelled"]
    if predicted := np.count_nonzero(found.sources == Source.PREDICTED):
        parts.append(f"{predicted:,} of those predicted")
    if lost := coseg.lost_fields(scene, to):
        parts.append(f"this format has no room for {', '.join(lost)}")
    return f"{output}: {'; '.join(parts)}"


def _renumbered(found: FileLabels, ids: list[str], path: Path) -> tuple[np.ndarray, dict[int, str]]:
    """(N,) labels and their names after changes such as "chair=5" or "1=64", all made at once."""
    by_name, changes = {name.casefold(): key for key, name in found.names.items()}, {}
    for change in ids:
        old, _, new = change.rpartition("=")
        if not new.isdecimal() or int(new) >= 2**31 or not (old.isdecimal() or old.casefold() in by_name):
            known = ", ".join(found.names.values()) or "it has no names"
            raise LabelError(f"{path}: --id {change} is not CLASS=NUMBER for one of its classes ({known}).")
        changes[by_name[old.casefold()] if old.casefold() in by_name else int(old)] = int(new)
    labels = found.labels.copy()
    for old_key, new_key in changes.items():
        if new_key > 0 and new_key not in changes and (found.labels == new_key).any():
            raise LabelError(
                f"{path}: class {new_key} is in use. Add --id {new_key}={new_key} to merge into it."
            )
        labels[found.labels == old_key] = new_key
    names = {changes[key]: name for key, name in found.names.items() if changes.get(key)}
    return labels, {key: name for key, name in found.names.items() if key not in changes} | names
